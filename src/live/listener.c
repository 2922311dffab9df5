#include "live/listener.h"

#include <locale.h>
#include <sched.h>
#include <sys/prctl.h>

#include "control/notes.h"
#include "format/live.h"
#include "live/gate.h"
#include "live/journal.h"

enum {
    SHORTEST_NAP_NS = 500000,
    LONGEST_NAP_NS = 100000000,
    RANKS_THAT_DOUBLE_NAPS = 64,
    AIMING_REPORT_NS = 200000000,
    IDLE_REPORT_NS = 2000000000,
    TRIES_AT_TORN_ORDER = 100,
    UNSHARE_AND_CLOSE = 1 << 1, /* CLOSE_RANGE_UNSHARE */
};

static struct {
    struct pl_lock writing;
    struct pl_status written;
    int64_t written_ns;
    _Atomic int64_t ordered_ns;
    _Atomic uint32_t nudges;
    atomic_bool must_stop, is_gone;
} listener;

bool pl_read_order(void)
{
    struct pl_order order;
    struct pl_path path = pl_steering_path(PL_ORDER_FILE);
    bool is_read;
    for (int tries = 0; !(is_read = pl_note_read(path.text, &order, sizeof order)) &&
                        errno == EAGAIN && tries < TRIES_AT_TORN_ORDER;
         tries++)
        sched_yield();
    /* No one could resume a job whose run has been removed. */
    if (!is_read && errno == ENOENT)
        pl_gate_take_order(&(struct pl_order){.serial = UINT64_MAX, .stage = PL_STAGE_ENDED});
    if (is_read && pl_gate_take_order(&order))
        listener.ordered_ns = pl_clock_ns(CLOCK_MONOTONIC);
    return is_read;
}

/* A client that sees a stop must also find what led to it. */
static void publish(int64_t now)
{
    pl_lock(&listener.writing);
    struct pl_status status = pl_gate_status();
    pl_journal_flush();
    status.is_gone = listener.is_gone;
    bool is_due = now - listener.written_ns > (status.next ? AIMING_REPORT_NS : IDLE_REPORT_NS);
    struct pl_status known = listener.written;
    known.visits = is_due ? known.visits : status.visits;
    /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): it has no padding */
    if (memcmp(&known, &status, sizeof status) != 0 &&
        pl_note_write(pl_own_path(PL_STATUS_ENDING).text, 0, &status, sizeof status)) {
        listener.written = status;
        listener.written_ns = now;
    }
    pl_unlock(&listener.writing);
}

void pl_listen(void)
{
    uselocale(LC_GLOBAL_LOCALE);
    prctl(PR_SET_NAME, "parlens-steer");
    /* With a table of its own, it takes no descriptor that the program expects to get. */
    syscall(SYS_close_range, 0, ~0U, UNSHARE_AND_CLOSE);
    while (!atomic_exchange(&listener.must_stop, false)) {
        uint32_t nudges = listener.nudges;
        pl_read_order();
        int64_t now = pl_clock_ns(CLOCK_MONOTONIC);
        publish(now);
        /* One order is soon followed by another. */
        int64_t nap = PL_MIN(SHORTEST_NAP_NS + (now - listener.ordered_ns) / 16, LONGEST_NAP_NS);
        nap += SHORTEST_NAP_NS * (int64_t)(pl_live_host->size / RANKS_THAT_DOUBLE_NAPS);
        pl_await_change(&listener.nudges, nudges, nap);
    }
}

void pl_stop_listening(void)
{
    listener.must_stop = true;
    pl_nudge_listener();
}

void pl_nudge_listener(void)
{
    listener.ordered_ns = pl_clock_ns(CLOCK_MONOTONIC);
    pl_raise_and_wake(&listener.nudges);
}

void pl_say_farewell(void)
{
    listener.is_gone = true;
    if (listener.written_ns || pl_live_host->visits)
        publish(INT64_MAX);
}
