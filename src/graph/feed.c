#include "graph/feed.h"

/* Edges of a neighbour collective, and the signals of epochs, are matched as messages with tags
 * that no program can use. */
static const int32_t COLLECTIVE_TAG = INT32_MIN;

const struct pl_group_facts *pl_group_of(struct pl_feeder *feeder, const struct pl_fed_call *call,
                                         uint32_t number)
{
    const struct pl_process *process = call->event->thread->process;
    if (feeder->group_owner != process || !feeder->group || feeder->group->facts.number != number) {
        feeder->group_owner = process;
        feeder->group = pl_find_group(&process->traced, number);
    }
    return feeder->group ? &feeder->group->facts : NULL;
}

static uint32_t new_pending(struct pl_feeder *feeder, const struct pl_fed_call *call,
                            enum pl_role role, const struct pl_op *op,
                            const struct pl_group_facts *group)
{
    uint32_t index = PL_POOL_TAKE(feeder->matcher.pending);
    struct pl_pending *pending = pl_pending_at(&feeder->matcher, index);
    pending->post = call->source;
    pending->home = feeder->matcher.team->own;
    pending->home_index = index;
    pending->bytes = (float)(role == PL_ROLE_MEMBER ? PL_MAX(op->bytes, op->extra) : op->bytes);
    pending->expected = group->size + group->other_size;
    pending->completion.edges[0] = pending->completion.edges[1] = NULL;
    pending->group = group->id;
    pending->rank = call->event->thread->process->rank;
    pending->peer = op->peer;
    pending->tag = op->tag;
    pending->sibling = PL_NONE;
    pending->role = (uint8_t)role;
    pending->flags = op->flags;
    pending->shape = (uint8_t)op->detail;
    pending->side = (uint8_t)group->side;
    pending->own_index = group->own_index;
    pending->ended = pending->matched = pending->dead = pending->queued = false;
    pending->stands_for = PL_PATTERN_NONE;
    return index;
}

struct pl_edge *pl_add_edge(struct pl_feeder *feeder, struct pl_fed_call *call)
{
    call->node->edge_count++;
    return PL_SPILL_APPEND(feeder->matcher.spill, call->lane->edges);
}

/* Most sends of a busy program are such, and their edges would be a third of its graph. */
static bool is_trifling_send(const struct pl_fed_call *call, const struct pl_pending *pending)
{
    enum {
        MOST_BYTES = 256,
        LONGEST_NS = 1000
    };
    return pending->role == PL_ROLE_SEND && !(pending->flags & PL_SYNCHRONOUS) &&
           pending->bytes <= MOST_BYTES && call->node->end - call->node->start < LONGEST_NS;
}

/* The edges that the operation fills in once it has met its partners. */
static void reserve_edges(struct pl_feeder *feeder, struct pl_fed_call *call,
                          struct pl_pending *pending)
{
    struct pl_completion *completion = &pending->completion;
    completion->first_edge = call->lane->edges.count;
    struct pl_edge *edge = completion->edges[0] = pl_add_edge(feeder, call);
    edge->bytes = pending->bytes;
    edge->hops = 1;
    edge->flags = pending->role == PL_ROLE_SEND ? 0 : PL_EDGE_UNMATCHED;
    if (pending->post.node == call->source.node && pending->post.lane == call->source.lane)
        edge->flags |= PL_EDGE_OWN;
    if (pending->role != PL_ROLE_MEMBER)
        return;
    /* As a tree would need. */
    edge->hops = pending->expected > 1 ? (uint8_t)(32 - __builtin_clz(pending->expected - 1)) : 0;
    edge->meets_all = pending->shape <= PL_SHAPE_ALL_TO_ALL &&
                      pending->expected == feeder->matcher.run->size &&
                      (pending->flags & (PL_SYNCHRONOUS | PL_NONBLOCKING)) == PL_SYNCHRONOUS;
    if (pending->shape > PL_SHAPE_ALL_TO_ALL)
        completion->edges[1] = pl_add_edge(feeder, call);
}

