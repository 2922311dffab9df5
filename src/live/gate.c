#include "live/gate.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/files.h"
#include "control/notes.h"
#include "format/live.h"
#include "live/interpreter.h"
#include "live/listener.h"

enum {
    PROGRESS_NAP_NS = 200000,
    LONGEST_NAP_NS = 20000000 /* at most this much of a stop is lost if the job is killed */
};

static struct {
    struct pl_lock lock;
    struct pl_order order;
    struct pl_status status; /* its `next` is the visit to stop at, or 0 */
    uint64_t asked_round;
    bool has_work;
    _Atomic uint32_t news; /* raised with each order */
} gate;

void pl_gate_init(const char *host)
{
    gate.order.patience_ns = pl_live_host->patience_ns;
    gate.status.pid = getpid();
    gate.status.started_ns = pl_clock_ns(CLOCK_REALTIME);
    snprintf(gate.status.host, sizeof gate.status.host, "%s", host);
}

/* The lock must be held, here and in the next. */
static void tell_host(void)
{
    pl_live_host->stays_from = gate.has_work ? 0 : gate.status.next ? gate.status.next : UINT64_MAX;
}

static uint64_t find_target(const struct pl_order *order)
{
    if (order->stage == PL_STAGE_FREE || order->stage == PL_STAGE_ENDED ||
        order->round == gate.status.gave_up ||
        (order->stage == PL_STAGE_PASS && order->task == gate.status.task))
        return 0;
    if (order->stage != PL_STAGE_ASK)
        return order->target;
    if (gate.asked_round == order->round)
        return gate.status.next;
    gate.asked_round = order->round;
    /* The gate closes before the count is read, so no later visit can slip through. */
    pl_live_host->stays_from = 0;
    return pl_live_host->visits + !gate.status.is_held;
}

bool pl_gate_take_order(const struct pl_order *order)
{
    pl_lock(&gate.lock);
    bool is_new = order->serial != gate.order.serial;
    if (is_new) {
        gate.order = *order;
        gate.status.serial = order->serial;
        gate.status.next = find_target(order);
        if (order->stage == PL_STAGE_ENDED || (order->purpose == PL_FOR_PAUSE && gate.status.next))
            gate.status.wants_stop = false;
        tell_host();
    }
    pl_unlock(&gate.lock);
    if (is_new)
        pl_raise_and_wake(&gate.news);
    return is_new;
}

struct pl_status pl_gate_status(void)
{
    pl_lock(&gate.lock);
    struct pl_status status = gate.status;
    status.visits = pl_live_host->visits;
    pl_unlock(&gate.lock);
    status.rank = pl_live_host->rank;
    status.size = pl_live_host->size;
    status.is_rank = pl_live_host->is_rank;
    return status;
}

void pl_gate_set_work(bool has_work)
{
    pl_lock(&gate.lock);
    gate.has_work = has_work;
    pl_unlock(&gate.lock);
}

void pl_gate_want_stop(void)
{
    pl_lock(&gate.lock);
    bool is_new =
        !gate.status.wants_stop && !(gate.status.next && gate.order.purpose == PL_FOR_PAUSE);
    gate.status.wants_stop |= is_new;
    pl_unlock(&gate.lock);
    PL_AUTO_CLOSE int bell =
        is_new ? pl_open_own_file(pl_steering_path(PL_BELL_FILE).text, O_WRONLY | O_APPEND) : -1;
    if (bell >= 0)
        pl_write_all(bell, "!", 1);
}

struct wait {
    uint64_t serial;
    int64_t since_ns;
    uint64_t task; /* to do now, or 0 */
    bool is_agreed;
};

/* Returns whether the thread is to stay longer. */
static bool look(const struct pl_visit *visit, struct wait *wait)
{
    int64_t now = pl_clock_ns(CLOCK_MONOTONIC);
    pl_lock(&gate.lock);
    const struct pl_order *order = &gate.order;
    struct pl_status *status = &gate.status;
    if (order->serial != wait->serial || !wait->since_ns)
        *wait = (struct wait){order->serial, now};
    bool is_target = status->next == visit->number;
    bool is_lasting = is_target && order->stage == PL_STAGE_STOPPED;
    bool gives_up = status->next && status->next < visit->number;
    gives_up |= (is_target || status->wants_stop) && !is_lasting &&
                now - wait->since_ns > pl_lease_ns(order);
    if (gives_up) {
        status->gave_up = order->round;
        status->next = status->wants_stop = is_target = false;
    }
    bool stays = is_target || status->wants_stop;
    bool has_changed = gives_up || stays != status->is_held;
    status->is_held = stays;
    if (stays && has_changed)
        snprintf(status->point, sizeof status->point, "%s", visit->point);
    wait->task = is_target && order->task != status->task ? order->task : 0;
    wait->is_agreed = is_target && order->stage >= PL_STAGE_HELD;
    tell_host();
    pl_unlock(&gate.lock);
    if (has_changed)
        pl_nudge_listener();
    return stays;
}

static void do_task(const struct pl_visit *visit, uint64_t task)
{
    pl_interpreter_do_task(visit, task);
    pl_lock(&gate.lock);
    gate.status.task = task;
    gate.status.next = find_target(&gate.order);
    pl_unlock(&gate.lock);
    pl_nudge_listener();
}

void pl_stay(const struct pl_visit *visit)
{
    if (gate.has_work)
        pl_interpreter_visit(visit);
    struct wait wait = {0};
    for (uint32_t news = gate.news; look(visit, &wait); news = gate.news) {
        if (wait.task) {
            do_task(visit, wait.task);
            wait.since_ns = 0;
            continue;
        }
        if (!wait.is_agreed)
            pl_live_host->keep_messages_moving();
        pl_await_change(&gate.news, news, wait.is_agreed ? LONGEST_NAP_NS : PROGRESS_NAP_NS);
        if (wait.is_agreed)
            pl_live_host->note_time_stopped();
    }
}
