/* For whom a thread waits in a call between ranks.
 *
 * Each operation of the call is met, and at most still moving its data; or it surely blocks the
 * call; or it may, as a send that a library is free to buffer. Those that may are blamed only when
 * nothing else explains the wait, and then it is known only that one of them blocks. */
#include "debug/standing.h"

/* In bytes a second. Data that is met may take as long as this says. */
static const double SLOWEST_NETWORK = 1e7;

enum verdict {
    MET,
    MAY_BLOCK,
    BLOCKS,
    UNKNOWN
};

enum circle_sort {
    ONE_RANK = 16,
    PEERS,
    ABSENT,
    HOLDERS
};

struct inquiry {
    struct pl_standing *standing;
    const struct pl_accounts *accounts;
    const struct pl_account *own;
    int32_t rank;
    double moving; /* bytes */
    bool is_fresh; /* a partner may have come only now, and the call be about to return */
};

static bool has_just_moved(const struct pl_standing *standing, int32_t rank)
{
    const struct pl_account *account = pl_account_of(&standing->accounts, rank);
    for (size_t i = 0; account && i < account->process->threads.count; i++)
        if (standing->stands[account->process->threads.at[i].index].seconds < PL_LEAST_STAND)
            return true;
    return false;
}

static uint32_t circle_of_rank(struct pl_standing *standing, int32_t rank)
{
    bool is_new;
    uint32_t circle = pl_find_circle(standing, ONE_RANK, (uint32_t)rank, PL_NEEDS_ANY, &is_new);
    if (is_new)
        pl_add_rank(standing, circle, (uint32_t)rank);
    return circle;
}

static uint32_t circle_of_peers(const struct inquiry *inquiry, uint64_t id)
{
    const struct pl_group *group = pl_group_at(inquiry->accounts, inquiry->rank, id);
    struct pl_standing *standing = inquiry->standing;
    bool is_new;
    uint32_t circle =
        pl_find_circle(standing, pl_pair(PEERS, group->facts.side), id, PL_NEEDS_ANY, &is_new);
    pl_indices ranks = {0};
    if (is_new)
        pl_list_members(group, standing->run->size, true, &ranks);
    PL_EACH (rank, ranks)
        pl_add_rank(standing, circle,
                    pl_remembers_group(inquiry->accounts, (int32_t)*rank, id) ? *rank : PL_NONE);
    PL_RELEASE(ranks);
    return circle;
}

static bool is_same_receive(const struct pl_open_deed *a, const struct pl_open_deed *b)
{
    return a->group == b->group && a->deed.op.peer == b->deed.op.peer &&
           a->deed.op.tag == b->deed.op.tag && a->deed.thread == b->deed.thread &&
           a->deed.op.code == PL_OP_RECEIVE;
}

static bool overlap(int32_t a, int32_t b)
{
    return a == b || a == PL_ANY || b == PL_ANY;
}

static bool may_compete(const struct pl_open_deed *a, const struct pl_open_deed *b)
{
    return a->deed.op.code == PL_OP_RECEIVE && a->group == b->group &&
           overlap(a->deed.op.peer, b->deed.op.peer) && overlap(a->deed.op.tag, b->deed.op.tag);
}

struct prospects {
    uint64_t offered; /* messages that are left for a receive */
    uint64_t rivals;  /* earlier receives of another pattern, which may take them */
};

static void add_offer(struct inquiry *inquiry, const struct pl_open_deed *receive,
                      const struct pl_offer *offer, struct prospects *prospects)
{
    if (!pl_may_take(receive, offer))
        return;
    prospects->offered += offer->count;
    inquiry->is_fresh |= has_just_moved(inquiry->standing, pl_rank_of(&offer->latest));
}

static void add_earlier(const struct pl_open_deed *receive, const struct pl_open_deed *other,
                        struct prospects *prospects)
{
    if (other >= receive || !prospects->offered)
        return;
    if (is_same_receive(other, receive))
        prospects->offered--;
    else
        prospects->rivals += may_compete(other, receive);
}

