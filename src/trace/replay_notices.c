#include "trace/replay_notices.h"

#include "base/text.h"
#include "base/units.h"

/* The caller frees it. */
static char *describe_call(const struct pl_paths *paths, const struct pl_process *process)
{
    uint64_t pair = pl_process_figure(process, PL_FIGURE_REPLAY_SITE);
    PL_EACH (thread, process->threads) {
        if (thread->state->stream != pair >> 32 ||
            (uint32_t)pair >= thread->state->decoder.sites.count)
            continue;
        const struct pl_path *call = &paths->nodes.at[pl_site_path(paths, thread, (uint32_t)pair)];
        return call->file && call->line
                   ? pl_format("%s (%s:%u)", call->name, pl_base_name(call->file), call->line)
                   : pl_copy_text(call->name);
    }
    return pl_copy_text("a call");
}

void pl_note_replay(struct pl_run *run, const struct pl_paths *paths)
{
    const struct pl_process *first = NULL;
    int64_t earliest = INT64_MAX;
    PL_EACH (each, run->processes) {
        const struct pl_process *process = *each;
        uint64_t state = pl_process_figure(process, PL_FIGURE_REPLAY);
        int64_t time = pl_corrected_time(&run->clocks.at[process->clock],
                                         pl_process_figure(process, PL_FIGURE_REPLAY_TICKS));
        if ((state == PL_REPLAY_DIVERGED || state == PL_REPLAY_OTHER_JOB) && time < earliest) {
            earliest = time;
            first = process;
        }
    }
    if (!first)
        return;
    if (pl_process_figure(first, PL_FIGURE_REPLAY) == PL_REPLAY_OTHER_JOB) {
        pl_notice(&run->notices, "replay_diverged", 1,
                  "the replay diverged at its start, and nothing was forced: the recorded run had "
                  "another number of ranks, or rank %u could not read its script",
                  first->rank);
        return;
    }
    PL_AUTO_FREE char *call = describe_call(paths, first);
    pl_notice(
        &run->notices, "replay_diverged", 1,
        "the replay diverged at %s, in %s on rank %u: after %s calls as recorded, this one was "
        "not. Nothing was forced from there on",
        pl_show_seconds((double)earliest / 1e9).text, call, first->rank,
        pl_show_count(pl_process_figure(first, PL_FIGURE_REPLAY_STEPS)).text);
}
