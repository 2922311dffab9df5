/* A sleeping thread gets no samples. Wrapping the sleep family gives that time its line. */
#include "record/points.h"
#include "record/tally.h"

PL_NEXT_FUNCTION(sleep)
PL_NEXT_FUNCTION(usleep)
PL_NEXT_FUNCTION(nanosleep)
PL_NEXT_FUNCTION(clock_nanosleep)

static void before_sleep(void)
{
    struct pl_thread *thread = pl_thread_at_work();
    if (!thread)
        return;
    PL_KEEP_ERRNO;
    PL_BUSY;
    pl_flush_tallies(thread);
    if (pl_now() >= thread->cpu.next_look)
        pl_note_counts(thread, false);
    pl_note_time_off(thread, false);
    thread->sleeps = true;
}

static void after_sleep(void)
{
    struct pl_thread *thread = pl_thread_at_work();
    if (!thread)
        return;
    PL_KEEP_ERRNO;
    PL_BUSY;
    thread->sleeps = false;
    struct pl_time_off off = pl_cpu_watch_look(&thread->cpu, true);
    if (off.asleep) {
        pl_unwind_here(&thread->unwinder, NULL);
        pl_commit_with_stack(thread, pl_put_sample(pl_ring_reserve(&thread->ring), PL_RECORD_SLEEP,
                                                   pl_excess(off.now, thread->time), off.asleep));
        off.asleep = 0;
        off.cost += pl_excess(pl_now(), off.now);
        pl_note_counts(thread, true);
    }
    if (pl_recorder.at_sample)
        pl_recorder.at_sample();
    pl_write_time_off(thread, &off);
}

#define AROUND_SLEEP(call)                              \
    static const struct pl_call_type type = {__func__}; \
    pl_pass_line(&type, PL_FRAME);                      \
    before_sleep();                                     \
    __auto_type result = (call);                        \
    after_sleep();                                      \
    return result

PL_EXPORT unsigned sleep(unsigned seconds)
{
    AROUND_SLEEP(next_sleep()(seconds));
}

PL_EXPORT int usleep(useconds_t microseconds)
{
    AROUND_SLEEP(next_usleep()(microseconds));
}

PL_EXPORT int nanosleep(const struct timespec *length, struct timespec *left)
{
    AROUND_SLEEP(next_nanosleep()(length, left));
}

PL_EXPORT int clock_nanosleep(clockid_t clock, int flags, const struct timespec *length,
                              struct timespec *left)
{
    AROUND_SLEEP(next_clock_nanosleep()(clock, flags, length, left));
}