static uint32_t last_receive(const struct inquiry *inquiry, int32_t rank, int32_t peer)
{
    return pl_map_get(&inquiry->accounts->last_receives, (uint32_t)rank, (uint32_t)peer);
}

/* Receives of the same pattern are served in their order. Which message went to an earlier one of
 * another pattern is not known. */
static struct prospects prospects_of(struct inquiry *inquiry, const struct pl_open_deed *receive)
{
    const struct pl_account *own = inquiry->own;
    const int32_t peers[] = {receive->deed.op.peer, PL_ANY};
    struct prospects prospects = {0};
    if (peers[0] == PL_ANY) {
        PL_EACH (offer, own->offers)
            add_offer(inquiry, receive, offer, &prospects);
        for (size_t i = 0; prospects.offered && &own->open.at[i] < receive; i++)
            add_earlier(receive, &own->open.at[i], &prospects);
        return prospects;
    }
    for (uint32_t i = pl_map_get(&inquiry->accounts->first_offers, (uint32_t)inquiry->rank,
                                 (uint32_t)peers[0]);
         i != PL_NONE; i = own->offers.at[i].next)
        add_offer(inquiry, receive, &own->offers.at[i], &prospects);
    for (size_t p = 0; p < 2; p++)
        for (uint32_t i = last_receive(inquiry, inquiry->rank, peers[p]);
             prospects.offered && i != PL_NONE; i = own->open.at[i].next)
            add_earlier(receive, &own->open.at[i], &prospects);
    return prospects;
}

static enum verdict judge_receive(struct inquiry *inquiry, const struct pl_open_deed *receive,
                                  struct pl_want *want)
{
    const struct pl_op *op = &receive->deed.op;
    struct prospects prospects = prospects_of(inquiry, receive);
    uint64_t offered = prospects.offered;
    inquiry->moving += offered ? (double)op->bytes : 0;
    if (offered > prospects.rivals)
        return MET;
    want->circle = op->peer == PL_ANY ? circle_of_peers(inquiry, receive->group)
                                      : circle_of_rank(inquiry->standing, op->peer);
    if (op->peer != PL_ANY && !pl_remembers_group(inquiry->accounts, op->peer, receive->group))
        return UNKNOWN;
    return offered || (op->code == PL_OP_AWAIT && op->detail & PL_PEEKS) ? MAY_BLOCK : BLOCKS;
}

static uint64_t count_like(const struct pl_offer *offer, const struct pl_open_deed *send,
                           bool any_tag)
{
    return offer->group == send->group && offer->latest.op.code == PL_OP_SEND &&
                   (any_tag || offer->tag_class == pl_tag_class(send->deed.op.tag))
               ? offer->count
               : 0;
}

