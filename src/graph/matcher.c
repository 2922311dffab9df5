#include "graph/matcher.h"

#include "graph/handovers.h"

void pl_matcher_deinit(struct pl_matcher *matcher)
{
    PL_EACH (meeting, matcher->meetings.items)
        PL_RELEASE(meeting->members);
    PL_POOL_RELEASE(matcher->pending);
    PL_POOL_RELEASE(matcher->queues);
    PL_POOL_RELEASE(matcher->meetings);
    PL_RELEASE(matcher->to_retry);
    pl_map_deinit(&matcher->channels);
    pl_map_deinit(&matcher->posted);
    pl_map_deinit(&matcher->held);
    pl_map_deinit(&matcher->meeting_index);
    pl_orders_deinit(&matcher->orders);
}

static void add_link(struct pl_matcher *matcher, struct pl_lane *lane, uint32_t index,
                     struct pl_link link)
{
    struct pl_node *node = PL_SPILL_AT(lane->nodes, index);
    link.next = node->link;
    *PL_SPILL_APPEND(matcher->spill, lane->links) = link;
    node->link = lane->links.count;
}

void pl_link(struct pl_matcher *matcher, const struct pl_source *source, struct pl_link link)
{
    struct pl_lane *lane = &matcher->graph->lanes.at[source->lane];
    uint32_t member = pl_owner(matcher->team, lane);
    link.next = source->lane;
    if (member == matcher->team->own)
        add_link(matcher, lane, source->node, link);
    else
        pl_write_letter(matcher, member, PL_LETTER_LINK, source->node, &link, sizeof link);
}

void pl_set_edge(struct pl_matcher *matcher, const struct pl_completion *completion, uint32_t which,
                 const struct pl_edge *edge)
{
    struct pl_edge *own = completion->edges[which];
    if (!own)
        return;
    own->flags &= (uint8_t)~PL_EDGE_UNMATCHED;
    if (!edge->pattern)
        return;
    own->source = edge->source;
    own->pattern = edge->pattern;
    own->flags |= edge->flags;
    const struct pl_source *call = &completion->call;
    if (edge->flags & PL_EDGE_FIRM && matcher->orders.watch)
        pl_orders_note(&matcher->orders, matcher->run,
                       (struct pl_ordered_pair){{edge->source.thread, call->thread},
                                                {edge->source.start, completion->end}});
    bool is_optional = edge->flags & PL_EDGE_OPTIONAL;
    bool is_untried = is_optional && edge->source.start <= call->start;
    /* Optional edges that took no time could close a cycle. */
    if (edge->source.start > completion->end - is_optional ||
        (is_untried && own->bytes <= PL_SURELY_EAGER))
        return;
    own->flags |= PL_EDGE_LINKED | PL_EDGE_HOLDS | (is_untried ? PL_EDGE_UNTRIED : 0);
    pl_link(matcher, &edge->source,
            (struct pl_link){call->lane, call->node, completion->first_edge + which, 0});
}

struct pl_source pl_open_junction(struct pl_matcher *matcher)
{
    uint32_t index = (uint32_t)matcher->run->threads.count + matcher->team->own;
    struct pl_lane *lane = &matcher->graph->lanes.at[index];
    PL_SPILL_APPEND(matcher->spill, lane->nodes)->first_edge = lane->edges.count;
    return (struct pl_source){INT64_MIN, .lane = index, .node = lane->nodes.count - 1};
}

void pl_add_input(struct pl_matcher *matcher, struct pl_source *junction,
                  const struct pl_source *input)
{
    struct pl_lane *lane = &matcher->graph->lanes.at[junction->lane];
    struct pl_node *node = PL_SPILL_AT(lane->nodes, junction->node);
    *PL_SPILL_APPEND(matcher->spill, lane->edges) = (struct pl_edge){
        *input, .pattern = PL_PATTERN_BARRIER, .flags = PL_EDGE_LINKED | PL_EDGE_HOLDS};
    node->edge_count++;
    pl_link(matcher, input,
            (struct pl_link){junction->lane, junction->node, lane->edges.count - 1, 0});
    if (input->start > junction->start) {
        node->start = node->end = junction->start = input->start;
        junction->thread = input->thread;
        junction->site = input->site;
    }
}

PL_HOT uint32_t read_stand_in(struct pl_matcher *matcher, struct pl_cursor *letters, size_t size)
{
    uint32_t index = PL_POOL_TAKE(matcher->pending);
    struct pl_pending *pending = pl_pending_at(matcher, index);
    pl_cursor_copy(letters, pending, size);
    pending->ended = pending->matched = pending->dead = pending->queued = false;
    return index;
}

static void read_letter(struct pl_matcher *matcher, struct pl_cursor *letters, uint64_t head)
{
    uint32_t index = (uint32_t)head;
    struct pl_link link;
    struct pl_moment moment;
    struct pl_answer answer;
    switch ((enum pl_letter)(head >> 32)) {
    case PL_LETTER_SEND:
        pl_deliver_send(matcher,
                        read_stand_in(matcher, letters, offsetof(struct pl_pending, shape)));
        break;
    case PL_LETTER_RECEIPT:
        pl_cursor_copy(letters, &pl_pending_at(matcher, index)->receipt, sizeof(struct pl_receipt));
        pl_take_receipt(matcher, index);
        break;
    case PL_LETTER_MEMBER:
        pl_seat_member(matcher,
                       read_stand_in(matcher, letters, offsetof(struct pl_pending, order)));
        break;
    case PL_LETTER_RESULTS:
        pl_cursor_copy(letters, pl_pending_at(matcher, index)->results, 2 * sizeof(struct pl_edge));
        pl_take_results(matcher, index);
        break;
    case PL_LETTER_MOMENT:
        if (pl_cursor_copy(letters, &moment, sizeof moment))
            pl_queue_moment(matcher, &moment);
        break;
    case PL_LETTER_ANSWER:
        if (pl_cursor_copy(letters, &answer, sizeof answer))
            pl_set_edge(matcher, &answer.call, 0, &answer.edge);
        break;
    case PL_LETTER_LINK:
        pl_cursor_copy(letters, &link, sizeof link);
        add_link(matcher, &matcher->graph->lanes.at[link.next], index, link);
        break;
    }
}

void pl_read_letters(struct pl_matcher *matcher)
{
    for (uint32_t member = 0; member < matcher->team->size; member++) {
        struct pl_cursor letters = pl_team_letter(matcher->team, member);
        for (uint64_t head; pl_cursor_copy(&letters, &head, sizeof head);)
            read_letter(matcher, &letters, head);
    }
}
