/* From each host's ticks to the run's time: nanoseconds since its first process started.
 *
 * A clock's local time is its ticks, scaled by its monotonic clock and anchored at its real-time
 * clock. A correction, linear between evenly spaced knots, is added to that; graph/clock_sync.h
 * finds it. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "trace/process.h"

struct pl_clock {
    uint64_t domain;
    double ns_per_tick;
    uint64_t anchor_ticks;
    int64_t anchor_ns;      /* the local time at anchor_ticks */
    int64_t first, last;    /* the local times that its processes span, and the knots too */
    PL_ARRAY(double) knots; /* none, or two and more */
};

/* Times stay far enough from the limits of their type for sums of a few to be safe. */
PL_HOT int64_t pl_bounded_time(double nanoseconds)
{
    return (int64_t)PL_MAX(PL_MIN(nanoseconds, 0x1p58), -0x1p58);
}

PL_HOT int64_t pl_local_time(const struct pl_clock *clock, uint64_t ticks)
{
    return clock->anchor_ns +
           pl_bounded_time((double)(int64_t)(ticks - clock->anchor_ticks) * clock->ns_per_tick +
                           0.5);
}

/* Where a local time lies among `cells` equal parts of the clock's span: from 0 to `cells`. */
double pl_clock_position(const struct pl_clock *clock, int64_t local, size_t cells);
double pl_clock_correction(const struct pl_clock *clock, int64_t local);

/* The local time that is corrected to `time`. */
int64_t pl_uncorrected_time(const struct pl_clock *clock, int64_t time);

int64_t pl_apply_floors(const struct pl_run_thread *thread, int64_t time);

/* Without the thread's floors. */
PL_HOT int64_t pl_corrected_time(const struct pl_clock *clock, uint64_t ticks)
{
    int64_t local = pl_local_time(clock, ticks);
    return PL_LIKELY(!clock->knots.count)
               ? local
               : local + pl_bounded_time(pl_clock_correction(clock, local));
}

PL_HOT int64_t pl_thread_time(const struct pl_clock *clock, const struct pl_run_thread *thread,
                              uint64_t ticks)
{
    int64_t time = pl_corrected_time(clock, ticks);
    return PL_LIKELY(!thread->floors.count) ? time : pl_apply_floors(thread, time);
}

static inline double pl_ticks_to_seconds(const struct pl_clock *clock, double ticks)
{
    return ticks * clock->ns_per_tick / 1e9;
}

/* What measuring costs a process, in nanoseconds. */
struct pl_costs {
    double inside, outside; /* a call */
    double poll;
    double sampling; /* for each nanosecond on a processor */
    double probe;
};

/* The cost of a call of this kind that falls into the gap before it, and into the call. */
static inline double pl_cost_before(const struct pl_costs *costs, unsigned kind)
{
    return kind == PL_KIND_FUNCTION ? costs->probe
           : pl_is_moment(kind)     ? costs->outside + costs->inside
                                    : costs->outside;
}

static inline double pl_cost_inside(const struct pl_costs *costs, unsigned kind)
{
    return pl_is_moment(kind) ? 0 : costs->inside;
}

struct pl_costs pl_costs_of(const struct pl_clock *clock, const struct pl_process *process);

struct pl_run;

/* Gives each process its clock, uncorrected. */
void pl_clocks_start(struct pl_run *run);

/* Moves all corrected times, so that the first process starts at 0 again. */
void pl_clocks_rebase(struct pl_run *run);

/* The corrections as bytes, and back into the same run. */
void pl_clocks_write(const struct pl_run *run, pl_buffer *out);
void pl_clocks_read(struct pl_run *run, struct pl_cursor cursor);
