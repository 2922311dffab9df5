/* Turns the operations that are matched by time into moments. */
#include "graph/feed.h"

/* A quicker call cannot have waited long enough for its target to tell. */
enum {
    SHORTEST_FOR_ATTENTION_NS = 15000
};

/* Each has names of its own. */
enum family {
    LOCKS,
    CONDITIONS,
    WORK,
    ENDINGS,
    BARRIERS
};

static struct pl_moment moment_of(const struct pl_feeder *feeder, const struct pl_fed_call *call,
                                  enum pl_action action, const struct pl_op *op)
{
    return (struct pl_moment){{call->source, call->node->end},
                              .home = feeder->matcher.team->own,
                              .detail = op->detail,
                              .action = (uint8_t)action};
}

static struct pl_edge *reserve_edge(struct pl_feeder *feeder, struct pl_fed_call *call,
                                    const struct pl_op *op, struct pl_moment *moment)
{
    moment->call.first_edge = call->lane->edges.count;
    struct pl_edge *edge = moment->call.edges[0] = pl_add_edge(feeder, call);
    edge->hops = op->group != 0;
    return edge;
}

static void make_round_trip(struct pl_edge *edge)
{
    edge->flags |= PL_EDGE_OWN;
    edge->is_round_trip = true;
}

/* Returns the host, or PL_NONE if the group is not known. */
static uint32_t give_name(struct pl_feeder *feeder, const struct pl_fed_call *call,
                          const struct pl_op *op, enum family family, struct pl_moment *moment)
{
    const struct pl_team *team = feeder->matcher.team;
    const struct pl_group_facts *group = op->group ? pl_group_of(feeder, call, op->group) : NULL;
    uint64_t scope = group ? group->id : call->event->thread->process->threads.at[0].index;
    moment->name[0] = pl_hash(pl_hash(scope, pl_pair(group != NULL, family)),
                              pl_pair((uint32_t)op->peer, (uint32_t)op->tag));
    moment->name[1] = op->extra;
    if (!op->group)
        return team->own;
    /* The data of tasks is forgotten in an order that must not depend on the team. */
    bool is_data = family == LOCKS && op->detail & PL_DEPENDENCE;
    uint64_t place = pl_hash(moment->name[0], is_data ? 0 : op->extra);
    return group ? (uint32_t)(place >> 32) % team->size : PL_NONE;
}

static void submit_named(struct pl_feeder *feeder, struct pl_fed_call *call, const struct pl_op *op,
                         enum family family, struct pl_moment moment)
{
    uint32_t host = give_name(feeder, call, op, family, &moment);
    if (host == PL_NONE)
        return;
    if (moment.action >= PL_TAKE_LOCK || moment.action == PL_ARRIVE) {
        struct pl_edge *edge = reserve_edge(feeder, call, op, &moment);
        if (op->group && family == LOCKS && !(op->detail & PL_DEPENDENCE))
            make_round_trip(edge);
    }
    pl_submit_moment(&feeder->matcher, host, &moment);
    if (moment.action == PL_ARRIVE && !call->event->mishap) {
        moment.action = PL_DEPART;
        pl_submit_moment(&feeder->matcher, host, &moment);
    }
}

static void submit_at_rank(struct pl_feeder *feeder, int32_t rank, uint64_t address, uint64_t bytes,
                           struct pl_moment moment)
{
    struct pl_matcher *matcher = &feeder->matcher;
    if ((uint32_t)rank >= matcher->run->size)
        return;
    moment.name[0] = (uint32_t)rank;
    moment.name[1] = address;
    moment.amount = bytes;
    pl_submit_moment(matcher, matcher->member_of_rank[rank] % matcher->team->size, &moment);
}

static bool may_have_waited(const struct pl_fed_call *call, int32_t target)
{
    return call->node->end - call->node->start > SHORTEST_FOR_ATTENTION_NS && target >= 0 &&
           (uint32_t)target != call->event->thread->process->rank && !call->event->mishap;
}

