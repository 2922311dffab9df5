#include "analysis/blame.h"

#include <math.h>

#include "graph/waiting.h"

/* A thread with less than this share of the mean work, such as a master, sets no norm. */
static const double IDLE_SHARE = 0.1;

struct amounts {
    PL_ARRAY(double) values;
    struct pl_map index;
};

static void amounts_deinit(struct amounts *amounts)
{
    PL_RELEASE(amounts->values);
    pl_map_deinit(&amounts->index);
}

static double amount_of(const struct amounts *amounts, uint32_t holder, uint32_t unit)
{
    uint32_t index = pl_map_get(&amounts->index, holder, unit);
    return index == PL_NONE ? 0 : amounts->values.at[index];
}

/* Marks the lanes that the others are compared with, and returns their number. */
static size_t find_peers(const struct pl_makeup *makeup, bool *is_peer)
{
    size_t lanes = makeup->graph->run->threads.count;
    PL_AUTO_FREE double *work = pl_alloc(lanes, sizeof *work);
    PL_EACH (part, makeup->parts)
        work[makeup->pieces.at[part->piece].lane] +=
            part->sort == PL_PART_OTHER ? 0 : pl_work_of(makeup, part);
    double all = 0;
    size_t count = 0;
    for (size_t i = 0; i < lanes; i++) {
        count += is_peer[i] = pl_is_worker(&makeup->workers, (uint32_t)i);
        all += is_peer[i] ? work[i] : 0;
    }
    double least = IDLE_SHARE * all / (double)PL_MAX(count, 1);
    size_t idle = 0;
    for (size_t i = 0; i < lanes; i++)
        idle += is_peer[i] && work[i] < least;
    if (2 * idle >= count)
        return count;
    for (size_t i = 0; i < lanes; i++)
        is_peer[i] &= work[i] >= least;
    return count - idle;
}

/* For each part, the share of it by which its thread exceeds the peer with the least of the same.
 */
static void find_excess(const struct pl_makeup *makeup, double *out)
{
    PL_AUTO_FREE bool *is_peer = pl_alloc(makeup->graph->run->threads.count, sizeof *is_peer);
    size_t peers = find_peers(makeup, is_peer);
    struct amounts totals PL_CLEANUP(amounts_deinit) = {0};
    PL_EACH (part, makeup->parts)
        *PL_FIND_OR_ADD(totals.values, totals.index, makeup->pieces.at[part->piece].lane,
                        pl_unit_of(makeup, part)) += pl_work_of(makeup, part);
    PL_AUTO_FREE double *least = pl_alloc(makeup->named.count, sizeof *least);
    PL_AUTO_FREE size_t *holders = pl_alloc(makeup->named.count, sizeof *holders);
    for (size_t i = 0; i < totals.index.capacity; i++) {
        const struct pl_map_entry *entry = &totals.index.entries[i];
        if (!entry->used || !is_peer[entry->first])
            continue;
        double total = totals.values.at[entry->index];
        least[entry->second] = holders[entry->second]++ ? fmin(least[entry->second], total) : total;
    }
    for (size_t i = 0; i < makeup->parts.count; i++) {
        uint32_t unit = pl_unit_of(makeup, &makeup->parts.at[i]);
        double own = amount_of(&totals, makeup->pieces.at[makeup->parts.at[i].piece].lane, unit);
        out[i] = own > 0 ? fmax(1 - (holders[unit] == peers ? least[unit] : 0) / own, 0) : 0;
    }
}

static double mean_gap(const struct pl_piece *piece)
{
    return (double)piece->stretch->work / (double)PL_MAX(piece->stretch->visits, 1);
}

static int by_group_and_length(const void *left, const void *right, void *makeup)
{
    const struct pl_piece *a = &((struct pl_makeup *)makeup)->pieces.at[*(const uint32_t *)left];
    const struct pl_piece *b = &((struct pl_makeup *)makeup)->pieces.at[*(const uint32_t *)right];
    return PL_COMPARE(pl_pair(a->group, a->stretch->length_class),
                      pl_pair(b->group, b->stretch->length_class));
}