static enum verdict judge_send(struct inquiry *inquiry, const struct pl_open_deed *send,
                               struct pl_want *want)
{
    const struct pl_op *op = &send->deed.op;
    const struct pl_account *target = pl_account_of(inquiry->accounts, op->peer);
    const struct pl_offer own = {send->deed, send->group, 1};
    want->circle = circle_of_rank(inquiry->standing, op->peer);
    if (!target || !pl_remembers_group(inquiry->accounts, op->peer, send->group))
        return UNKNOWN;
    uint64_t takers = 0;
    bool any_peer = false;
    bool any_tag = false;
    const int32_t peers[] = {inquiry->rank, PL_ANY};
    for (size_t p = 0; p < 2; p++) {
        for (uint32_t i = last_receive(inquiry, op->peer, peers[p]); i != PL_NONE;
             i = target->open.at[i].next) {
            const struct pl_open_deed *receive = &target->open.at[i];
            if (!pl_may_take(receive, &own))
                continue;
            takers++;
            any_peer |= peers[p] == PL_ANY;
            any_tag |= receive->deed.op.tag == PL_ANY;
        }
    }
    bool is_outstanding = !send->number && !send->is_taken;
    uint64_t claims = 0; /* of the messages that those receives might get, with this one */
    for (uint32_t i = pl_map_get(&inquiry->accounts->first_offers, (uint32_t)op->peer,
                                 (uint32_t)inquiry->rank);
         i != PL_NONE; i = target->offers.at[i].next) {
        const struct pl_offer *offer = &target->offers.at[i];
        claims += count_like(offer, send, any_tag);
        if (offer->is_blocking || !count_like(offer, send, false))
            continue;
        bool is_same_tag = offer->count == 1 && offer->latest.op.tag == op->tag;
        is_outstanding |= is_same_tag || offer->count > 1;
        takers = pl_excess(takers, !send->number && is_same_tag);
        claims -= !send->number && is_same_tag;
    }
    for (size_t i = 0; any_peer && claims <= takers && i < target->offers.count; i++)
        if (pl_rank_of(&target->offers.at[i].latest) != inquiry->rank)
            claims += count_like(&target->offers.at[i], send, any_tag);
    if (takers || !is_outstanding || op->flags & PL_BUFFERED) {
        inquiry->moving += is_outstanding ? (double)op->bytes : 0;
        inquiry->is_fresh |= has_just_moved(inquiry->standing, op->peer);
        return is_outstanding && takers < claims && !(op->flags & PL_BUFFERED) ? MAY_BLOCK : MET;
    }
    /* A later message of the channel may be the one that is left. */
    inquiry->is_fresh |= send->number && has_just_moved(inquiry->standing, op->peer);
    return op->flags & PL_SYNCHRONOUS && !send->number ? BLOCKS : MAY_BLOCK;
}

/* A member that has entered another collective is as good as absent. */
static uint32_t circle_of_absent(const struct inquiry *inquiry, const struct pl_open_deed *member,
                                 enum pl_need need)
{
    struct pl_standing *standing = inquiry->standing;
    bool is_new;
    uint32_t circle =
        pl_find_circle(standing, pl_hash(pl_pair(ABSENT, member->turn), member->group),
                       pl_hash_member(&member->deed), need, &is_new);
    pl_indices ranks = {0};
    if (is_new)
        pl_list_members(pl_group_at(inquiry->accounts, inquiry->rank, member->group),
                        standing->run->size, false, &ranks);
    PL_EACH (rank, ranks) {
        struct pl_deed theirs;
        bool is_absent = pl_attendance_of(inquiry->accounts, (int32_t)*rank, member->group,
                                          member->turn, &theirs) == PL_ABSENT;
        enum pl_discord discord = theirs.thread ? pl_compare_members(&member->deed, &theirs) : 0;
        bool disagrees = discord && discord != PL_OTHER_REDUCTION;
        if (disagrees && !standing->circles.at[circle].odd.thread)
            standing->circles.at[circle].odd = theirs;
        if (is_absent || disagrees)
            pl_add_rank(standing, circle, *rank);
        else if (need == PL_NEEDS_ANY && has_just_moved(standing, (int32_t)*rank))
            pl_add_wait(&standing->graph, standing->circles.at[circle].node, standing->free_node);
    }
    PL_RELEASE(ranks);
    if (is_new && !standing->circles.at[circle].members.count)
        pl_add_wait(&standing->graph, standing->circles.at[circle].node, standing->free_node);
    return circle;
}

static enum verdict judge_collective(struct inquiry *inquiry, const struct pl_open_deed *member,
                                     struct pl_want *want)
{
    const struct pl_op *op = &member->deed.op;
    const struct pl_group *group = pl_group_at(inquiry->accounts, inquiry->rank, member->group);
    struct pl_deed unused;
    if ((union pl_terms){.tag = op->tag}.is_unordered)
        return UNKNOWN;
    bool is_needy = op->flags & PL_SYNCHRONOUS && !group->facts.other_size;
    if (is_needy && op->detail == PL_SHAPE_FROM_ROOT &&
        pl_attendance_of(inquiry->accounts, op->peer, member->group, member->turn, &unused) ==
            PL_ABSENT) {
        want->circle = circle_of_rank(inquiry->standing, op->peer);
        return BLOCKS;
    }
    bool needs_all = pl_facts_of(&member->deed)->kind == PL_KIND_SHUTDOWN ||
                     (is_needy && op->detail != PL_SHAPE_FROM_ROOT && op->detail < PL_SHAPE_PREFIX);
    want->circle = circle_of_absent(inquiry, member, needs_all ? PL_NEEDS_ALL : PL_NEEDS_ANY);
    const struct pl_circle *circle = &inquiry->standing->circles.at[want->circle];
    want->other = circle->odd;
    inquiry->moving += (double)op->bytes + (double)op->extra;
    if (!circle->members.count)
        return MET;
    return needs_all && !circle->odd.thread ? BLOCKS : MAY_BLOCK;
}

