#include "analysis/efficiency.h"

#include <math.h>

struct pl_window pl_parallel_part(const struct pl_graph *graph)
{
    struct pl_window part = {graph->end, 0};
    PL_EACH (thread, graph->run->threads) {
        const struct pl_lane_facts *facts = &graph->lanes.at[(*thread)->index].facts;
        if (pl_is_first_thread(*thread)) {
            part.from = PL_MIN(part.from, facts->opened);
            part.to = PL_MAX(part.to, facts->closed);
        }
    }
    part.to = PL_MAX(part.to, part.from);
    return part;
}

static double ratio(double part, double whole)
{
    return whole > 0 ? part / whole : 1;
}

struct pl_efficiency pl_find_efficiency(const struct pl_makeup *makeup,
                                        const struct pl_outcome_times *ideal)
{
    const struct pl_graph *graph = makeup->graph;
    PL_AUTO_FREE double *useful = pl_alloc(graph->run->threads.count, sizeof *useful);
    PL_EACH (part, makeup->parts) {
        const struct pl_piece *piece = &makeup->pieces.at[part->piece];
        if (part->sort != PL_PART_OTHER)
            useful[piece->lane] += part->share * (double)piece->stretch->useful;
    }
    double all = 0;
    double most = 0;
    double measured = 0;
    PL_EACH (thread, graph->run->threads) {
        if (pl_is_first_thread(*thread)) {
            all += useful[(*thread)->index];
            most = fmax(most, useful[(*thread)->index]);
            measured++;
        }
    }
    struct pl_window part = pl_parallel_part(graph);
    double real = fmax((double)(part.to - part.from), most);
    double best = fmin(fmax(ideal->closed - ideal->opened, most), real);
    double mean = all / fmax(measured, 1);
    double after = (double)graph->end - (double)part.from - real;
    bool is_cut = graph->traced_until != INT64_MAX;
    struct pl_efficiency efficiency = {
        ratio(mean, most),
        ratio(most, best),
        ratio(best, real),
        {[PL_ACCOUNT_COMPUTING] = mean,
         [PL_ACCOUNT_IMBALANCE] = most - mean,
         [PL_ACCOUNT_SERIALISATION] = best - most,
         [PL_ACCOUNT_TRANSFER] = real - best,
         [PL_ACCOUNT_STARTUP] = (double)part.from,
         [PL_ACCOUNT_SHUTDOWN] = is_cut ? 0 : after,
         [PL_ACCOUNT_UNTRACED] = is_cut ? after : 0,
         [PL_ACCOUNT_MEASURING] = (double)(pl_run_length(graph->run) - graph->end)}};
    for (int i = 0; i < PL_ACCOUNT_COUNT; i++)
        efficiency.accounts[i] *= graph->run->size;
    return efficiency;
}
