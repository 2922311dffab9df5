#include "trace/clocks.h"

#include "trace/run.h"

double pl_clock_position(const struct pl_clock *clock, int64_t local, size_t cells)
{
    double share = (double)(local - clock->first) / (double)PL_MAX(clock->last - clock->first, 1);
    return PL_MAX(PL_MIN(share, 1), 0) * (double)cells;
}

double pl_clock_correction(const struct pl_clock *clock, int64_t local)
{
    if (clock->knots.count < 2)
        return 0;
    double position = pl_clock_position(clock, local, clock->knots.count - 1);
    size_t cell = PL_MIN((size_t)position, clock->knots.count - 2);
    const double *knot = &clock->knots.at[cell];
    return knot[0] + (knot[1] - knot[0]) * (position - (double)cell);
}

int64_t pl_uncorrected_time(const struct pl_clock *clock, int64_t time)
{
    /* Corrections change slowly, so each round gains three digits or more. */
    int64_t local = time;
    for (int round = 0; round < 5 && clock->knots.count; round++)
        local = time - pl_bounded_time(pl_clock_correction(clock, local));
    return local;
}

int64_t pl_apply_floors(const struct pl_run_thread *thread, int64_t time)
{
    size_t before = PL_COUNT_LEADING(thread->floors, floor, floor->at <= time);
    return before ? PL_MAX(time, thread->floors.at[before - 1].floor) : time;
}

/* The calibration runs in a tight loop, and among the program's own code a call costs more. The
 * samples that fell into the recorder say how much; it takes several to outweigh the calibration.
 */
static double cost_in_context(const struct pl_clock *clock, const struct pl_process *process,
                              double time_per_sample)
{
    static const double prior_samples = 8;
    static const double most = 4;
    if (!process->pulse.own_samples || time_per_sample <= 0)
        return 1;
    double expected = process->calibrated_cost * clock->ns_per_tick / time_per_sample;
    double ratio = (process->pulse.own_samples + prior_samples) / (expected + prior_samples);
    return PL_MIN(PL_MAX(ratio, 1), most);
}

struct pl_costs pl_costs_of(const struct pl_clock *clock, const struct pl_process *process)
{
#define COST(figure) ((double)pl_process_figure(process, figure) * clock->ns_per_tick / 1000)
    double period = (double)pl_process_figure(process, PL_FIGURE_SAMPLE_PERIOD_NS);
    const struct pl_pulse *pulse = &process->pulse;
    /* The timer's samples ride on the kernel's tick, and cost no interrupt. */
    double perf_period = period;
    if (pulse->perf_sampled_ns)
        perf_period *= 1 + (double)pulse->timer_sampled_ns / (double)pulse->perf_sampled_ns;
    double sampling = period > 0 ? PL_MIN(COST(PL_FIGURE_COST_OF_SAMPLE) / perf_period, 0.9) : 0;
    if (!pl_process_figure(process, PL_FIGURE_OWN_SAMPLES_ARE_WHOLE))
        period = perf_period;
    double scale = cost_in_context(clock, process, period * (1 - sampling));
    return (struct pl_costs){
        scale * COST(PL_FIGURE_COST_INSIDE_CALL), scale * COST(PL_FIGURE_COST_OUTSIDE_CALL),
        scale * COST(PL_FIGURE_COST_OF_POLL), sampling, scale * COST(PL_FIGURE_COST_OF_PROBE)};
}

struct readings {
    uint64_t domain;
    struct pl_clock_reading first;
    double ticks, nanoseconds; /* of the longest stretch that one process saw */
};

static void add_readings(struct readings *readings, const struct pl_process *process)
{
    const struct pl_clock_reading *start = &process->identity.start;
    const struct pl_clock_reading *end = &process->pulse.clock;
    if (!readings->first.ticks || start->ticks < readings->first.ticks)
        readings->first = *start;
    /* Processes that share ticks may have different monotonic clocks, in time namespaces. */
    double ticks = (double)pl_excess(end->ticks, start->ticks);
    double nanoseconds = (double)end->monotonic_ns - (double)start->monotonic_ns;
    if (process->identity.tick_source == PL_TICKS_CYCLES && ticks > readings->ticks &&
        nanoseconds > 0) {
        readings->ticks = ticks;
        readings->nanoseconds = nanoseconds;
    }
    readings->domain = process->identity.clock_domain;
}

void pl_clocks_start(struct pl_run *run)
{
    PL_ARRAY(struct readings) all = {0};
    struct pl_map by_domain = {0};
    int64_t earliest = INT64_MAX;
    PL_EACH (process, run->processes) {
        struct readings *readings =
            PL_FIND_OR_ADD(all, by_domain, (*process)->identity.clock_domain, 0);
        add_readings(readings, *process);
        (*process)->clock = (uint32_t)(readings - all.at);
    }
    PL_EACH (readings, all)
        earliest = PL_MIN(earliest, readings->first.realtime_ns);
    PL_EACH (readings, all) {
        int64_t anchor =
            pl_bounded_time((double)((uint64_t)readings->first.realtime_ns - (uint64_t)earliest));
        PL_PUSH(run->clocks,
                (struct pl_clock){.domain = readings->domain,
                                  .ns_per_tick = readings->ticks > 0
                                                     ? readings->nanoseconds / readings->ticks
                                                     : 1,
                                  .anchor_ticks = readings->first.ticks,
                                  .anchor_ns = anchor,
                                  .first = anchor,
                                  .last = anchor});
    }
    PL_EACH (process, run->processes) {
        struct pl_clock *clock = &run->clocks.at[(*process)->clock];
        clock->last = PL_MAX(clock->last, pl_local_time(clock, (*process)->end));
    }
    PL_RELEASE(all);
    pl_map_deinit(&by_domain);
}

void pl_clocks_rebase(struct pl_run *run)
{
    int64_t start = INT64_MAX;
    PL_EACH (clock, run->clocks) {
        PL_EXTEND(clock->knots, 2);
        start = PL_MIN(start, pl_corrected_time(clock, clock->anchor_ticks));
    }
    PL_EACH (clock, run->clocks)
        PL_EACH (knot, clock->knots)
            *knot -= (double)start;
}

void pl_clocks_write(const struct pl_run *run, pl_buffer *out)
{
    PL_EACH (clock, run->clocks)
        pl_buffer_span(out, clock->knots.at, clock->knots.count * sizeof *clock->knots.at);
    PL_EACH (thread, run->threads)
        pl_buffer_span(out, (*thread)->floors.at,
                       (*thread)->floors.count * sizeof *(*thread)->floors.at);
}

#define READ_ITEMS(array, cursor)                                               \
    do {                                                                        \
        struct pl_span span = pl_cursor_span(cursor);                           \
        (array).count = 0;                                                      \
        PL_EXTEND(array, span.length / sizeof *(array).at);                     \
        if ((array).count)                                                      \
            memcpy((array).at, span.bytes, (array).count * sizeof *(array).at); \
    } while (0)

void pl_clocks_read(struct pl_run *run, struct pl_cursor cursor)
{
    PL_EACH (clock, run->clocks)
        READ_ITEMS(clock->knots, &cursor);
    PL_EACH (thread, run->threads)
        READ_ITEMS((*thread)->floors, &cursor);
}
