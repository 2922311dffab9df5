#include "analysis/waits.h"

/* All waits of one site, in one pattern, for one site of one thread. */
struct tally {
    uint32_t site;
    struct pl_edge edge;
    uint64_t count;
    double nanoseconds;
};

struct finder {
    struct pl_window window;
    PL_ARRAY(struct tally) tallies;
    struct pl_map index;
};

static double overlap(struct pl_window window, int64_t from, int64_t to)
{
    return (double)PL_MAX(PL_MIN(to, window.to) - PL_MAX(from, window.from), 0);
}

/* Counts the wait from `from` until the edge's source started, and returns when that was. */
static int64_t count_wait(struct finder *finder, const struct pl_node *node,
                          const struct pl_edge *edge, int64_t from)
{
    int64_t until = edge ? PL_MIN(edge->source.start, node->end) : from;
    if (!edge || until <= from)
        return from;
    double wait = overlap(finder->window, PL_MAX(from, node->start), until) +
                  node->polled_share * overlap(finder->window, from, PL_MIN(until, node->start));
    if (wait > 0) {
        struct tally *tally =
            PL_FIND_OR_ADD(finder->tallies, finder->index, pl_pair(node->site, edge->pattern),
                           pl_pair(edge->source.thread, edge->source.site));
        *tally = (struct tally){node->site, *edge, tally->count + 1, tally->nanoseconds + wait};
    }
    return until;
}

/* The wait for what the call surely needed comes first. Only what is left can be a wait for what it
 * may have needed, such as a receiver. */
static void examine(struct finder *finder, const struct pl_lane *lane, const struct pl_node *node,
                    uint32_t first_edge)
{
    const struct pl_edge *latest[2] = {NULL, NULL};
    for (uint32_t i = first_edge; i < first_edge + node->edge_count; i++) {
        const struct pl_edge *edge = PL_SPILL_AT(lane->edges, i);
        if (!edge->pattern || (!edge->firm && edge->source.start > node->end))
            continue;
        const struct pl_edge **place =
            &latest[!edge->firm || edge->pattern == PL_PATTERN_LATE_RECEIVER];
        if (!*place || edge->source.start > (*place)->source.start)
            *place = edge;
    }
    int64_t from = node->start - (int64_t)node->polled_for;
    count_wait(finder, node, latest[1], count_wait(finder, node, latest[0], from));
}

static void gather(const struct finder *finder, const struct pl_run *run,
                   const struct pl_paths *paths, const struct pl_run_thread *thread,
                   pl_wait_rows *out)
{
    struct pl_map row_index PL_CLEANUP(pl_map_deinit) = {0};
    struct pl_map partner_index PL_CLEANUP(pl_map_deinit) = {0};
    PL_ARRAY(double) by_partner = {0};
    PL_EACH (tally, finder->tallies) {
        uint32_t path = pl_site_path(paths, thread, tally->site);
        enum pl_kind kind = paths->nodes.at[path].kind;
        if (kind == PL_KIND_STARTUP || kind == PL_KIND_SHUTDOWN)
            continue;
        struct pl_wait_row *row = PL_FIND_OR_ADD(*out, row_index, path, tally->edge.pattern);
        row->path = path;
        row->pattern = tally->edge.pattern;
        row->count += tally->count;
        row->seconds += tally->nanoseconds / 1e9;
        const struct pl_run_thread *partner = run->threads.at[tally->edge.source.thread];
        uint32_t partner_path = pl_site_path(paths, partner, tally->edge.source.site);
        double *seconds = PL_FIND_OR_ADD(by_partner, partner_index, (uint64_t)(row - out->at),
                                         pl_pair(partner->process->rank, partner_path));
        *seconds += tally->nanoseconds / 1e9;
        if (*seconds > row->partner_seconds) {
            row->partner_rank = partner->process->rank;
            row->partner_path = partner_path;
            row->partner_seconds = *seconds;
        }
    }
    PL_RELEASE(by_partner);
}

void pl_find_waits(const struct pl_run *run, const struct pl_paths *paths, struct pl_graph *graph,
                   const struct pl_run_thread *thread, struct pl_window window, pl_wait_rows *out)
{
    const struct pl_lane *lane = &graph->lanes.at[thread->index];
    struct finder finder = {.window = window};
    for (uint32_t i = 0, first_edge = 0; i < lane->nodes.count; i++) {
        const struct pl_node *node = PL_SPILL_AT(lane->nodes, i);
        if (node->edge_count)
            examine(&finder, lane, node, first_edge);
        first_edge += node->edge_count;
        pl_spill_touch(&graph->spill, sizeof *node + node->edge_count * sizeof(struct pl_edge));
    }
    gather(&finder, run, paths, thread, out);
    PL_RELEASE(finder.tallies);
    pl_map_deinit(&finder.index);
}
