/* Builds the graph: reads every process's events, roughly in step, and feeds the matching. */
#include "graph/matcher.h"
#include "trace/events.h"

/* Processes take turns of this many events. Any order would match alike; this one keeps few
 * operations waiting for their partners. */
enum {
    TURN = 256,
    TURNS_PER_REPORT = 1024
};

/* Edges of a neighbour collective are matched as messages with a tag that no program can use. */
static const int32_t COLLECTIVE_TAG = INT32_MIN;

struct thread_state {
    uint64_t requests;
    int64_t previous_end;
    PL_ARRAY(struct pl_event) polls; /* since the last call */
};

struct builder {
    struct pl_matcher matcher;
    struct thread_state *threads;
    struct pl_map requests; /* by process and stream, and number: the first of its operations */
    struct pl_map turns;    /* by process and group: how many collectives it has entered */
    const struct pl_process *group_owner;
    const struct pl_group *group;
};

/* The call whose operations are being fed. */
struct call {
    const struct pl_event *event;
    struct pl_lane *lane;
    struct pl_node *node;
    struct thread_state *thread;
    struct pl_call_ref ref;
    uint32_t own_receive; /* the blocking one that it posted, or PL_NONE */
};

const char *pl_pattern_name(enum pl_pattern pattern)
{
#define PATTERN_NAME(id, name) name,
    static const char *const names[] = {"none", PL_PATTERNS(PATTERN_NAME)};
    return names[pattern];
}

void pl_graph_deinit(struct pl_graph *graph)
{
    PL_EACH (lane, graph->lanes) {
        PL_RELEASE(lane->nodes.chunks);
        PL_RELEASE(lane->edges.chunks);
    }
    PL_RELEASE(graph->lanes);
    pl_spill_deinit(&graph->spill);
    pl_notices_deinit(&graph->notices);
}

static const struct pl_group_facts *group_of(struct builder *builder, const struct call *call,
                                             uint32_t number)
{
    const struct pl_process *process = call->event->thread->process;
    if (builder->group_owner != process || !builder->group ||
        builder->group->facts.number != number) {
        builder->group_owner = process;
        builder->group = pl_find_group(&process->traced, number);
    }
    return builder->group ? &builder->group->facts : NULL;
}

static uint32_t new_pending(struct builder *builder, const struct call *call, enum pl_role role,
                            const struct pl_op *op, const struct pl_group_facts *group)
{
    uint32_t index = PL_POOL_TAKE(builder->matcher.pending);
    struct pl_pending *pending = pl_pending_at(&builder->matcher, index);
    pending->post = call->ref;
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
    pending->is_edge_of_collective = false;
    return index;
}

static struct pl_edge *add_edge(struct builder *builder, struct call *call)
{
    call->node->edge_count++;
    return PL_SPILL_APPEND(&builder->matcher.graph->spill, call->lane->edges);
}

/* Ends an operation and its siblings. `flags` are those of the operation that says so. */
static void end_pending(struct builder *builder, struct call *call, uint32_t index, unsigned flags)
{
    for (uint32_t next; index != PL_NONE; index = next) {
        struct pl_pending *pending = pl_pending_at(&builder->matcher, index);
        struct pl_completion *completion = &pending->completion;
        next = pending->sibling;
        completion->call = call->ref;
        completion->end = call->event->end;
        completion->previous_end = call->thread->previous_end;
        if (!(flags & (PL_DETACHED | PL_CANCELLED))) {
            completion->edges[0] = add_edge(builder, call);
            if (pending->role == PL_ROLE_MEMBER && pending->shape > PL_SHAPE_ALL_TO_ALL)
                completion->edges[1] = add_edge(builder, call);
        }
        /* The end of a call that never returned is only the last time at which it was seen. */
        pending->flags &= call->event->mishap ? (uint8_t)~PL_SYNCHRONOUS : UINT8_MAX;
        pending->ended = true;
        pending->dead = flags & PL_CANCELLED;
        if (pending->role == PL_ROLE_SEND)
            pl_end_send(&builder->matcher, index);
        else if (pending->role == PL_ROLE_MEMBER)
            pl_end_member(&builder->matcher, index);
        else
            pl_end_receive(&builder->matcher, index);
    }
}

static uint64_t thread_key(const struct pl_run_thread *thread, uint32_t stream)
{
    return pl_pair(thread->process->threads.at[0].index, stream);
}

/* Files a posted operation under its request, or ends it with its blocking call. */
static void follow_up(struct builder *builder, struct call *call, const struct pl_op *op,
                      uint32_t index)
{
    const struct pl_run_thread *thread = call->event->thread;
    if (op->flags & PL_NONBLOCKING)
        pl_map_set(&builder->requests, thread_key(thread, thread->state->stream),
                   call->thread->requests, index);
    else if (op->code == PL_OP_RECEIVE && call->own_receive == PL_NONE)
        call->own_receive = index;
    else
        end_pending(builder, call, index, 0);
}

