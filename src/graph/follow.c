#include "graph/follow.h"

#include "graph/build.h"
#include "graph/replay.h"
#include "graph/retime.h"
#include "graph/trace_back.h"
#include "trace/share.h"

static void retime(struct pl_graph *graph, struct pl_cursor arguments)
{
    size_t count = graph->run->threads.count;
    PL_AUTO_FREE struct pl_retimed_lane *lanes = pl_alloc(count, sizeof *lanes);
    struct pl_retime_options options;
    pl_cursor_copy(&arguments, &options, sizeof options);
    pl_retime(graph, options, lanes);
    pl_retimed_lanes_deinit(lanes, count);
}

static void trace_back(struct pl_graph *graph, struct pl_cursor arguments)
{
    size_t count = graph->run->threads.count;
    PL_AUTO_FREE struct pl_traced_lane *lanes = pl_alloc(count, sizeof *lanes);
    struct pl_run_ending ending;
    pl_cursor_copy(&arguments, &ending, sizeof ending);
    pl_trace_back(graph, ending, lanes);
    pl_traced_lanes_deinit(lanes, count);
}

static void replay(struct pl_graph *graph, struct pl_cursor arguments)
{
    size_t count = graph->run->threads.count;
    PL_AUTO_FREE struct pl_replayed_lane *lanes = pl_alloc(count, sizeof *lanes);
    struct pl_replay_plan plan;
    struct pl_outcome_times unused[PL_MAX_SCENARIOS];
    pl_cursor_copy(&arguments, &plan, sizeof plan);
    pl_replay(graph, plan, lanes, unused);
    for (size_t i = 0; i < count; i++)
        PL_RELEASE(lanes[i].weights);
}

/* Returns the order that ended it, which is not about this run. */
static enum pl_order follow_run(struct pl_run *run, struct pl_cursor *arguments)
{
    struct pl_graph graph PL_CLEANUP(pl_graph_deinit) = {run};
    for (;;) {
        enum pl_order order = pl_take_order(run->team, arguments);
        switch (order) {
        case PL_ORDER_BUILD:
            pl_graph_deinit(&graph);
            pl_graph_build_share(&graph, run, *arguments);
            break;
        case PL_ORDER_RETIME:
            retime(&graph, *arguments);
            break;
        case PL_ORDER_TRACE_BACK:
            trace_back(&graph, *arguments);
            break;
        case PL_ORDER_REPLAY:
            replay(&graph, *arguments);
            break;
        default:
            return order;
        }
    }
}

void pl_follow(struct pl_team *team)
{
    struct pl_cursor arguments;
    for (enum pl_order order = pl_take_order(team, &arguments); order == PL_ORDER_READ;) {
        struct pl_run *run = pl_read_share(team, arguments);
        order = follow_run(run, &arguments);
        pl_run_destroy(run);
    }
}

void pl_dismiss(struct pl_team *team)
{
    pl_give_order(team, PL_ORDER_STOP, NULL, 0);
}
