#include "analysis/efficiency.h"

#include <math.h>

struct pl_window pl_parallel_part(const struct pl_graph *graph)
{
    struct pl_window part = {graph->end, 0};
    PL_EACH (thread, graph->run->threads) {
        const struct pl_lane_facts *facts = &graph->lanes.at[(*thread)->index].facts;
        if (pl_is_first_thread(*thread))
            part.from = PL_MIN(part.from, facts->opened);
        if (facts->bounds_parallel_part)
            part.to = PL_MAX(part.to, facts->closed);
    }
    part.to = PL_MAX(part.to, part.from);
    return part;
}

static double ratio(double part, double whole)
{
    return whole > 0 ? part / whole : 1;
}

static double time_outside_ranks(const struct pl_makeup *makeup, uint32_t lane)
{
    double time = 0;
    for (uint32_t i = makeup->first_piece.at[lane]; i < makeup->first_piece.at[lane + 1]; i++) {
        const struct pl_piece *piece = &makeup->pieces.at[i];
        for (uint32_t j = piece->first_part; j < piece->first_part + piece->part_count; j++)
            if (makeup->parts.at[j].sort != PL_PART_OTHER)
                time += makeup->parts.at[j].share * (double)piece->stretch->useful;
        if (pl_call_is_local(makeup, piece))
            time += (double)(piece->stretch->waited + piece->stretch->transfer);
    }
    return time;
}

static void split_by_level(const struct pl_makeup *makeup, double real, struct pl_efficiency *out)
{
    double all = 0;
    double most = 0;
    PL_EACH (thread, makeup->graph->run->threads) {
        double time = pl_is_first_thread(*thread)
                          ? fmin(time_outside_ranks(makeup, (*thread)->index), real)
                          : 0;
        all += time;
        most = fmax(most, time);
    }
    double mean = all / fmax(makeup->workers.ranks, 1);
    double parallel = out->load_balance * out->serialisation * out->transfer;
    /* Other threads may compute while the first one communicates. */
    out->process = fmax(ratio(mean, real), parallel);
    out->process_balance = fmax(ratio(mean, most), out->process);
    out->thread = ratio(parallel, out->process);
}

/* For how long the trace was switched off, in the mean of the ranks. */
static double time_in_holes(const struct pl_makeup *makeup)
{
    double all = 0;
    PL_EACH (thread, makeup->graph->run->threads)
        if (pl_is_first_thread(*thread))
            all += (double)makeup->graph->lanes.at[(*thread)->index].facts.in_holes;
    return all / fmax(makeup->workers.ranks, 1);
}

struct pl_efficiency pl_find_efficiency(const struct pl_makeup *makeup,
                                        const struct pl_outcome_times *ideal)
{
    const struct pl_graph *graph = makeup->graph;
    const struct pl_workers *workers = &makeup->workers;
    PL_AUTO_FREE double *useful = pl_alloc(workers->seats, sizeof *useful);
    PL_EACH (part, makeup->parts)
        if (part->sort != PL_PART_OTHER && pl_seat_of(makeup, part->piece) != PL_NONE)
            useful[pl_seat_of(makeup, part->piece)] +=
                part->share * (double)makeup->pieces.at[part->piece].stretch->useful;
    /* A thread's own use of files is its work, in the same part as the gaps before it. */
    for (uint32_t i = 0; i < makeup->pieces.count; i++) {
        const struct pl_piece *piece = &makeup->pieces.at[i];
        if (pl_call_kind(makeup, piece) == PL_KIND_IO && pl_call_is_local(makeup, piece) &&
            pl_seat_of(makeup, i) != PL_NONE)
            useful[pl_seat_of(makeup, i)] +=
                (double)piece->stretch->transfer *
                fmin(ratio((double)piece->stretch->useful, (double)piece->stretch->work), 1);
    }
    struct pl_window part = pl_parallel_part(graph);
    double holes = fmin(time_in_holes(makeup), (double)(part.to - part.from));
    double real = (double)(part.to - part.from) - holes;
    double all = 0;
    double most = 0;
    for (uint32_t seat = 0; seat < workers->seats; seat++) {
        /* A first thread may work a little beside the one whose seat it shares. */
        all += fmin(useful[seat], real);
        most = fmax(most, fmin(useful[seat], real));
    }

    double best = fmin(fmax(ideal->closed - ideal->opened - holes, most), real);
    double mean = all / fmax(workers->seats, 1);
    double after = (double)graph->end - (double)part.to;
    bool is_cut = graph->traced_until != INT64_MAX;
    struct pl_efficiency efficiency = {
        ratio(mean, most), ratio(most, best), ratio(best, real),
        .accounts = {[PL_ACCOUNT_COMPUTING] = mean,
                     [PL_ACCOUNT_IMBALANCE] = most - mean,
                     [PL_ACCOUNT_SERIALISATION] = best - most,
                     [PL_ACCOUNT_TRANSFER] = real - best,
                     [PL_ACCOUNT_STARTUP] = (double)part.from,
                     [PL_ACCOUNT_SHUTDOWN] = is_cut ? 0 : after,
                     [PL_ACCOUNT_UNTRACED] = holes + (is_cut ? after : 0),
                     [PL_ACCOUNT_MEASURING] = (double)(pl_run_length(graph->run) - graph->end)}};
    split_by_level(makeup, real, &efficiency);
    for (int i = 0; i < PL_ACCOUNT_COUNT; i++)
        efficiency.accounts[i] *= graph->run->size;
    return efficiency;
}