static void end_request(struct builder *builder, struct call *call, const struct pl_op *op)
{
    const struct pl_run_thread *thread = call->event->thread;
    uint32_t index = call->own_receive;
    if (op->flags & PL_OTHER_THREAD)
        index = pl_map_take(&builder->requests, thread_key(thread, op->group), op->extra);
    else if (op->extra)
        index = pl_map_take(&builder->requests, thread_key(thread, thread->state->stream),
                            call->thread->requests + 1 - op->extra);
    else
        call->own_receive = PL_NONE;
    if (index == PL_NONE)
        return;
    struct pl_pending *pending = pl_pending_at(&builder->matcher, index);
    if (op->code == PL_OP_RECEIVED && pending->role == PL_ROLE_RECEIVE) {
        pending->peer = op->peer;
        pending->tag = op->tag;
        pending->matched = true;
    }
    end_pending(builder, call, index, op->flags);
}

/* Posts the edges that follow a neighbour collective, and returns the first. */
static uint32_t post_neighbours(struct builder *builder, struct call *call, const struct pl_op *op,
                                const struct pl_group_facts *group)
{
    uint32_t first = PL_NONE;
    const struct pl_op *end = call->event->ops + call->event->op_count;
    for (const struct pl_op *edge = op + 1; edge < end && edge->code == PL_OP_NEIGHBOUR; edge++) {
        bool incoming = edge->flags & PL_INCOMING;
        struct pl_op message = {.flags = PL_NONBLOCKING, .peer = edge->peer, .tag = COLLECTIVE_TAG};
        uint32_t index =
            new_pending(builder, call, incoming ? PL_ROLE_RECEIVE : PL_ROLE_SEND, &message, group);
        pl_pending_at(&builder->matcher, index)->is_edge_of_collective = true;
        pl_pending_at(&builder->matcher, index)->sibling = first;
        first = index;
        (incoming ? pl_post_receive : pl_post_send)(&builder->matcher, index);
    }
    return first;
}

static uint32_t post_collective(struct builder *builder, struct call *call, const struct pl_op *op,
                                const struct pl_group_facts *group)
{
    if (op->detail == PL_SHAPE_NEIGHBOURS)
        return post_neighbours(builder, call, op, group);
    uint64_t process = thread_key(call->event->thread, 0);
    uint32_t turn = pl_map_get(&builder->turns, process, op->group) + 1;
    pl_map_set(&builder->turns, process, op->group, turn);
    uint32_t index = new_pending(builder, call, PL_ROLE_MEMBER, op, group);
    /* A blocking one ends first, so that its end is known when the last member arrives. */
    if (!(op->flags & PL_NONBLOCKING))
        end_pending(builder, call, index, 0);
    pl_post_member(&builder->matcher, index, turn, group->size + group->other_size);
    return op->flags & PL_NONBLOCKING ? index : PL_NONE;
}

static void post(struct builder *builder, struct call *call, const struct pl_op *op)
{
    const struct pl_group_facts *group = group_of(builder, call, op->group);
    if (!group || op->peer == PL_OUTSIDE)
        return;
    uint32_t index;
    if (op->code == PL_OP_COLLECTIVE) {
        index = post_collective(builder, call, op, group);
    } else if (op->code == PL_OP_SEND) {
        index = new_pending(builder, call, PL_ROLE_SEND, op, group);
        pl_post_send(&builder->matcher, index);
    } else {
        index = new_pending(builder, call,
                            op->code == PL_OP_PROBED ? PL_ROLE_PROBE : PL_ROLE_RECEIVE, op, group);
        pl_post_receive(&builder->matcher, index);
    }
    if (index != PL_NONE)
        follow_up(builder, call, op, index);
}

static void feed_ops(struct builder *builder, struct call *call)
{
    const struct pl_event *event = call->event;
    bool happened = !event->mishap || event->mishap == PL_OP_UNFINISHED;
    for (size_t i = 0; i < event->op_count; i++) {
        const struct pl_op *op = &event->ops[i];
        call->thread->requests += (op->flags & PL_NONBLOCKING) != 0;
        if (!happened)
            continue;
        if (op->code == PL_OP_RECEIVED || op->code == PL_OP_COMPLETED)
            end_request(builder, call, op);
        else if (op->code == PL_OP_SEND || op->code == PL_OP_RECEIVE || op->code == PL_OP_PROBED ||
                 op->code == PL_OP_COLLECTIVE)
            post(builder, call, op);
    }
    if (call->own_receive != PL_NONE)
        end_pending(builder, call, call->own_receive, PL_DETACHED);
}

static void attach_polls(struct call *call)
{
    PL_EACH (polls, call->thread->polls) {
        int64_t stretch = call->event->start - polls->start;
        if (polls->site != call->event->site || stretch <= 0)
            continue;
        /* A loop that only polls is waiting all the time, even between its polls. */
        bool only_polls = polls->spinning && call->thread->polls.count == 1;
        call->node->polled_for = (float)stretch;
        call->node->polled_share =
            (float)(only_polls ? polls->end - polls->start : polls->inside) / (float)stretch;
    }
    call->thread->previous_end =
        PL_MAX(call->thread->previous_end, PL_LAST(call->thread->polls).end);
    call->thread->polls.count = 0;
}

