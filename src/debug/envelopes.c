#include "debug/envelopes.h"

enum sort {
    MESSAGES,
    SIGNALS,
    RECEIVES,
    RECEIVES_OF_THREAD, /* plus the thread's index */
};

/* A label is a peer or tag as written, which may be PL_ANY; or one of these. */
static const uint64_t EVERY = UINT64_C(1) << 32;
static const uint64_t IN_CLASS = UINT64_C(2) << 32;
static const uint64_t SOMEWHERE_IN_CLASS = UINT64_C(3) << 32; /* the tags of several are blurred */

static uint64_t exactly(int32_t peer_or_tag)
{
    return (uint32_t)peer_or_tag;
}

/* The piles of one rank, group and sort. */
static uint64_t shelf_of(int32_t rank, uint64_t group, uint32_t sort)
{
    return pl_hash(group, pl_pair((uint32_t)rank, sort));
}

static struct pl_pile pile_at(const struct pl_envelopes *envelopes, uint64_t shelf, uint64_t peer,
                              uint64_t tag)
{
    uint32_t index = pl_map_get(&envelopes->pile_index, pl_hash(shelf, peer), tag);
    return index == PL_NONE ? (struct pl_pile){0} : envelopes->piles.at[index];
}

static void add_to_pile(struct pl_envelopes *envelopes, uint64_t shelf, uint64_t peer, uint64_t tag,
                        struct pl_pile more)
{
    struct pl_pile *pile =
        PL_FIND_OR_ADD(envelopes->piles, envelopes->pile_index, pl_hash(shelf, peer), tag);
    pile->count += more.count;
    pile->is_fresh |= more.is_fresh;
}

static void file_under(struct pl_envelopes *envelopes, uint64_t shelf, int32_t peer,
                       const uint64_t tags[static 2], struct pl_pile more)
{
    const uint64_t peers[] = {exactly(peer), EVERY};
    for (size_t i = 0; i < PL_COUNT(peers); i++) {
        add_to_pile(envelopes, shelf, peers[i], tags[0], more);
        add_to_pile(envelopes, shelf, peers[i], tags[1], more);
        add_to_pile(envelopes, shelf, peers[i], EVERY, more);
    }
}

static void file_offer(struct pl_envelopes *envelopes, int32_t receiver,
                       const struct pl_offer *offer, bool is_fresh)
{
    const struct pl_op *op = &offer->latest.op;
    const uint64_t tags[] = {offer->count == 1 ? exactly(op->tag)
                                               : SOMEWHERE_IN_CLASS | offer->tag_class,
                             IN_CLASS | offer->tag_class};
    file_under(envelopes,
               shelf_of(receiver, offer->group, op->code == PL_OP_SIGNAL ? SIGNALS : MESSAGES),
               pl_rank_of(&offer->latest), tags, (struct pl_pile){offer->count, is_fresh});
}

/* Fills `out` with the labels of the receives that overlap with this peer or tag. */
static size_t list_overlapping(int32_t peer_or_tag, uint64_t out[static 2])
{
    out[0] = peer_or_tag == PL_ANY ? EVERY : exactly(peer_or_tag);
    out[1] = exactly(PL_ANY);
    return peer_or_tag == PL_ANY ? 1 : 2;
}

/* Files a receive behind those before it, and returns how many of them are in its way. */
static struct pl_queue queue_up(struct pl_envelopes *envelopes, int32_t rank,
                                const struct pl_open_deed *open)
{
    const struct pl_op *op = &open->deed.op;
    uint64_t shelf = shelf_of(rank, open->group, RECEIVES);
    uint64_t own = shelf_of(rank, open->group, RECEIVES_OF_THREAD + open->deed.thread->index);
    uint64_t peers[2];
    uint64_t tags[2];
    uint64_t overlapping = 0;
    for (size_t i = list_overlapping(op->peer, peers); i--;)
        for (size_t k = list_overlapping(op->tag, tags); k--;)
            overlapping += pile_at(envelopes, shelf, peers[i], tags[k]).count;
    uint64_t twins = pile_at(envelopes, own, exactly(op->peer), exactly(op->tag)).count;
    if (op->code == PL_OP_RECEIVE) {
        tags[0] = exactly(op->tag);
        tags[1] = IN_CLASS | (op->tag == PL_ANY ? PL_TAG_CLASSES : pl_tag_class(op->tag));
        file_under(envelopes, shelf, op->peer, tags, (struct pl_pile){1});
        add_to_pile(envelopes, own, exactly(op->peer), exactly(op->tag), (struct pl_pile){1});
    }
    return (struct pl_queue){twins, overlapping - twins};
}

