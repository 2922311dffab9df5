#include "flow/standstill.h"

#include "flow/cycles.h"
#include "flow/execution.h"
#include "flow/objects.h"
#include "flow/placement.h"
#include "flow/windows.h"
#include "flow/workers.h"

enum {
    PATIENCE_NS = 2000000
};

struct census {
    uint64_t sent, received, full_windows, unfinished;
};

static struct {
    bool is_asked;
    /* On rank 0. */
    bool is_counting, is_listing, is_ending, is_deadlocked;
    int missing_answers;
    struct census current, previous;
    int64_t counted_at;
} watch = {.previous.sent = UINT64_MAX};

static struct census own_census(void)
{
    return (struct census){pl_messages_sent(), pl_messages_received(), pl_has_full_windows(),
                           pl_pending_calls() + (pl_all_jobs()->first != NULL)};
}

static void add_census(struct census census)
{
    watch.current.sent += census.sent;
    watch.current.received += census.received;
    watch.current.full_windows += census.full_windows;
    watch.current.unfinished += census.unfinished;
}

static void resume_main(void)
{
    for (struct pl_item *item = pl_all_sleepers()->first; item; item = item->next) {
        struct pl_sleeper *sleeper = PL_HOLDER(item, struct pl_sleeper, item);
        if (!sleeper->caller->job) {
            pl_resume(sleeper);
            return;
        }
    }
}

static void act_on(struct census census)
{
    if (census.full_windows) {
        pl_write_to_all(PL_WIDEN, 0);
        pl_widen_windows();
    } else if (watch.is_ending && (!census.unfinished || pl_flow.is_cancelled)) {
        resume_main();
    } else {
        watch.is_listing = true;
        pl_gather_waits();
    }
}

static void conclude_round(void)
{
    struct census census = watch.current;
    bool is_still = census.sent == census.received && census.sent == watch.previous.sent &&
                    census.received == watch.previous.received;
    watch.is_counting = false;
    watch.previous = census;
    watch.counted_at = pl_rough_ns();
    if (is_still || pl_flow.ranks == 1)
        act_on(census);
}

static void lead(int64_t idle_ns)
{
    int64_t patience = pl_flow.ranks == 1 || watch.is_ending ? 0 : PATIENCE_NS;
    bool was_quiet = watch.previous.sent == watch.previous.received;
    if (!watch.is_counting && !watch.is_listing && idle_ns >= patience &&
        (was_quiet || pl_rough_ns() - watch.counted_at >= PATIENCE_NS / 4)) {
        watch.is_counting = true;
        watch.missing_answers = pl_flow.ranks - 1;
        watch.current = (struct census){0};
        pl_write_to_all(PL_ASK, 0);
    }
    if (watch.is_counting && !watch.missing_answers) {
        add_census(own_census());
        conclude_round();
    }
    if (watch.is_listing && pl_has_all_waits()) {
        pl_report_deadlock();
        watch.is_listing = false;
        watch.is_deadlocked = true;
        resume_main();
    }
}

void pl_watch_for_standstill(int64_t idle_ns)
{
    if (!pl_flow.rank) {
        lead(idle_ns);
    } else if (watch.is_asked) {
        struct census census = own_census();
        PL_WRITE(0, PL_ANSWER, census.sent, census.received, census.full_windows,
                 census.unfinished);
        watch.is_asked = false;
    }
}

static void cancel(void)
{
    pl_flow.is_cancelled = true;
    pl_lift_guards();
}

bool pl_await_end(bool cancels)
{
    watch.is_ending = true;
    if (cancels && !watch.is_deadlocked) {
        pl_write_to_all(PL_CANCEL, 0);
        cancel();
    }
    if (!watch.is_deadlocked)
        pl_suspend(&(struct pl_sleeper){0});
    return !watch.is_deadlocked;
}

void pl_end_main_if_deadlocked(void)
{
    if (!watch.is_deadlocked)
        return;
    pl_unlock_rank();
    exit(1);
}

void pl_read_ask(int sender, struct pl_cursor *in)
{
    (void)sender, (void)in;
    watch.is_asked = true;
}

void pl_read_answer(int sender, struct pl_cursor *in)
{
    (void)sender;
    struct census census;
    census.sent = pl_cursor_varint(in);
    census.received = pl_cursor_varint(in);
    census.full_windows = pl_cursor_varint(in);
    census.unfinished = pl_cursor_varint(in);
    add_census(census);
    watch.missing_answers--;
}

void pl_read_widen(int sender, struct pl_cursor *in)
{
    (void)sender, (void)in;
    pl_widen_windows();
}

void pl_read_cancel(int sender, struct pl_cursor *in)
{
    (void)sender, (void)in;
    cancel();
}

void pl_read_stop(int sender, struct pl_cursor *in)
{
    (void)sender, (void)in;
    pl_workers_stop();
}