static void feed(struct builder *builder, const struct pl_event *event)
{
    struct pl_graph *graph = builder->matcher.graph;
    uint32_t index = event->thread->index;
    struct call call = {.event = event,
                        .lane = &graph->lanes.at[index],
                        .thread = &builder->threads[index],
                        .ref = {event->start, index, event->site},
                        .own_receive = PL_NONE};
    call.lane->traced_until = PL_MAX(call.lane->traced_until, event->end);
    if (event->failed_polls) {
        call.lane->calls += event->failed_polls;
        if (call.thread->polls.count == PL_MAX_POLL_SITES)
            call.thread->polls.count = 0;
        PL_PUSH(call.thread->polls, *event);
        return;
    }
    call.lane->calls++;
    call.node = PL_SPILL_APPEND(&graph->spill, call.lane->nodes);
    *call.node = (struct pl_node){.start = event->start, .end = event->end, .site = event->site};
    if (call.thread->polls.count)
        attach_polls(&call);
    feed_ops(builder, &call);
    call.thread->previous_end = event->end;
}

static void finish_process(struct builder *builder, struct pl_process_reader *reader)
{
    struct pl_graph *graph = builder->matcher.graph;
    PL_EACH (each, reader->threads) {
        const struct pl_run_thread *thread = each->event.thread;
        const struct pl_process *process = thread->process;
        struct pl_lane *lane = &graph->lanes.at[thread->index];
        lane->is_whole = thread->trace_is_whole && !each->stream.damaged;
        int64_t reached = pl_thread_time(
            each->clock, thread,
            lane->is_whole ? thread->end : PL_MAX(each->stream.decoder.at.time, thread->begin));
        lane->traced_until = PL_MAX(lane->traced_until, reached);
        if (!lane->is_whole || process->profile_lost || process->pulse.stop_errno)
            builder->matcher.rank_is_cut[process->rank] = true;
        pl_notice(&graph->notices, "damaged_files", each->stream.damaged && !process->damaged,
                  "the trace of rank %u is damaged, and ends early; its profile is whole",
                  process->rank);
        PL_RELEASE(builder->threads[thread->index].polls);
    }
    pl_process_reader_deinit(reader);
}

static void read_events(struct builder *builder, pl_progress *progress)
{
    const struct pl_run *run = builder->matcher.run;
    PL_AUTO_FREE struct pl_process_reader *readers =
        pl_alloc(run->processes.count, sizeof *readers);
    pl_heap order = {0};
    for (uint32_t i = 0; i < run->processes.count; i++) {
        pl_process_reader_init(&readers[i], run, run->processes.at[i]);
        pl_heap_push(&order, INT64_MIN, i);
    }
    double length = (double)pl_run_length(run) + 1;
    for (uint64_t turns = 1; order.count; turns++) {
        struct pl_process_reader *reader = &readers[order.at[0].index];
        const struct pl_event *event = NULL;
        for (int i = 0; i < TURN && !builder->matcher.graph->spill.error &&
                        (event = pl_next_process_event(reader));
             i++)
            feed(builder, event);
        if (event) {
            pl_heap_retime_first(&order, event->end);
        } else {
            finish_process(builder, reader);
            pl_heap_pop(&order);
        }
        if (progress && event && turns % TURNS_PER_REPORT == 0)
            progress("matching messages", (double)event->end / length);
    }
    PL_RELEASE(order);
}

static void release_matcher(struct pl_matcher *matcher)
{
    PL_POOL_RELEASE(matcher->pending);
    PL_POOL_RELEASE(matcher->queues);
    PL_POOL_RELEASE(matcher->meetings);
    PL_RELEASE(matcher->to_retry);
    pl_map_deinit(&matcher->channels);
    pl_map_deinit(&matcher->posted);
    pl_map_deinit(&matcher->held);
    pl_map_deinit(&matcher->meeting_index);
}

struct pl_error *pl_graph_build(struct pl_graph *graph, const struct pl_run *run,
                                const struct pl_order_observer *observer, pl_progress *progress)
{
    *graph = (struct pl_graph){0};
    PL_EXTEND(graph->lanes, run->threads.count);
    PL_AUTO_FREE struct thread_state *threads = pl_alloc(run->threads.count, sizeof *threads);
    PL_AUTO_FREE bool *rank_is_cut = pl_alloc(run->size, sizeof *rank_is_cut);
    struct builder builder = {
        .matcher = {.run = run, .graph = graph, .observer = observer, .rank_is_cut = rank_is_cut},
        .threads = threads};
    read_events(&builder, progress);
    pl_finish_messages(&builder.matcher);
    pl_finish_meetings(&builder.matcher);
    pl_notice(&graph->notices, "unmatched_messages", builder.matcher.unmatched_messages,
              "# message(s) had a send and no receive in the trace, or the other way round");
    pl_notice(&graph->notices, "unmatched_collectives", builder.matcher.unmatched_collectives,
              "# collective(s) lacked some ranks in the trace; no wait is counted there");
    release_matcher(&builder.matcher);
    pl_map_deinit(&builder.requests);
    pl_map_deinit(&builder.turns);
    struct pl_error *error = graph->spill.error;
    graph->spill.error = NULL;
    return error;
}
