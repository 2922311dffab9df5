/* How long a call waited: the part of it that passed before the partners it needed had started. */
#pragma once

#include "graph/sweep.h"

struct pl_waiting {
    int64_t ready;                 /* when the call and all its sources had started */
    const struct pl_edge *binding; /* the last source, if that was after the node's start */
    /* The wait for what the call surely needed comes first. Only what is left can be a wait for
     * what it may have needed, such as a receiver. */
    struct pl_wait {
        const struct pl_edge *edge; /* NULL if there was none */
        int64_t until;
        int64_t length, in_window;
    } waits[2];
};

PL_HOT int64_t pl_overlap(struct pl_window window, int64_t from, int64_t to)
{
    from = PL_MAX(from, window.from);
    to = PL_MIN(to, window.to);
    return to > from ? to - from : 0;
}

/* Of a stretch that may begin among failed polls, only the share inside those counts. */
PL_HOT int64_t pl_time_waiting(struct pl_window window, const struct pl_extra *extra,
                               int64_t call_start, int64_t from, int64_t until)
{
    int64_t time = pl_overlap(window, PL_MAX(from, call_start), until);
    if (PL_LIKELY(from >= call_start))
        return time;
    double polled = (double)pl_overlap(window, from, PL_MIN(until, call_start));
    return time + pl_bounded_time(extra->polled_share * polled + 0.5);
}

PL_HOT struct pl_waiting pl_waiting_of(const struct pl_visit *visit, struct pl_window window)
{
    const struct pl_node *node = visit->node;
    /* Field by field: an initialiser becomes a string instruction that takes longer than the rest.
     */
    struct pl_waiting waiting;
    waiting.ready = node->start;
    waiting.binding = NULL;
    waiting.waits[0] = waiting.waits[1] = (struct pl_wait){0};
    const struct pl_edge *latest[2] = {NULL, NULL};
    for (uint32_t i = 0; i < node->edge_count; i++) {
        const struct pl_edge *edge = pl_edge_of(visit, i);
        if (!(edge->flags & PL_EDGE_HOLDS))
            continue;
        const struct pl_edge **place =
            &latest[!(edge->flags & PL_EDGE_FIRM) || edge->pattern == PL_PATTERN_LATE_RECEIVER];
        if (!*place || edge->source.start > (*place)->source.start)
            *place = edge;
    }
    if (!latest[0] && !latest[1])
        return waiting;
    if (PL_UNLIKELY(pl_is_spawning(visit)))
        waiting.binding = pl_edge_of(visit, 0);
    const struct pl_extra *extra = pl_extra_of(visit);
    int64_t call_start = PL_MIN(node->start + extra->lead, node->end);
    int64_t from =
        node->extra ? node->start + extra->lead - pl_bounded_time(extra->polled_for) : node->start;
    for (int i = 0; i < 2; i++) {
        int64_t until = latest[i] ? PL_MIN(latest[i]->source.start, node->end) : from;
        if (until <= from)
            continue;
        waiting.waits[i] = (struct pl_wait){
            latest[i], until, pl_time_waiting(PL_WHOLE_RUN, extra, call_start, from, until),
            pl_time_waiting(window, extra, call_start, from, until)};
        from = until;
        if (until > node->start) {
            waiting.ready = until;
            waiting.binding = latest[i];
        }
    }
    return waiting;
}
