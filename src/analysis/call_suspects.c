/* Suspects among the calls between ranks. */
#include <math.h>

#include "analysis/call_spots.h"
#include "base/memory.h"

enum {
    SMALL_MESSAGE = 1024,
    SMALL_FETCH = 128, /* above this, fetching at once is more likely to be the fix than merging */
    LARGE_MESSAGE = 1 << 14,
};

static bool is_point_to_point(const struct pl_call_spot *spot)
{
    return spot->kind >= PL_KIND_SEND && spot->kind <= PL_KIND_COMPLETION;
}

static bool is_one_sided(const struct pl_call_spot *spot)
{
    return spot->kind >= PL_KIND_PUT && spot->kind <= PL_KIND_ATOMIC;
}

/* What goes with transfers, and moves nothing itself. */
static bool is_attendant(const struct pl_call_spot *call, const struct pl_call_spot *transfer)
{
    return call->messages == 0 && !call->is_local &&
           (is_point_to_point(call) || (call->kind == PL_KIND_LOCK && is_one_sided(transfer)));
}

static bool is_large(const struct pl_call_spot *spot)
{
    return is_point_to_point(spot) && spot->bytes > LARGE_MESSAGE * spot->messages &&
           spot->messages > 0;
}

static bool is_chatty(const struct pl_call_spot *spot)
{
    return (is_point_to_point(spot) || is_one_sided(spot)) && spot->messages >= PL_MANY_CALLS &&
           spot->bytes <=
               (spot->kind == PL_KIND_GET ? SMALL_FETCH : SMALL_MESSAGE) * spot->messages;
}

/* Both ends count, and the calls that complete them. The busiest sender is named. */
static void suspect_small_messages(struct pl_calls *calls)
{
    const struct pl_call_spot *busiest = NULL;
    double transfer = 0;
    PL_EACH (spot, calls->spots) {
        transfer += is_chatty(spot) ? spot->transfer : 0;
        if (is_chatty(spot) && spot->sent > (busiest ? busiest->sent : 0))
            busiest = spot;
    }
    if (!busiest)
        return;
    PL_EACH (spot, calls->spots)
        if (is_one_sided(busiest) && is_attendant(spot, busiest) &&
            pl_in_same_function(calls, spot, busiest))
            transfer += spot->transfer;
    if (transfer < calls->inquiry->least_gain / 4)
        return;
    struct pl_finding *suspect =
        pl_add_suspect(calls->inquiry, PL_WHY_SMALL_MESSAGES, PL_FIX_SCALE);
    PL_EACH (spot, calls->spots)
        if (is_chatty(spot) || (is_attendant(spot, busiest) && spot->calls >= PL_MANY_CALLS &&
                                pl_in_same_function(calls, spot, busiest)))
            pl_select_spot(&suspect->selection, spot);
    pl_describe_calls(calls, busiest, suspect);
}

static double score_collective(const struct pl_calls *calls, const struct pl_call_spot *spot)
{
    /* On shared cores, a few small collectives take as long as the scheduler likes. */
    bool is_scheduler = calls->inquiry->shares_cores && spot->bytes < LARGE_MESSAGE * spot->calls &&
                        spot->calls < PL_MANY_CALLS * calls->inquiry->seats;
    bool is_collective =
        !spot->is_local && (spot->kind == PL_KIND_COLLECTIVE || spot->kind == PL_KIND_BARRIER);
    return is_collective && !is_scheduler && calls->makeup->workers.ranks > 1 ? spot->transfer : 0;
}

static bool is_held_by_transfers(const struct pl_call_spot *spot)
{
    return is_large(spot) && spot->behind_work < spot->transfer + spot->behind_calls;
}

static double score_large_send(const struct pl_calls *calls, const struct pl_call_spot *spot)
{
    (void)calls;
    return is_held_by_transfers(spot) && spot->sent == spot->messages
               ? spot->transfer + spot->waited
               : 0;
}

