#include "record/calibrate.h"

#include "format/settings.h"
#include "record/define.h"
#include "record/poll.h"
#include "record/tally.h"

enum {
    ROUNDS = 5,
    CALLS = 200,
    THOUSANDTHS = 1000,
    DEAR_THOUSANDTHS = 3 /* of a thread's time, for the interrupts of its samples */
};

static const struct pl_call_type PRETEND = {"calibration", PL_KIND_SEND};

/* Returns the ticks between the two clock reads. */
__attribute__((noinline)) static uint64_t pretend_call(int tag)
{
    struct pl_call call;
    if (!pl_call_begin(&call, &PRETEND, __builtin_frame_address(0)))
        return 0;
    const struct pl_op send = {.code = PL_OP_SEND, .tag = tag};
    pl_call_enter(&call, &send, 1);
    uint64_t start = call.time;
    pl_call_stop(&call);
    pl_call_leave(&call, NULL, 0);
    return pl_excess(call.time, start);
}

/* Returns the estimate of the ticks inside one poll. */
__attribute__((noinline)) static uint64_t pretend_poll(int unused)
{
    (void)unused;
    struct pl_call call;
    if (!pl_poll_begin(&call, &PRETEND, __builtin_frame_address(0)))
        return 0;
    pl_poll_failed(&call);
    return call.site->polls->brief ? call.site->polls->brief_ticks / call.site->polls->brief : 0;
}

__attribute__((noinline)) static uint64_t pretend_tally(int unused)
{
    (void)unused;
    struct pl_thread *thread = pl_this_thread;
    struct pl_site *site = pl_tally_site(thread, &PRETEND, __builtin_frame_address(0));
    if (site)
        pl_tally(thread, site);
    return 0;
}

struct cost {
    uint64_t whole, inside; /* in thousandths of a tick */
};

/* The best round is the one that nothing disturbed. */
static struct cost measure(uint64_t (*pretend)(int))
{
    struct cost best = {UINT64_MAX, 0};
    for (int round = 0; round < ROUNDS; round++) {
        uint64_t inside = 0;
        uint64_t start = pl_now();
        for (int i = 0; i < CALLS; i++)
            inside += pretend(round);
        uint64_t whole = pl_excess(pl_now(), start) * THOUSANDTHS / CALLS;
        if (whole < best.whole)
            best = (struct cost){whole, inside * THOUSANDTHS / CALLS};
    }
    return best;
}

void pl_calibrate_sampling(void)
{
    static uint64_t ticks; /* a forked child keeps its parent's */
    PL_KEEP_ERRNO;
    PL_BUSY;
    struct pl_thread *thread = pl_this_thread;
    if (!thread || !thread->sampler.perf_page)
        return;
    uint64_t start = pl_now();
    if (!ticks) {
        int64_t start_ns = pl_clock_ns(CLOCK_MONOTONIC);
        ticks = pl_sampler_time_interrupt();
        uint64_t each_ns = pl_scale(ticks, (uint64_t)(pl_clock_ns(CLOCK_MONOTONIC) - start_ns),
                                    pl_excess(pl_now(), start));
        pl_recorder.are_samples_dear =
            !*pl_setting_text(PL_SETTING_SAMPLE_RATE) &&
            each_ns * THOUSANDTHS > DEAR_THOUSANDTHS * pl_recorder.sample_period_ns;
    }
    pl_define_figure(PL_FIGURE_COST_OF_SAMPLE, ticks * THOUSANDTHS);
    pl_note_pause(thread, PL_PAUSE_MEASURING, pl_excess(pl_now(), start));
}

/* Returns the thread that was the caller's, or NULL if the calibration cannot be made. */
static struct pl_thread *go_unseen(void)
{
    struct pl_thread *real = pl_this_thread;
    struct pl_thread *unseen = real ? pl_thread_create_unseen() : NULL;
    if (!unseen)
        return NULL;
    unseen->attention = unseen->cpu.next_look = UINT64_MAX;
    unseen->is_unseen = true;
    pl_this_thread = unseen;
    return real;
}

static void come_back(struct pl_thread *real)
{
    struct pl_thread *unseen = pl_this_thread;
    pl_this_thread = real;
    pl_thread_destroy(unseen);
}

uint64_t pl_time_unseen(uint64_t (*pretend)(int))
{
    struct pl_thread *real = go_unseen();
    if (!real)
        return 0;
    pl_thread_is_busy = false;
    uint64_t cost = measure(pretend).whole;
    pl_thread_is_busy = true;
    come_back(real);
    return cost;
}

void pl_calibrate(void)
{
    PL_KEEP_ERRNO;
    PL_BUSY;
    struct pl_thread *real = pl_recorder.tally_cost ? NULL : go_unseen();
    if (!real)
        return;
    struct cost call = measure(pretend_call);
    struct cost poll = measure(pretend_poll);
    struct cost tally = measure(pretend_tally);
    come_back(real);

    pl_recorder.poll_margin = pl_excess(poll.whole, poll.inside) / THOUSANDTHS;
    pl_define_figure(PL_FIGURE_COST_INSIDE_CALL, call.inside);
    pl_define_figure(PL_FIGURE_COST_OUTSIDE_CALL, pl_excess(call.whole, call.inside));
    pl_define_figure(PL_FIGURE_COST_OF_POLL, poll.whole);
    pl_define_figure(PL_FIGURE_COST_OF_TALLY, tally.whole);
    pl_recorder.tally_cost = tally.whole + 1;
}
