#include "analysis/study.h"

#include "base/text.h"
#include "base/units.h"
#include "graph/clock_sync.h"

#define DYNAMIC_WARNING                                                                       \
    "the program seems to balance itself dynamically, by giving work to whoever asks first; " \
    "predictions keep the recorded order, so real gains may differ"

struct pl_error *pl_study_init(struct pl_study *study, struct pl_run *run, pl_progress *progress)
{
    *study = (struct pl_study){.lanes = pl_alloc(run->threads.count, sizeof *study->lanes),
                               .lane_count = run->threads.count};
    struct pl_error *error =
        pl_graph_build_corrected(&study->graph, run, progress, &study->clock_error);
    pl_notice(&study->graph.notices, "dynamic_balancing", study->graph.balances_itself,
              DYNAMIC_WARNING);
    return error;
}

void pl_study_retime(struct pl_study *study, struct pl_paths *paths,
                     struct pl_retime_options options)
{
    pl_retime(&study->graph, options, study->lanes);
    pl_makeup_init(&study->makeup, &study->graph, paths);
}

void pl_study_deinit(struct pl_study *study)
{
    pl_makeup_deinit(&study->makeup);
    pl_graph_deinit(&study->graph);
    pl_retimed_lanes_deinit(study->lanes, study->lane_count);
    free(study->lanes);
}

static bool has_notice(const pl_notices *notices, const char *names)
{
    PL_EACH (notice, *notices)
        if (pl_matches(notice->name, names))
            return true;
    return false;
}

static bool has_unseen_workers(const struct pl_graph *graph)
{
    static const double noticeable = 0.05;
    for (size_t i = 0; i < graph->run->threads.count; i++) {
        double running = 0;
        PL_EACH (stretch, graph->lanes.at[i].stretches)
            running += stretch->running;
        const struct pl_lane_facts *facts = &graph->lanes.at[i].facts;
        if (!facts->bounds_run && !facts->is_awaited && running > noticeable * (double)graph->end)
            return true;
    }
    return false;
}

void pl_study_doubts(const struct pl_study *study, pl_texts *out)
{
    const struct pl_graph *graph = &study->graph;
    const struct pl_run *run = graph->run;
    if (graph->balances_itself)
        PL_PUSH(*out, pl_copy_text(DYNAMIC_WARNING));
    if (graph->traced_until != INT64_MAX)
        PL_PUSH(
            *out,
            pl_format("the trace covers only the first %s of %s, and nothing is changed after that",
                      pl_show_seconds((double)graph->traced_until / 1e9).text,
                      pl_show_seconds((double)pl_run_length(run) / 1e9).text));
    if (run->ended != PL_RUN_FINISHED)
        PL_PUSH(*out, pl_copy_text(
                          "the job did not finish, so this is about its part that was measured"));
    if (has_notice(&run->notices, "missing_ranks calls_without_peers timed_only_calls") ||
        has_notice(&graph->notices, "unmatched_*"))
        PL_PUSH(*out,
                pl_copy_text(
                    "some calls have no known partners, so what they waited for is not replayed"));
    if (has_unseen_workers(graph))
        PL_PUSH(*out, pl_copy_text("nothing is known to wait for some busy threads, so "
                                   "changes to their work gain nothing"));
}