/* A worker's idleness has no caller, and is no wait that the program could move. */
static bool awaits_one_partner(const struct pl_calls *calls, const struct pl_call_spot *spot)
{
    bool is_signal = spot->kind == PL_KIND_WAIT || spot->kind == PL_KIND_SIGNAL;
    return is_point_to_point(spot) || is_one_sided(spot) ||
           (is_signal && pl_caller_name(calls, spot->path));
}

static double score_late_partner(const struct pl_calls *calls, const struct pl_call_spot *spot)
{
    return awaits_one_partner(calls, spot) && spot->behind_work > spot->behind_calls &&
                   !is_held_by_transfers(spot)
               ? spot->waited
               : 0;
}

/* The code to change is the work that the partner does first. A call that opens an epoch and the
 * one that closes it wait for the same. */
static void suspect_late_partner(struct pl_calls *calls, const struct pl_call_spot *spot)
{
    struct pl_finding *suspect = pl_add_suspect(calls->inquiry, PL_WHY_LATE_PARTNER, PL_FIX_SCALE);
    PL_EACH (other, calls->spots)
        if (other == spot || (spot->kind == PL_KIND_WAIT && other->kind == PL_KIND_SIGNAL &&
                              !other->is_local && pl_in_same_function(calls, spot, other)))
            pl_select_spot(&suspect->detached, other);
    pl_blame_partners(calls, spot, suspect);
}

/* Whether each transfer is over before the next: it blocks, or has a completion of its own. */
static bool fetches_one_by_one(const struct pl_calls *calls, const struct pl_call_spot *spot)
{
    double completions = 0;
    PL_EACH (other, calls->spots)
        if (spot->is_deferred && is_attendant(other, spot) &&
            pl_in_same_function(calls, other, spot))
            completions = fmax(completions, other->calls);
    return !spot->is_deferred || completions >= 0.75 * spot->calls;
}

static double score_gets(const struct pl_calls *calls, const struct pl_call_spot *spot)
{
    if (spot->kind != PL_KIND_GET || is_chatty(spot) || !fetches_one_by_one(calls, spot))
        return 0;
    double time = spot->transfer + spot->waited;
    PL_EACH (other, calls->spots)
        if (spot->is_deferred && is_attendant(other, spot) &&
            pl_in_same_function(calls, other, spot))
            time += other->transfer + other->waited;
    return time;
}

static bool is_in_batch(const struct pl_calls *calls, const struct pl_call_spot *spot,
                        const struct pl_call_spot *longest)
{
    return (spot->kind == PL_KIND_GET || (longest->is_deferred && is_attendant(spot, longest))) &&
           pl_in_same_function(calls, spot, longest);
}

/* A batch is the gets between two other calls. With all of it under way at once, it takes at best
 * as long as one of them, and none waits for its target. */
static void suspect_serialised_gets(struct pl_calls *calls, const struct pl_call_spot *longest)
{
    const struct pl_makeup *makeup = calls->makeup;
    struct pl_selection selection PL_CLEANUP(pl_selection_deinit) = {0};
    PL_EACH (spot, calls->spots)
        if (is_in_batch(calls, spot, longest))
            pl_select_spot(&selection, spot);
    double batches = 0;
    double gets = 0;
    PL_EACH (index, selection.calls) {
        const struct pl_piece *piece = &makeup->pieces.at[*index];
        const struct pl_run_thread *thread = makeup->graph->run->threads.at[piece->lane];
        uint32_t before = piece->stretch->before;
        if (before == PL_NONE ||
            !is_in_batch(calls, pl_spot_at(calls, pl_site_path(makeup->paths, thread, before)),
                         longest))
            batches += (double)piece->stretch->visits;
        gets += pl_call_kind(makeup, piece) == PL_KIND_GET ? (double)piece->stretch->visits : 0;
    }
    if (gets < 1.5 * batches || gets < 2)
        return;
    struct pl_finding *suspect =
        pl_add_suspect(calls->inquiry, PL_WHY_SERIALISED_TRANSFERS, PL_FIX_SCALE);
    suspect->factor = fmax(batches, 1) / gets;
    PL_EACH (spot, calls->spots) {
        if (is_in_batch(calls, spot, longest)) {
            spot->is_taken = true;
            pl_select_spot(&suspect->selection, spot);
            pl_select_spot(&suspect->detached, spot);
        }
    }
    pl_describe_calls(calls, longest, suspect);
    pl_find_held_up_call(calls, suspect);
}