static void feed_transfer(struct pl_feeder *feeder, struct pl_fed_call *call,
                          const struct pl_op *op)
{
    struct pl_fed_thread *thread = call->thread;
    bool is_other_target = thread->unflushed_bytes && thread->unflushed_peer != op->peer;
    if (op->detail & PL_DEFERRED || op->code == PL_OP_PUT) {
        thread->unflushed_peer = is_other_target ? PL_ANY : op->peer;
        thread->unflushed_bytes += op->bytes;
    }
    struct pl_moment moment = moment_of(feeder, call, PL_TAKE_ATTENTION, op);
    struct pl_edge *edge = reserve_edge(feeder, call, op, &moment);
    edge->bytes = (float)op->bytes;
    edge->flags = PL_EDGE_OWN;
    edge->is_round_trip = pl_bytes_in(op) && !(op->detail & PL_DEFERRED);
    if (may_have_waited(call, op->peer))
        submit_at_rank(feeder, op->peer, 0, op->bytes, moment);
    moment.action = PL_WRITE;
    if (feeder->handovers.awaits_writes && op->extra && pl_bytes_out(op))
        submit_at_rank(feeder, op->peer, op->extra, op->bytes, moment);
}

/* For a flush, or a lock at one rank. */
static void ask_attention(struct pl_feeder *feeder, struct pl_fed_call *call,
                          const struct pl_op *op)
{
    struct pl_fed_thread *thread = call->thread;
    int32_t target =
        op->peer == PL_ANY && thread->unflushed_bytes ? thread->unflushed_peer : op->peer;
    if (may_have_waited(call, target)) {
        struct pl_moment moment = moment_of(feeder, call, PL_TAKE_ATTENTION, op);
        reserve_edge(feeder, call, op, &moment);
        submit_at_rank(feeder, target, 0, thread->unflushed_bytes, moment);
    }
}

/* The transfers have paid for their bytes. What is left is to hear that they arrived. */
static void flush(struct pl_feeder *feeder, struct pl_fed_call *call, const struct pl_op *op)
{
    struct pl_fed_thread *thread = call->thread;
    bool ends_all = op->peer == PL_ANY || op->peer == thread->unflushed_peer;
    ask_attention(feeder, call, op);
    if (thread->unflushed_bytes && (ends_all || thread->unflushed_peer == PL_ANY))
        make_round_trip(pl_add_edge(feeder, call));
    if (ends_all)
        thread->unflushed_bytes = 0;
}

static void await_write(struct pl_feeder *feeder, struct pl_fed_call *call, const struct pl_op *op)
{
    int32_t own = (int32_t)call->event->thread->process->rank;
    struct pl_moment moment = moment_of(feeder, call, PL_WATCH, op);
    /* The polls that led up to the call may lie in a time that has been played. */
    moment.call.call.start = PL_MIN(PL_MAX(call->event->start, call->node->start), call->node->end);
    submit_at_rank(feeder, own, op->extra, op->bytes, moment);
    moment = moment_of(feeder, call, PL_TAKE_WRITE, op);
    reserve_edge(feeder, call, op, &moment);
    submit_at_rank(feeder, own, op->extra, op->bytes, moment);
}

/* 0 unless the thread, which is ending, has hardly run. */
static uint64_t life_of_rest(const struct pl_fed_call *call)
{
    static const double hardly = 0.05;
    double running = -(double)call->thread->timeline.switched_out;
    PL_EACH (stretch, call->lane->stretches)
        running += stretch->running;
    int64_t life = call->node->start - call->lane->facts.begin;
    return running < hardly * (double)life && !call->lane->facts.has_partners ? (uint64_t)life : 0;
}