/* Ends an operation and its siblings. `flags` are those of the operation that says so. */
static void end_pending(struct pl_feeder *feeder, struct pl_fed_call *call, uint32_t index,
                        unsigned flags)
{
    for (uint32_t next; index != PL_NONE; index = next) {
        struct pl_pending *pending = pl_pending_at(&feeder->matcher, index);
        struct pl_completion *completion = &pending->completion;
        next = pending->sibling;
        completion->call = call->source;
        completion->end = call->node->end;
        completion->previous_end = call->previous_end;
        if (!(flags & (PL_DETACHED | PL_CANCELLED)) && !is_trifling_send(call, pending))
            reserve_edges(feeder, call, pending);
        /* The end of a call that never returned is only the last time at which it was seen. */
        pending->flags &= call->event->mishap ? (uint8_t)~PL_SYNCHRONOUS : UINT8_MAX;
        pending->has_no_end = call->event->mishap;
        pending->ended = true;
        pending->dead = flags & PL_CANCELLED;
        if (pending->role == PL_ROLE_SEND)
            pl_end_send(&feeder->matcher, index);
        else if (pending->role == PL_ROLE_MEMBER)
            pl_end_member(&feeder->matcher, index);
        else
            pl_end_receive(&feeder->matcher, index);
    }
}

static uint64_t thread_key(const struct pl_run_thread *thread, uint32_t stream)
{
    return pl_pair(thread->process->threads.at[0].index, stream);
}

/* Files a posted operation under its request, or ends it with its blocking call. */
static void follow_up(struct pl_feeder *feeder, struct pl_fed_call *call, const struct pl_op *op,
                      uint32_t index)
{
    const struct pl_run_thread *thread = call->event->thread;
    if (op->flags & PL_NONBLOCKING)
        pl_map_set(&feeder->requests, thread_key(thread, thread->state->stream),
                   call->thread->requests, index);
    else if (op->code == PL_OP_RECEIVE && call->own_receive == PL_NONE)
        call->own_receive = index;
    else
        end_pending(feeder, call, index, 0);
}

static void end_request(struct pl_feeder *feeder, struct pl_fed_call *call, const struct pl_op *op)
{
    const struct pl_run_thread *thread = call->event->thread;
    uint32_t index = call->own_receive;
    if (op->flags & PL_OTHER_THREAD)
        index = pl_map_take(&feeder->requests, thread_key(thread, op->group), op->extra);
    else if (op->extra)
        index = pl_map_take(&feeder->requests, thread_key(thread, thread->state->stream),
                            call->thread->requests + 1 - op->extra);
    else
        call->own_receive = PL_NONE;
    if (index == PL_NONE)
        return;
    struct pl_pending *pending = pl_pending_at(&feeder->matcher, index);
    if (op->code == PL_OP_RECEIVED && pending->role == PL_ROLE_RECEIVE) {
        pending->peer = op->peer;
        pending->tag = op->tag;
        pending->bytes = (float)op->bytes;
        pending->matched = true;
    }
    end_pending(feeder, call, index, op->flags);
}

/* Posts the edges that follow a neighbour collective, and returns the first. */
static uint32_t post_neighbours(struct pl_feeder *feeder, struct pl_fed_call *call,
                                const struct pl_op *op, const struct pl_group_facts *group)
{
    uint32_t first = PL_NONE;
    const struct pl_op *end = call->event->ops + call->event->op_count;
    for (const struct pl_op *edge = op + 1; edge < end && edge->code == PL_OP_NEIGHBOUR; edge++) {
        bool incoming = edge->flags & PL_INCOMING;
        struct pl_op message = {.flags = PL_NONBLOCKING,
                                .peer = edge->peer,
                                .tag = COLLECTIVE_TAG,
                                .bytes = edge->bytes};
        uint32_t index =
            new_pending(feeder, call, incoming ? PL_ROLE_RECEIVE : PL_ROLE_SEND, &message, group);
        pl_pending_at(&feeder->matcher, index)->stands_for = PL_PATTERN_ALL_TO_ALL;
        pl_pending_at(&feeder->matcher, index)->sibling = first;
        first = index;
        (incoming ? pl_post_receive : pl_post_send)(&feeder->matcher, index);
    }
    return first;
}

static uint32_t post_collective(struct pl_feeder *feeder, struct pl_fed_call *call,
                                const struct pl_op *op, const struct pl_group_facts *group)
{
    if (op->detail == PL_SHAPE_NEIGHBOURS)
        return post_neighbours(feeder, call, op, group);
    /* One-sided transfers are over after a barrier or a fence, or as good as. */
    if (op->detail == PL_SHAPE_BARRIER)
        call->thread->unflushed_bytes = 0;
    uint64_t process = thread_key(call->event->thread, 0);
    uint32_t turn = pl_map_get(&feeder->turns, process, op->group) + 1;
    pl_map_set(&feeder->turns, process, op->group, turn);
    uint32_t index = new_pending(feeder, call, PL_ROLE_MEMBER, op, group);
    /* A blocking one ends first, so that its end is known when the last member arrives. */
    if (!(op->flags & PL_NONBLOCKING))
        end_pending(feeder, call, index, 0);
    pl_pending_at(&feeder->matcher, index)->turn = turn;
    pl_post_member(&feeder->matcher, index);
    return op->flags & PL_NONBLOCKING ? index : PL_NONE;
}

