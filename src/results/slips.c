#include "results/slips.h"

enum {
    MOST_WANTS = 3
};

void pl_say_wants(pl_buffer *out, const struct pl_paths *paths, const struct pl_standing *standing,
                  const struct pl_stand *stand)
{
    bool takes_any = stand->wants.count &&
                     stand->thread->state->decoder.sites.at[stand->site].traits & PL_CHOOSES;
    for (size_t i = 0; i < PL_MIN(stand->wants.count, MOST_WANTS); i++) {
        const struct pl_want *want = &stand->wants.at[i];
        pl_buffer_printf(out, !i ? "waits for " : takes_any ? ", or for " : ", and for ");
        pl_say_want(out, paths, want, &standing->circles.at[want->circle]);
        if (want->deed.site != stand->site || want->deed.thread != stand->thread) {
            pl_buffer_printf(out, ", posted in ");
            pl_say_call(out, paths, &want->deed);
        }
    }
    if (stand->wants.count > MOST_WANTS)
        pl_buffer_printf(out, ", and %zu more", stand->wants.count - MOST_WANTS);
}

enum difference {
    OTHER_TAG = 1,
    OTHER_GROUP = 2,
    OTHER_SOURCE = 4
};

static unsigned compare(const struct pl_want *want, const struct pl_offer *offer)
{
    const struct pl_op *op = &want->deed.op;
    return (op->tag != PL_ANY && op->tag != offer->latest.op.tag ? OTHER_TAG : 0) |
           (offer->group != want->group ? OTHER_GROUP : 0) |
           (op->peer != PL_ANY && op->peer != pl_rank_of(&offer->latest) ? OTHER_SOURCE : 0);
}

static const struct pl_offer *find_offer(const struct pl_standing *standing,
                                         const struct pl_want *want, unsigned difference)
{
    int32_t rank = pl_rank_of(&want->deed);
    PL_EACH (offer, pl_account_of(&standing->accounts, rank)->offers)
        if (compare(want, offer) == difference && pl_count_spare(&standing->envelopes, rank, offer))
            return offer;
    return NULL;
}

static bool say_near_miss(pl_buffer *out, const struct pl_paths *paths,
                          const struct pl_standing *standing, const struct pl_want *want)
{
    const struct pl_stray *stray = pl_find_stray(&standing->envelopes, want->group, &want->deed.op);
    const struct pl_offer *offer = NULL;
    if ((offer = find_offer(standing, want, OTHER_TAG)))
        pl_buffer_printf(out, "; the tag differs: rank %d sends tag %d in ",
                         pl_rank_of(&offer->latest), offer->latest.op.tag);
    else if ((offer = find_offer(standing, want, OTHER_GROUP)))
        pl_buffer_printf(out, "; the communicator differs: rank %d sends on another in ",
                         pl_rank_of(&offer->latest));
    else if ((offer = find_offer(standing, want, OTHER_SOURCE)))
        pl_buffer_printf(out, "; the source differs: rank %d sends such a message in ",
                         pl_rank_of(&offer->latest));
    else if (stray && stray->receiver != pl_rank_of(&want->deed) && (offer = stray->offer))
        pl_buffer_printf(
            out, "; the destination may be wrong: rank %d sends such a message to rank %d in ",
            pl_rank_of(&offer->latest), stray->receiver);
    if (offer)
        pl_say_call(out, paths, &offer->latest);
    return offer;
}

/* Of the thread that speaks for the rank, or NULL. */
static const struct pl_stand *stand_of_rank(const struct pl_standing *standing, int32_t rank)
{
    const struct pl_account *account = pl_account_of(&standing->accounts, rank);
    const struct pl_stand *found = NULL;
    for (size_t i = 0; account && i < account->process->threads.count; i++) {
        const struct pl_stand *stand = &standing->stands[account->process->threads.at[i].index];
        found = !found || pl_is_between_ranks(stand) ? stand : found;
    }
    return found;
}

static void say_partner(pl_buffer *out, const struct pl_paths *paths,
                        const struct pl_standing *standing, const struct pl_want *want)
{
    const struct pl_op *op = &want->deed.op;
    const struct pl_stand *partner = stand_of_rank(standing, op->peer);
    const char *lacking = op->code == PL_OP_SEND ? "receive" : "send";
    if (!partner)
        return;
    if (partner->posture != PL_IN_CALL ||
        partner->thread->state->decoder.sites.at[partner->site].kind == PL_KIND_SHUTDOWN) {
        if (partner->posture == PL_ENDED || partner->posture == PL_IN_CALL)
            pl_buffer_printf(out, "; rank %d has finished without such a %s", op->peer, lacking);
        return;
    }
    pl_buffer_printf(out, "; rank %d's %s comes later, if at all: after its ", op->peer, lacking);
    pl_say_call(out, paths, &(struct pl_deed){partner->thread, partner->site});
}

/* Two collectives on one line look like the same one, unless their groups are told apart. */
static void say_absentee(pl_buffer *out, const struct pl_paths *paths,
                         const struct pl_standing *standing, const struct pl_want *want)
{
    const pl_ranges *absent = &standing->circles.at[want->circle].members;
    int32_t rank = absent->count ? (int32_t)absent->at[0].first : PL_NO_PEER;
    const struct pl_stand *other = stand_of_rank(standing, rank);
    if (!other || !pl_is_between_ranks(other))
        return;
    pl_buffer_printf(out, "; rank %d is in ", rank);
    pl_say_call(out, paths, &(struct pl_deed){other->thread, other->site});
    PL_EACH (open, pl_account_of(&standing->accounts, rank)->open)
        if (!open->number && open->deed.thread == other->thread &&
            open->deed.op.code == PL_OP_COLLECTIVE && open->group != want->group &&
            pl_facts_of(&open->deed)->kind != PL_KIND_SHUTDOWN)
            pl_buffer_printf(out, ", on another communicator or window");
}

void pl_say_slip(pl_buffer *out, const struct pl_paths *paths, const struct pl_standing *standing,
                 const struct pl_stand *stand)
{
    const struct pl_want *want = stand->wants.at;
    unsigned code = stand->wants.count ? want->deed.op.code : 0;
    if (code == PL_OP_COLLECTIVE && want->other.thread) {
        enum pl_discord discord = pl_compare_members(&want->deed, &want->other);
        pl_buffer_printf(out, "; rank %d ", pl_rank_of(&want->other));
        pl_say_terms(out, paths, &want->other, discord);
        pl_buffer_printf(out,
                         discord == PL_OTHER_COLLECTIVE ? " in its place" : ", and this call ");
        if (discord != PL_OTHER_COLLECTIVE)
            pl_say_terms(out, paths, &want->deed, discord);
    } else if (code == PL_OP_COLLECTIVE) {
        say_absentee(out, paths, standing, want);
    } else if (code == PL_OP_SEND || ((code == PL_OP_RECEIVE || code == PL_OP_PROBE) &&
                                      !say_near_miss(out, paths, standing, want))) {
        say_partner(out, paths, standing, want);
    }
}
