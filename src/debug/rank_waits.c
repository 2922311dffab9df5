/* For whom a thread waits in a call between ranks.
 *
 * Each operation of the call is met, and at most still moving its data; or it surely blocks the
 * call; or it may, as a send that a library is free to buffer. Those that may are blamed only when
 * nothing else explains the wait, and then it is known only that one of them blocks. */
#include "debug/standing.h"

/* In bytes a second. Data that is met may take as long as this says. */
static const double SLOWEST_NETWORK = 1e7;

/* Of one collective. Each takes a pass over the members, and every rank may have its own. */
enum {
    MOST_VARIANTS = 16
};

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
    return pl_account_of(&standing->accounts, rank) && standing->has_just_moved[rank];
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

static enum verdict judge_receive(struct inquiry *inquiry, const struct pl_open_deed *receive,
                                  struct pl_want *want)
{
    const struct pl_op *op = &receive->deed.op;
    struct pl_prospects prospects =
        pl_prospects_of(&inquiry->standing->envelopes, inquiry->own, receive);
    uint64_t offered = prospects.offered;
    inquiry->is_fresh |= prospects.is_fresh;
    inquiry->moving += offered ? (double)op->bytes : 0;
    if (offered > prospects.rivals)
        return MET;
    want->circle = op->peer == PL_ANY ? circle_of_peers(inquiry, receive->group)
                                      : circle_of_rank(inquiry->standing, op->peer);
    if (op->peer != PL_ANY && !pl_remembers_group(inquiry->accounts, op->peer, receive->group))
        return UNKNOWN;
    return offered || (op->code == PL_OP_AWAIT && op->detail & PL_PEEKS) ? MAY_BLOCK : BLOCKS;
}

static bool is_of_same_channel(const struct pl_offer *offer, const struct pl_open_deed *send)
{
    return offer->group == send->group && offer->latest.op.code == PL_OP_SEND &&
           offer->tag_class == pl_tag_class(send->deed.op.tag);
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
    const struct pl_envelopes *envelopes = &inquiry->standing->envelopes;
    struct pl_takers posted = pl_takers_of(envelopes, op->peer, &own);
    uint64_t takers = posted.count;
    /* Of the messages that those receives might get, with this one. */
    uint64_t claims = pl_count_messages(envelopes, op->peer, send->group,
                                        posted.any_peer ? PL_ANY : inquiry->rank,
                                        posted.any_tag ? PL_ANY : op->tag);
    bool is_outstanding = !send->number && !send->is_taken;
    for (uint32_t i = pl_map_get(&inquiry->accounts->first_offers, (uint32_t)op->peer,
                                 (uint32_t)inquiry->rank);
         i != PL_NONE; i = target->offers.at[i].next) {
        const struct pl_offer *offer = &target->offers.at[i];
        if (offer->is_blocking || !is_of_same_channel(offer, send))
            continue;
        bool is_same_tag = offer->count == 1 && offer->latest.op.tag == op->tag;
        is_outstanding |= is_same_tag || offer->count > 1;
        takers = pl_excess(takers, !send->number && is_same_tag);
        claims -= !send->number && is_same_tag;
    }
    if (takers || !is_outstanding || op->flags & PL_BUFFERED) {
        inquiry->moving += is_outstanding ? (double)op->bytes : 0;
        inquiry->is_fresh |= has_just_moved(inquiry->standing, op->peer);
        return is_outstanding && takers < claims && !(op->flags & PL_BUFFERED) ? MAY_BLOCK : MET;
    }
    /* A later message of the channel may be the one that is left. */
    inquiry->is_fresh |= send->number && has_just_moved(inquiry->standing, op->peer);
    return op->flags & PL_SYNCHRONOUS && !send->number ? BLOCKS : MAY_BLOCK;
}

static bool disagree(const struct pl_deed *a, const struct pl_deed *b)
{
    enum pl_discord discord = pl_compare_members(a, b);
    return discord && discord != PL_OTHER_REDUCTION;
}

