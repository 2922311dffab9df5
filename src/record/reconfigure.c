#include "record/reconfigure.h"

#include "record/define.h"
#include "record/live_file.h"
#include "record/poll.h"
#include "record/tally.h"

static struct {
    bool has_changed;
    uint64_t samples, sampled_ns; /* by perf, up to the latest change */
} past;

void pl_note_mean_sample_period(void)
{
    if (!past.has_changed || !pl_recorder.measuring)
        return;
    uint64_t period = pl_recorder.sample_period_ns;
    uint64_t sampled = pl_recorder.live->pulse.perf_sampled_ns;
    past.samples += period ? (sampled - past.sampled_ns) / period : 0;
    past.sampled_ns = sampled;
    if (past.samples || period)
        pl_define_figure(PL_FIGURE_SAMPLE_PERIOD_NS,
                         past.samples ? sampled / past.samples : period);
}

void pl_set_sample_rate(uint64_t rate)
{
    past.has_changed = true;
    pl_note_mean_sample_period();
    pl_recorder.are_samples_dear = false;
    pl_recorder.sample_period_ns = pl_sample_period_for(rate);
    pl_note_mean_sample_period();
}

bool pl_set_filters(const char *include, const char *exclude)
{
    return pl_recorder.set_filters && pl_recorder.set_filters(include, exclude);
}

bool pl_set_tracing(bool on)
{
    struct pl_thread *thread = pl_this_thread;
    if (!thread || !pl_recorder.measuring)
        return false;
    pl_flush_polls(thread);
    pl_flush_tallies(thread);
    if (!on)
        pl_define_figure(PL_FIGURE_TRACE_SWITCHED, 1);
    pl_recorder.live->trace_is_off = !on;
    pl_live_flush();
    return !on || !pl_recorder.live->pulse.trace_cut;
}