/* For each group, the piece that holds its lower quartile of lengths. */
static void find_usual(const struct pl_makeup *makeup, uint32_t *out)
{
    size_t count = makeup->pieces.count;
    PL_AUTO_FREE uint32_t *order = pl_alloc(count, sizeof *order);
    PL_AUTO_FREE uint64_t *visits = pl_alloc(count, sizeof *visits);
    for (uint32_t i = 0; i < count; i++) {
        order[i] = i;
        out[i] = PL_NONE;
        visits[makeup->pieces.at[i].group] += makeup->pieces.at[i].stretch->visits;
    }
    qsort_r(order, count, sizeof *order, by_group_and_length, (void *)makeup);
    uint64_t shorter = 0;
    for (size_t i = 0; i < count; i++) {
        const struct pl_piece *piece = &makeup->pieces.at[order[i]];
        shorter = i && makeup->pieces.at[order[i - 1]].group == piece->group ? shorter : 0;
        shorter += piece->stretch->visits;
        if (out[piece->group] == PL_NONE && 4 * shorter >= visits[piece->group])
            out[piece->group] = order[i];
    }
}

/* For each part, the share of it by which its gaps exceed the usual ones of their group. */
static void find_outliers(const struct pl_makeup *makeup, const uint32_t *usual, double *out)
{
    struct amounts each PL_CLEANUP(amounts_deinit) = {0};
    PL_EACH (part, makeup->parts)
        *PL_FIND_OR_ADD(each.values, each.index, part->piece, pl_unit_of(makeup, part)) +=
            part->share * mean_gap(&makeup->pieces.at[part->piece]);
    for (size_t i = 0; i < makeup->parts.count; i++) {
        const struct pl_part *part = &makeup->parts.at[i];
        double own = amount_of(&each, part->piece, pl_unit_of(makeup, part));
        double norm =
            amount_of(&each, usual[makeup->pieces.at[part->piece].group], pl_unit_of(makeup, part));
        out[i] = own > 0 ? fmax(1 - norm / own, 0) : 0;
    }
}

/* The mean over a piece's parts, by their shares. */
static double mean_of(const struct pl_makeup *makeup, const struct pl_piece *piece,
                      const double *values)
{
    double sum = 0;
    for (uint32_t i = piece->first_part; i < piece->first_part + piece->part_count; i++)
        sum += makeup->parts.at[i].share * values[i];
    return fmin(sum, 1);
}

/* The share of all waiting that excess work could not explain, if every other rank waited for it.
 */
static double find_serial_share(const struct pl_makeup *makeup, const double *excess,
                                const uint32_t *usual)
{
    double waited = 0;
    double uneven = 0;
    PL_EACH (piece, makeup->pieces) {
        const struct pl_stretch *stretch = piece->stretch;
        if (!pl_is_worker(&makeup->workers, piece->lane) ||
            pl_starts_or_ends_runtime(pl_call_kind(makeup, piece)))
            continue;
        double beyond_usual =
            (double)stretch->work -
            (double)stretch->visits * mean_gap(&makeup->pieces.at[usual[piece->group]]);
        waited += (double)stretch->waited;
        uneven += fmax(mean_of(makeup, piece, excess) * (double)stretch->work, beyond_usual) +
                  (double)stretch->transfer;
    }
    return waited > 0
               ? fmax(1 - uneven * (PL_MAX(makeup->graph->run->size, makeup->workers.seats) - 1) /
                              waited,
                      0)
               : 0;
}

static struct pl_charge charge_of(const struct pl_stretch_blame *blame, int which, double share)
{
    return (struct pl_charge){.time = share * (double)blame->time[which],
                              .critical = share * (double)blame->critical[which],
                              .normalised = which ? 0 : share * blame->normalised,
                              .least_slack = (double)blame->least_slack[which],
                              .slack = share * blame->slack[which],
                              .waiter =
                                  blame->waiter[which].lead ? blame->waiter[which].label : PL_NONE};
}