static void feed_ending(struct pl_feeder *feeder, struct pl_fed_call *call, const struct pl_op *op)
{
    const struct pl_site_facts *sites = call->event->thread->state->decoder.sites.at;
    bool joins = op->code == PL_OP_JOIN;
    struct pl_moment moment =
        moment_of(feeder, call, joins ? PL_TAKE_FINISHED : PL_GIVE_FINISHED, op);
    uint32_t before = call->lane->stretches.at[call->node->stretch].before;
    moment.detail =
        joins && before != PL_NONE && sites[before].kind == PL_KIND_JOIN ? PL_FOLLOWS_JOIN : 0;
    call->thread->has_claimed &= joins || !op->group;
    /* A task finishes in a call that it resumes. */
    if (!joins && op == call->event->ops) {
        moment.detail = PL_ENDS_THREAD;
        moment.amount = life_of_rest(call);
    }
    submit_named(feeder, call, op, ENDINGS, moment);
}

static void feed_work(struct pl_feeder *feeder, struct pl_fed_call *call, const struct pl_op *op)
{
    struct pl_lane_facts *facts = &call->lane->facts;
    bool runs = op->code == PL_OP_RUN;
    facts->is_in_team |= op->detail == PL_SPAWNED_TEAM;
    if (runs && !op->group && !call->source.node && !call->node->edge_count) {
        facts->is_spawned = true;
        call->node->gap_is_fixed = true;
    }
    call->thread->has_claimed |= runs && op->detail >= PL_SPAWNED_TASK && !op->group;
    struct pl_moment moment = moment_of(feeder, call, runs ? PL_TAKE_WORK : PL_GIVE, op);
    moment.detail = runs ? op->detail : 0;
    submit_named(feeder, call, op, WORK, moment);
}

void pl_feed_handover(struct pl_feeder *feeder, struct pl_fed_call *call, const struct pl_op *op,
                      bool is_met)
{
#define SUBMIT(family, action) \
    submit_named(feeder, call, op, family, moment_of(feeder, call, action, op))
    bool may_take = is_met && !call->event->mishap;
    if (pl_is_one_sided(op->code)) {
        feed_transfer(feeder, call, op);
    } else if (op->code == PL_OP_FLUSH) {
        flush(feeder, call, op);
    } else if (op->code == PL_OP_RELEASE) {
        SUBMIT(LOCKS, PL_GIVE);
    } else if (op->code == PL_OP_SIGNAL) {
        struct pl_moment moment = moment_of(feeder, call, PL_GIVE, op);
        moment.detail = 0;
        submit_named(feeder, call, op, CONDITIONS, moment);
    } else if (op->code == PL_OP_MEET && is_met) {
        SUBMIT(BARRIERS, PL_ARRIVE);
    } else if (op->code == PL_OP_SPAWN || (op->code == PL_OP_RUN && may_take)) {
        feed_work(feeder, call, op);
    } else if (op->code == PL_OP_FINISH || (op->code == PL_OP_JOIN && may_take)) {
        feed_ending(feeder, call, op);
    } else if (op->code == PL_OP_ACQUIRE && may_take) {
        SUBMIT(LOCKS, PL_TAKE_LOCK);
        if (op->group)
            ask_attention(feeder, call, op);
    } else if (op->code == PL_OP_AWAIT && may_take && op->group) {
        await_write(feeder, call, op);
    } else if (op->code == PL_OP_AWAIT && may_take) {
        SUBMIT(CONDITIONS, PL_TAKE_SIGNAL);
    }
}

bool pl_awaits_writes(const struct pl_process *process)
{
    PL_EACH (thread, process->threads) {
        const struct pl_decoder *decoder = &thread->state->decoder;
        PL_EACH (site, decoder->sites) {
            const struct pl_op *ops = pl_remembered_ops(decoder, site->entering);
            for (size_t i = 0; i < site->entering.count; i++)
                if (ops[i].code == PL_OP_AWAIT && ops[i].group && !(ops[i].flags & PL_EPOCH))
                    return true;
        }
    }
    return false;
}