/* Once a collective has too many variants: one that disagrees with this further one. Else NULL. */
static const struct pl_deed *find_foe_in_crowd(struct pl_standing *standing,
                                               const struct pl_open_deed *member)
{
    pl_deeds *variants =
        PL_FIND_OR_ADD(standing->variants, standing->variant_index, member->group, member->turn);
    const struct pl_deed *foe = NULL;
    PL_EACH (variant, *variants) {
        if (pl_hash_member(variant) == pl_hash_member(&member->deed))
            return NULL;
        foe = !foe && disagree(&member->deed, variant) ? variant : foe;
    }
    if (variants->count == MOST_VARIANTS)
        return foe;
    PL_PUSH(*variants, member->deed);
    return NULL;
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
        bool disagrees = theirs.thread && disagree(&member->deed, &theirs);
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
    inquiry->moving += (double)op->bytes + (double)op->extra;
    const struct pl_deed *foe = find_foe_in_crowd(inquiry->standing, member);
    if (foe) {
        want->circle = circle_of_peers(inquiry, member->group);
        want->other = *foe;
        return MAY_BLOCK;
    }
    bool needs_all = pl_facts_of(&member->deed)->kind == PL_KIND_SHUTDOWN ||
                     (is_needy && op->detail != PL_SHAPE_FROM_ROOT && op->detail < PL_SHAPE_PREFIX);
    want->circle = circle_of_absent(inquiry, member, needs_all ? PL_NEEDS_ALL : PL_NEEDS_ANY);
    const struct pl_circle *circle = &inquiry->standing->circles.at[want->circle];
    want->other = circle->odd;
    if (!circle->members.count)
        return MET;
    return needs_all && !circle->odd.thread ? BLOCKS : MAY_BLOCK;
}

/* A library may put off taking a lock until it is needed. Whoever is in such a call is still
 * asking for it. */
static bool is_asking(const struct pl_account *account, const struct pl_op *lock, uint64_t group)
{
    bool asks = false;
    bool flushes = false;
    PL_EACH (open, account->open) {
        struct pl_op held = pl_as_held(open->deed.op);
        asks |= open->group == group && held.code == PL_OP_ACQUIRE &&
                pl_name_lock(&held) == pl_name_lock(lock);
        flushes |= held.code == PL_OP_FLUSH;
    }
    return asks && flushes;
}

/* The lock's own rank may have to be in a call to hand it out. */
static bool may_withhold_lock(const struct inquiry *inquiry, int32_t rank, uint64_t group)
{
    if (!pl_group_at(inquiry->accounts, rank, group))
        return false;
    PL_EACH (thread, pl_account_of(inquiry->accounts, rank)->process->threads)
        if (pl_is_between_ranks(&inquiry->standing->stands[thread->index]))
            return false;
    return true;
}

static void add_holders(const struct inquiry *inquiry, const struct pl_open_deed *acquire,
                        uint32_t circle)
{
    struct pl_standing *standing = inquiry->standing;
    const struct pl_op *op = &acquire->deed.op;
    PL_EACH (hold, *pl_holds_of(inquiry->accounts, acquire->group, op)) {
        const struct pl_account *account = pl_account_of(inquiry->accounts, pl_rank_of(hold));
        if (hold->op.detail & op->detail & PL_SHARED ||
            is_asking(account, &hold->op, acquire->group))
            continue;
        standing->circles.at[circle].odd = *hold;
        pl_add_rank(standing, circle, (uint32_t)pl_rank_of(hold));
    }
    bool is_withheld = may_withhold_lock(inquiry, op->peer, acquire->group);
    bool is_of_all = op->peer == PL_NO_PEER && op->tag;
    for (size_t rank = 0; is_of_all && rank < inquiry->accounts->of_ranks.count; rank++)
        is_withheld |= may_withhold_lock(inquiry, (int32_t)rank, acquire->group);
    if (is_withheld || !standing->circles.at[circle].members.count)
        pl_add_wait(&standing->graph, standing->circles.at[circle].node, standing->free_node);
}

static enum verdict judge_lock(struct inquiry *inquiry, const struct pl_open_deed *acquire,
                               struct pl_want *want)
{
    const struct pl_op *op = &acquire->deed.op;
    uint64_t name = pl_hash(pl_name_lock(op), pl_pair(HOLDERS, op->detail & PL_SHARED));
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