/* `weights` has, for each payer in gaps, how much each part is like it; or NULL for all alike. */
static void share_out(struct pl_blame *out, const struct pl_makeup *makeup, uint32_t index,
                      const struct pl_stretch_blame *blame, const double *const *weights)
{
    const struct pl_piece *piece = &makeup->pieces.at[index];
    uint32_t end = piece->first_part + piece->part_count;
    out->of_calls[index] = charge_of(blame, 1, 1);
    out->of_calls[index].direct = (double)blame->direct[PL_PAID_BY_CALL];
    out->of_calls[index].indirect = (double)blame->indirect[PL_PAID_BY_CALL];
    for (uint32_t i = piece->first_part; i < end; i++)
        out->of_parts[i] = charge_of(blame, 0, makeup->parts.at[i].share);
    for (int payer = 0; payer < PL_PAID_BY_CALL; payer++) {
        const double *like = weights[payer];
        double mean = like ? mean_of(makeup, piece, like) : 0;
        for (uint32_t i = piece->first_part; i < end; i++) {
            double share = makeup->parts.at[i].share * (like && mean > 0 ? like[i] / mean : 1);
            out->of_parts[i].direct += share * (double)blame->direct[payer];
            out->of_parts[i].indirect += share * (double)blame->indirect[payer];
        }
    }
}

void pl_blame_init(struct pl_blame *blame, const struct pl_makeup *makeup, struct pl_window window)
{
    struct pl_graph *graph = makeup->graph;
    size_t lane_count = graph->run->threads.count;
    PL_AUTO_FREE double *excess = pl_alloc(makeup->parts.count, sizeof *excess);
    PL_AUTO_FREE double *outliers = pl_alloc(makeup->parts.count, sizeof *outliers);
    PL_AUTO_FREE uint32_t *usual = pl_alloc(makeup->pieces.count, sizeof *usual);
    PL_AUTO_FREE struct pl_traced_lane *lanes = pl_alloc(lane_count, sizeof *lanes);
    find_excess(makeup, excess);
    find_usual(makeup, usual);
    find_outliers(makeup, usual, outliers);
    double serial_share = find_serial_share(makeup, excess, usual);
    PL_EACH (piece, makeup->pieces)
        PL_PUSH(lanes[piece->lane].norms,
                (struct pl_stretch_norm){mean_of(makeup, piece, excess), serial_share,
                                         (int64_t)mean_gap(&makeup->pieces.at[usual[piece->group]]),
                                         piece->call});
    pl_trace_back(graph, (struct pl_run_ending){graph->end - graph->outlasting, graph->last_lane},
                  lanes);

    *blame = (struct pl_blame){pl_alloc(makeup->parts.count, sizeof *blame->of_parts),
                               pl_alloc(makeup->pieces.count, sizeof *blame->of_calls)};
    const double *weights[PL_PAYER_COUNT] = {
        [PL_PAID_BY_EXCESS] = excess, [PL_PAID_BY_OUTLIER] = outliers};
    for (uint32_t i = 0; i < makeup->pieces.count; i++) {
        uint32_t lane = makeup->pieces.at[i].lane;
        share_out(blame, makeup, i, &lanes[lane].blames.at[i - makeup->first_piece.at[lane]],
                  weights);
        if (lanes[lane].starts_critical_path)
            blame->first_lane = lane;
    }
    if (lane_count)
        blame->outside =
            (double)(pl_overlap(window, 0, graph->lanes.at[blame->first_lane].facts.begin) +
                     pl_overlap(graph->lanes.at[graph->last_lane].facts.window,
                                graph->end - graph->outlasting, graph->end));
    pl_traced_lanes_deinit(lanes, lane_count);
}

void pl_blame_deinit(struct pl_blame *blame)
{
    free(blame->of_parts);
    free(blame->of_calls);
    *blame = (struct pl_blame){0};
}

void pl_charge_add(struct pl_charge *sum, const struct pl_charge *more)
{
    if (more->time > 0)
        sum->least_slack =
            sum->time > 0 ? fmin(sum->least_slack, more->least_slack) : more->least_slack;
    double vote = more->waiter == PL_NONE ? 0 : more->direct;
    sum->lead += sum->waiter == more->waiter ? vote : -vote;
    if (sum->lead < 0 || sum->direct <= 0) {
        sum->waiter = more->waiter;
        sum->lead = fabs(sum->lead);
    }
    sum->time += more->time;
    sum->critical += more->critical;
    sum->normalised += more->normalised;
    sum->direct += more->direct;
    sum->indirect += more->indirect;
    sum->slack += more->slack;
}