static void post(struct pl_feeder *feeder, struct pl_fed_call *call, const struct pl_op *op)
{
    const struct pl_group_facts *group = pl_group_of(feeder, call, op->group);
    if (!group || op->peer == PL_OUTSIDE)
        return;
    uint32_t index;
    if (op->code == PL_OP_COLLECTIVE) {
        index = post_collective(feeder, call, op, group);
    } else if (op->code == PL_OP_SEND) {
        index = new_pending(feeder, call, PL_ROLE_SEND, op, group);
        struct pl_pending *send = pl_pending_at(&feeder->matcher, index);
        bool is_over = send->ended = !(op->flags & PL_NONBLOCKING) && is_trifling_send(call, send);
        send->home = is_over ? PL_NONE : send->home;
        pl_post_send(&feeder->matcher, index);
        index = is_over ? PL_NONE : index;
    } else {
        index = new_pending(feeder, call,
                            op->code == PL_OP_PROBED ? PL_ROLE_PROBE : PL_ROLE_RECEIVE, op, group);
        pl_post_receive(&feeder->matcher, index);
    }
    if (index != PL_NONE)
        follow_up(feeder, call, op, index);
}

static void post_signal(struct pl_feeder *feeder, struct pl_fed_call *call, const struct pl_op *op)
{
    const struct pl_group_facts *group = pl_group_of(feeder, call, op->group);
    if (!group || op->peer < 0)
        return;
    struct pl_op message = {.peer = op->peer, .tag = COLLECTIVE_TAG + 1 + (uint8_t)op->tag};
    enum pl_role role = op->code == PL_OP_SIGNAL ? PL_ROLE_SEND
                        : op->detail & PL_PEEKS  ? PL_ROLE_PROBE
                                                 : PL_ROLE_RECEIVE;
    uint32_t index = new_pending(feeder, call, role, &message, group);
    struct pl_pending *pending = pl_pending_at(&feeder->matcher, index);
    pending->stands_for = PL_PATTERN_EPOCH;
    if (role == PL_ROLE_SEND) {
        pending->ended = true;
        pending->home = PL_NONE;
        pl_post_send(&feeder->matcher, index);
    } else {
        pl_post_receive(&feeder->matcher, index);
        end_pending(feeder, call, index, 0);
    }
}

static const struct pl_op *find_first_met(const struct pl_event *event)
{
    size_t first = event->op_count;
    while (first && event->ops[first - 1].code != PL_OP_UNMET)
        first--;
    return event->ops + first;
}

static void feed_further_op(struct pl_feeder *feeder, struct pl_fed_call *call,
                            const struct pl_op *op)
{
    const struct pl_op *end = call->event->ops + call->event->op_count;
    if (!call->first_met)
        call->first_met = find_first_met(call->event);
    call->thread->claims_among_ranks |= op->code == PL_OP_CLAIM && op->group;
    if (op->code == PL_OP_CLAIM)
        call->thread->has_claimed = true;
    else if (op->code == PL_OP_UNMET && op + 1 == end && call->is_local)
        call->node->is_idle = true;
    else if (op->flags & PL_EPOCH)
        post_signal(feeder, call, op);
    else
        pl_feed_handover(feeder, call, op, op >= call->first_met);
}

/* Claimed work lasts until the thread next waits for the others. */
static void count_claimed(struct pl_fed_thread *thread, const struct pl_fed_call *call,
                          uint32_t kind)
{
    thread->claimed += call->node->start - call->previous_end;
    thread->has_claimed = kind != PL_KIND_BARRIER && kind != PL_KIND_JOIN;
}