static double score_io(const struct pl_calls *calls, const struct pl_call_spot *spot)
{
    (void)calls;
    return spot->kind == PL_KIND_IO ? spot->transfer : 0;
}

static void suspect_io(struct pl_calls *calls)
{
    const struct pl_makeup *makeup = calls->makeup;
    struct pl_finding *suspect = pl_add_suspect(calls->inquiry, PL_WHY_IO, PL_FIX_SCALE);
    double in_gaps = 0;
    for (uint32_t i = 0; i < makeup->parts.count; i++) {
        if (makeup->parts.at[i].sort == PL_PART_IO) {
            PL_PUSH(suspect->selection.parts, i);
            in_gaps += pl_work_of(makeup, &makeup->parts.at[i]);
        }
    }
    PL_EACH (spot, calls->spots)
        if (spot->kind == PL_KIND_IO)
            pl_select_spot(&suspect->selection, spot);
    const struct pl_call_spot *longest = pl_take_best_spot(calls, score_io);
    longest = longest && longest->transfer > in_gaps ? longest : NULL;
    pl_describe_calls(calls, longest, suspect);
    if (!longest)
        pl_locate_work(calls->inquiry, &suspect->selection, pl_weigh_time, suspect);
    if (suspect->lost < calls->inquiry->least_gain / 2) {
        pl_finding_deinit(suspect);
        calls->inquiry->suspects.count--;
    }
}

static void suspect_collective(struct pl_calls *calls, const struct pl_call_spot *spot)
{
    struct pl_finding *suspect = pl_add_suspect(calls->inquiry, PL_WHY_COLLECTIVE, PL_FIX_SCALE);
    pl_select_spot(&suspect->selection, spot);
    pl_describe_calls(calls, spot, suspect);
}

/* With all transfers of the function under way at once, a send takes no time of its own, and a
 * receive only that of its transfer. */
static void suspect_serialised_transfers(struct pl_calls *calls, const struct pl_call_spot *longest)
{
    struct pl_finding *suspect =
        pl_add_suspect(calls->inquiry, PL_WHY_SERIALISED_TRANSFERS, PL_FIX_SCALE);
    PL_EACH (spot, calls->spots) {
        if (!is_held_by_transfers(spot) || !pl_in_same_function(calls, spot, longest))
            continue;
        spot->is_taken = true;
        pl_select_spot(&suspect->detached, spot);
        if (spot->sent == spot->messages)
            pl_select_spot(&suspect->selection, spot);
    }
    pl_describe_calls(calls, longest, suspect);
}

void pl_suspect_calls(struct pl_inquiry *inquiry)
{
    PL_AUTO_FREE uint32_t *spot_of = pl_alloc(inquiry->makeup->named.count, sizeof *spot_of);
    struct pl_calls calls = {inquiry, inquiry->makeup, .spot_of = spot_of};
    pl_gather_spots(&calls);
    suspect_small_messages(&calls);
    suspect_io(&calls);
    const struct pl_call_spot *spot;
    for (int i = 0; i < PL_MOST_OF_A_KIND && (spot = pl_take_best_spot(&calls, score_gets)); i++)
        suspect_serialised_gets(&calls, spot);
    pl_suspect_synchronisation(&calls);
    for (int i = 0; i < PL_MOST_OF_A_KIND && (spot = pl_take_best_spot(&calls, score_collective));
         i++)
        suspect_collective(&calls, spot);
    for (int i = 0; i < PL_MOST_OF_A_KIND && (spot = pl_take_best_spot(&calls, score_late_partner));
         i++)
        suspect_late_partner(&calls, spot);
    for (int i = 0; i < PL_MOST_OF_A_KIND && (spot = pl_take_best_spot(&calls, score_large_send));
         i++)
        suspect_serialised_transfers(&calls, spot);
    PL_EACH (each, calls.spots)
        PL_RELEASE(each->pieces);
    PL_RELEASE(calls.spots);
}