static void file_stray(struct pl_envelopes *envelopes, int32_t receiver,
                       const struct pl_offer *offer)
{
    const int32_t tags[] = {offer->latest.op.tag, PL_ANY};
    for (size_t i = 0; i < PL_COUNT(tags); i++) {
        struct pl_stray *stray =
            PL_FIND_OR_ADD(envelopes->strays, envelopes->stray_index, offer->group,
                           pl_pair((uint32_t)pl_rank_of(&offer->latest), (uint32_t)tags[i]));
        if (!stray->offer)
            *stray = (struct pl_stray){offer, receiver};
    }
}

void pl_envelopes_init(struct pl_envelopes *envelopes, const struct pl_accounts *accounts,
                       const bool *has_just_moved)
{
    *envelopes = (struct pl_envelopes){0};
    PL_EACH (account, accounts->of_ranks) {
        int32_t rank = (int32_t)(account - accounts->of_ranks.at);
        PL_PUSH(envelopes->first_queues, (uint32_t)envelopes->queues.count);
        PL_EACH (open, account->open)
            PL_PUSH(envelopes->queues, queue_up(envelopes, rank, open));
        PL_EACH (offer, account->offers) {
            file_offer(envelopes, rank, offer, has_just_moved[pl_rank_of(&offer->latest)]);
            if (pl_count_spare(envelopes, rank, offer))
                file_stray(envelopes, rank, offer);
        }
    }
}

void pl_envelopes_deinit(struct pl_envelopes *envelopes)
{
    PL_RELEASE(envelopes->piles);
    PL_RELEASE(envelopes->queues);
    PL_RELEASE(envelopes->first_queues);
    PL_RELEASE(envelopes->strays);
    pl_map_deinit(&envelopes->pile_index);
    pl_map_deinit(&envelopes->stray_index);
}

struct pl_prospects pl_prospects_of(const struct pl_envelopes *envelopes,
                                    const struct pl_account *account,
                                    const struct pl_open_deed *taker)
{
    const struct pl_op *op = &taker->deed.op;
    int32_t rank = pl_rank_of(&taker->deed);
    uint64_t shelf = shelf_of(rank, taker->group, op->code == PL_OP_AWAIT ? SIGNALS : MESSAGES);
    uint64_t peer = op->peer == PL_ANY ? EVERY : exactly(op->peer);
    struct pl_pile sure =
        pile_at(envelopes, shelf, peer, op->tag == PL_ANY ? EVERY : exactly(op->tag));
    struct pl_pile blurred = {0};
    if (op->tag != PL_ANY)
        blurred = pile_at(envelopes, shelf, peer, SOMEWHERE_IN_CLASS | pl_tag_class(op->tag));
    struct pl_queue queue =
        envelopes->queues.at[envelopes->first_queues.at[rank] + (size_t)(taker - account->open.at)];
    return (struct pl_prospects){pl_excess(sure.count + blurred.count, queue.twins), queue.rivals,
                                 sure.is_fresh || blurred.is_fresh};
}

struct pl_takers pl_takers_of(const struct pl_envelopes *envelopes, int32_t receiver,
                              const struct pl_offer *offer)
{
    uint64_t shelf = shelf_of(receiver, offer->group, RECEIVES);
    const uint64_t peers[] = {exactly(pl_rank_of(&offer->latest)), exactly(PL_ANY)};
    const uint64_t tags[] = {offer->count == 1 ? exactly(offer->latest.op.tag)
                                               : IN_CLASS | offer->tag_class,
                             exactly(PL_ANY)};
    struct pl_takers takers = {0};
    for (size_t i = 0; i < PL_COUNT(peers); i++) {
        for (size_t k = 0; k < PL_COUNT(tags); k++) {
            uint64_t count = pile_at(envelopes, shelf, peers[i], tags[k]).count;
            takers.count += count;
            takers.any_peer |= count && i;
            takers.any_tag |= count && k;
        }
    }
    return takers;
}

uint64_t pl_count_spare(const struct pl_envelopes *envelopes, int32_t receiver,
                        const struct pl_offer *offer)
{
    return offer->latest.op.code == PL_OP_SEND
               ? pl_excess(offer->count, pl_takers_of(envelopes, receiver, offer).count)
               : 0;
}

uint64_t pl_count_messages(const struct pl_envelopes *envelopes, int32_t receiver, uint64_t group,
                           int32_t sender, int32_t tag)
{
    return pile_at(envelopes, shelf_of(receiver, group, MESSAGES),
                   sender == PL_ANY ? EVERY : exactly(sender),
                   tag == PL_ANY ? EVERY : IN_CLASS | pl_tag_class(tag))
        .count;
}

const struct pl_stray *pl_find_stray(const struct pl_envelopes *envelopes, uint64_t group,
                                     const struct pl_op *receive)
{
    uint32_t index = pl_map_get(&envelopes->stray_index, group,
                                pl_pair((uint32_t)receive->peer, (uint32_t)receive->tag));
    return index == PL_NONE ? NULL : &envelopes->strays.at[index];
}