static void feed_ops(struct pl_feeder *feeder, struct pl_fed_call *call)
{
    const struct pl_event *event = call->event;
    bool happened = !event->mishap || event->mishap == PL_OP_UNFINISHED;
    for (size_t i = 0; i < event->op_count; i++) {
        const struct pl_op *op = &event->ops[i];
        call->thread->requests += (op->flags & PL_NONBLOCKING) != 0;
        if (!happened)
            continue;
        if (op->code == PL_OP_RECEIVED || op->code == PL_OP_COMPLETED)
            end_request(feeder, call, op);
        else if (op->code == PL_OP_SEND || op->code == PL_OP_RECEIVE || op->code == PL_OP_PROBED ||
                 op->code == PL_OP_COLLECTIVE)
            post(feeder, call, op);
        else if (op->code >= PL_OP_PUT)
            feed_further_op(feeder, call, op);
    }
    if (call->own_receive != PL_NONE)
        end_pending(feeder, call, call->own_receive, PL_DETACHED);
}

static void watch_for_answers(struct pl_fed_thread *thread, const struct pl_event *event)
{
    bool ends_one =
        event->op_count == 1 || (event->op_count == 2 && event->ops[1].code == PL_OP_CHOSEN);
    bool has_choice = ends_one && (thread->open_receives > 1 || thread->takes_any);
    for (size_t i = 0; i < event->op_count; i++) {
        const struct pl_op *op = &event->ops[i];
        if (op->code == PL_OP_RECEIVE || op->code == PL_OP_PROBE) {
            has_choice = op->peer == PL_ANY;
            thread->open_receives += (op->flags & PL_NONBLOCKING) != 0;
            thread->takes_any = has_choice;
        } else if (op->code == PL_OP_RECEIVED || op->code == PL_OP_PROBED) {
            thread->open_receives -= op->extra && thread->open_receives;
            if (has_choice || op->peer != thread->chosen_peer)
                thread->chosen_peer = has_choice ? op->peer : PL_NO_PEER;
        } else if (op->code == PL_OP_SEND) {
            if (op->peer == thread->chosen_peer && thread->first_answered == PL_NO_PEER)
                thread->first_answered = op->peer;
            thread->answers +=
                op->peer == thread->chosen_peer && op->peer != thread->first_answered;
            thread->chosen_peer = PL_NO_PEER;
        }
    }
}

/* What was under way when the trace was switched off has no end in it. */
static void cross_hole(struct pl_feeder *feeder, struct pl_fed_call *call)
{
    const struct pl_run_thread *thread = call->event->thread;
    uint64_t key = thread_key(thread, thread->state->stream);
    PL_ARRAY(uint64_t) open = {0};
    for (size_t i = 0; i < feeder->requests.capacity; i++)
        if (feeder->requests.entries[i].used && feeder->requests.entries[i].first == key)
            PL_PUSH(open, feeder->requests.entries[i].second);
    PL_EACH (number, open)
        end_pending(feeder, call, pl_map_take(&feeder->requests, key, *number), PL_DETACHED);
    PL_RELEASE(open);
    call->thread->requests = thread->holes.at[call->thread->holes_crossed++].requests;
    int64_t measuring = pl_bounded_time((double)call->event->asides->pauses[1][PL_PAUSE_MEASURING] *
                                        call->thread->timeline.clock->ns_per_tick);
    call->lane->facts.in_holes += PL_MAX(call->node->end - call->node->start - measuring, 0);
}

void pl_feed(struct pl_feeder *feeder, const struct pl_event *event)
{
    uint32_t index = event->thread->index;
    struct pl_fed_thread *thread = &feeder->threads[index];
    if (event->failed_polls) {
        pl_timeline_add_polls(&thread->timeline, event);
        return;
    }
    struct pl_lane *lane = thread->timeline.lane;
    int64_t previous_end = thread->timeline.last_seen;
    struct pl_node *node = pl_timeline_add_call(&thread->timeline, event);
    struct pl_fed_call call = {event,
                               lane,
                               node,
                               thread,
                               {node->start, index, event->site, index, lane->nodes.count - 1},
                               previous_end,
                               PL_NONE};
    const struct pl_site_facts *site = &event->thread->state->decoder.sites.at[event->site];
    call.is_local = site->traits & PL_LOCAL;
    if (PL_UNLIKELY(thread->has_claimed))
        count_claimed(thread, &call, site->kind);
    if (PL_UNLIKELY(event->thread->holes.count) && event->site == event->thread->hole_site) {
        cross_hole(feeder, &call);
        return;
    }
    feed_ops(feeder, &call);
    node->call_is_fixed |= node->is_idle;
    if (feeder->matcher.run->size > 2)
        watch_for_answers(thread, event);
}