static bool is_same_lock(const struct pl_op *a, const struct pl_op *b)
{
    return a->peer == b->peer && a->tag == b->tag && a->extra == b->extra;
}

/* A library may put off taking a lock until it is needed. Whoever is in such a call is still
 * asking for it. */
static bool is_asking(const struct pl_account *account, const struct pl_hold *hold, uint64_t group)
{
    bool asks = false;
    bool flushes = false;
    PL_EACH (open, account->open) {
        struct pl_op held = pl_as_held(open->deed.op);
        asks |=
            open->group == group && held.code == PL_OP_ACQUIRE && is_same_lock(&held, &hold->op);
        flushes |= held.code == PL_OP_FLUSH;
    }
    return asks && flushes;
}

static void add_holders(const struct inquiry *inquiry, const struct pl_open_deed *acquire,
                        uint32_t circle)
{
    struct pl_standing *standing = inquiry->standing;
    const struct pl_op *op = &acquire->deed.op;
    bool are_all_in_calls = true;
    for (uint32_t rank = 0; rank < inquiry->accounts->of_ranks.count; rank++) {
        const struct pl_account *account = pl_account_of(inquiry->accounts, (int32_t)rank);
        const struct pl_group *group =
            pl_group_at(inquiry->accounts, (int32_t)rank, acquire->group);
        bool is_in_call = !group;
        for (size_t i = 0; group && i < account->process->threads.count; i++) {
            const struct pl_run_thread *thread = &account->process->threads.at[i];
            is_in_call |= pl_is_between_ranks(&standing->stands[thread->index]);
            PL_EACH (hold, thread->state->fold.ledger.holds) {
                if (hold->op.group != group->facts.number || !is_same_lock(&hold->op, op) ||
                    hold->op.detail & op->detail & PL_SHARED ||
                    is_asking(account, hold, acquire->group))
                    continue;
                standing->circles.at[circle].odd = (struct pl_deed){thread, hold->site, hold->op};
                pl_add_rank(standing, circle, rank);
            }
        }
        bool may_be_target = op->peer == (int32_t)rank || (op->peer == PL_NO_PEER && op->tag);
        are_all_in_calls &= is_in_call || !may_be_target;
    }
    /* The lock's own rank may have to be in a call to hand it out. */
    if (!are_all_in_calls || !standing->circles.at[circle].members.count)
        pl_add_wait(&standing->graph, standing->circles.at[circle].node, standing->free_node);
}

static enum verdict judge_lock(struct inquiry *inquiry, const struct pl_open_deed *acquire,
                               struct pl_want *want)
{
    const struct pl_op *op = &acquire->deed.op;
    uint64_t name = pl_hash(pl_hash(op->extra, pl_pair((uint32_t)op->peer, (uint32_t)op->tag)),
                            pl_pair(HOLDERS, op->detail & PL_SHARED));
    bool is_new;
    want->circle = pl_find_circle(inquiry->standing, name, acquire->group, PL_NEEDS_ANY, &is_new);
    if (is_new)
        add_holders(inquiry, acquire, want->circle);
    want->other = inquiry->standing->circles.at[want->circle].odd;
    return want->other.thread ? MAY_BLOCK : MET;
}

static enum verdict judge(struct inquiry *inquiry, const struct pl_open_deed *open,
                          struct pl_want *want)
{
    const struct pl_op *op = &open->deed.op;
    if (!open->group || op->peer == PL_OUTSIDE)
        return UNKNOWN;
    switch (op->code) {
    case PL_OP_AWAIT:
        if (op->flags & PL_EPOCH)
            return judge_receive(inquiry, open, want);
        want->circle = circle_of_peers(inquiry, open->group);
        return MAY_BLOCK;
    case PL_OP_RECEIVE:
    case PL_OP_PROBE:
        return judge_receive(inquiry, open, want);
    case PL_OP_SEND:
        return judge_send(inquiry, open, want);
    case PL_OP_COLLECTIVE:
        return judge_collective(inquiry, open, want);
    case PL_OP_ACQUIRE:
        return judge_lock(inquiry, open, want);
    case PL_OP_SIGNAL:
    case PL_OP_RELEASE:
    case PL_OP_FLUSH:
        return MET;
    default:
        return UNKNOWN;
    }
}

/* Without a list of them, as for a poll, it is any request of the thread. */
static bool is_awaited(const struct pl_stand *stand, const struct pl_open_deed *open)
{
    const struct pl_thread_mark *mark = &stand->thread->ending.mark;
    if (!open->number)
        return open->deed.thread == stand->thread;
    if (!mark->awaited_since)
        return open->deed.thread == stand->thread && !pl_open_op(stand->thread, 0) &&
               stand->thread->state->decoder.sites.at[stand->site].kind == PL_KIND_COMPLETION;
    uint64_t name =
        (uint64_t)open->deed.thread->state->stream << PL_AWAITED_STREAM_SHIFT | open->number;
    for (size_t i = 0; i < mark->awaited_count; i++)
        if (mark->awaited[i] == name)
            return true;
    return false;
}

static uint32_t join_wants(struct pl_standing *standing, const struct pl_stand *stand,
                           enum pl_need need)
{
    uint32_t node = pl_add_wait_node(&standing->graph, need);
    PL_EACH (want, stand->wants)
        pl_add_wait(&standing->graph, node, standing->circles.at[want->circle].node);
    return node;
}

uint32_t pl_find_rank_waits(struct pl_standing *standing, struct pl_stand *stand)
{
    const struct pl_run_thread *thread = stand->thread;
    const struct pl_thread_mark *mark = &thread->ending.mark;
    struct inquiry inquiry = {standing, &standing->accounts, .rank = (int32_t)thread->process->rank,
                              .moving = (double)thread->state->fold.now.unflushed};
    if (thread->process->number || !(inquiry.own = pl_account_of(inquiry.accounts, inquiry.rank)))
        return PL_NONE;
    bool takes_any = thread->state->decoder.sites.at[stand->site].traits & PL_CHOOSES;
    size_t verdicts[UNKNOWN + 1] = {[UNKNOWN] = mark->awaited_since && mark->awaits_others};
    size_t requests = 0;
    PL_EACH (open, inquiry.own->open) {
        if (!is_awaited(stand, open))
            continue;
        struct pl_want want = {open->deed, .group = open->group, .circle = PL_NONE};
        enum verdict verdict = judge(&inquiry, open, &want);
        requests += open->number != 0;
        if (!takes_any && verdict == BLOCKS && !verdicts[BLOCKS])
            stand->wants.count = 0;
        verdicts[verdict]++;
        if (verdict != MET && want.circle != PL_NONE &&
            (takes_any || verdict == BLOCKS || !verdicts[BLOCKS]))
            PL_PUSH(stand->wants, want);
    }
    if (stand->posture == PL_POLLING || (requests && !mark->awaited_since) || !stand->wants.count)
        return PL_NONE;
    verdicts[UNKNOWN] += requests < mark->awaited_count;
    if (!takes_any && verdicts[BLOCKS])
        return join_wants(standing, stand, PL_NEEDS_ALL);
    bool is_explained = verdicts[UNKNOWN] || (takes_any && verdicts[MET]) || inquiry.is_fresh ||
                        stand->seconds * SLOWEST_NETWORK < inquiry.moving;
    return is_explained ? PL_NONE : join_wants(standing, stand, PL_NEEDS_ANY);
}
