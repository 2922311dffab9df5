/* Suspects among the calls. A spot here is one operation on one line, by whichever path. */
#include "analysis/suspects.h"

#include <math.h>

enum {
    MOST_OF_A_KIND = 2,
    SMALL_MESSAGE = 1024,
    MANY_CALLS = 500, /* by a rank */
    LARGE_MESSAGE = 1 << 14,
};

struct spot {
    uint32_t path; /* its first */
    enum pl_kind kind;
    pl_indices pieces;
    double calls, transfer, waited;
    double sent, sent_bytes, messages, bytes; /* the latter two with what was received */
    double behind_work, behind_calls;         /* its waits, by what caused them */
    bool is_taken;
};

struct calls {
    struct pl_inquiry *inquiry;
    const struct pl_makeup *makeup;
    PL_ARRAY(struct spot) spots;
    uint32_t *spot_of; /* by path, for operations */
};

static struct spot *spot_at(const struct calls *calls, uint32_t path)
{
    return &calls->spots.at[calls->spot_of[path]];
}

static uint32_t function_of(const struct calls *calls, uint32_t path)
{
    const struct pl_path *paths = calls->makeup->paths->nodes.at;
    uint32_t parent = paths[path].parent;
    return parent == PL_NONE || paths[parent].user == PL_NONE ? parent : paths[parent].user;
}

static const char *function_name(const struct calls *calls, uint32_t path)
{
    uint32_t function = function_of(calls, path);
    return function == PL_NONE ? NULL : calls->makeup->paths->nodes.at[function].name;
}

static void count_traffic(struct calls *calls, const struct pl_run_thread *thread)
{
    const struct pl_fold *fold = &thread->state->fold;
    PL_EACH (row, fold->traffic) {
        struct spot *spot = spot_at(calls, pl_site_path(calls->makeup->paths, thread, row->site));
        spot->messages += (double)row->messages;
        spot->bytes += (double)row->bytes;
        spot->sent += row->code == PL_OP_SEND ? (double)row->messages : 0;
        spot->sent_bytes += row->code == PL_OP_SEND ? (double)row->bytes : 0;
    }
    for (uint32_t site = 0; site < fold->sites.count; site++) {
        const struct pl_site_totals *totals = &fold->sites.at[site];
        struct spot *spot = spot_at(calls, pl_site_path(calls->makeup->paths, thread, site));
        spot->calls += (double)pl_excess(totals->calls, totals->failed_polls);
        if (spot->kind == PL_KIND_COLLECTIVE)
            spot->bytes += (double)PL_MAX(totals->bytes_sent, totals->bytes_received);
    }
}

static void gather_spots(struct calls *calls)
{
    const struct pl_makeup *makeup = calls->makeup;
    const struct pl_blame *blame = calls->inquiry->blame;
    struct pl_map index PL_CLEANUP(pl_map_deinit) = {0};
    for (uint32_t id = 0; id < makeup->named.count; id++) {
        const struct pl_path *path = &makeup->paths->nodes.at[id];
        size_t known = calls->spots.count;
        struct spot *spot =
            PL_FIND_OR_ADD(calls->spots, index,
                           pl_hash((uintptr_t)path->name, (uintptr_t)function_name(calls, id)),
                           pl_hash((uintptr_t)path->file, path->line));
        if (calls->spots.count > known)
            *spot = (struct spot){id, path->kind};
        calls->spot_of[id] = (uint32_t)(spot - calls->spots.at);
    }
    for (uint32_t i = 0; i < makeup->pieces.count; i++) {
        const struct pl_piece *piece = &makeup->pieces.at[i];
        if (piece->call == PL_NONE)
            continue;
        struct spot *spot = spot_at(calls, piece->call);
        PL_PUSH(spot->pieces, i);
        spot->transfer += (double)piece->stretch->transfer;
        spot->waited += (double)piece->stretch->waited;
        if (blame->of_calls[i].waiter != PL_NONE)
            spot_at(calls, blame->of_calls[i].waiter)->behind_calls += blame->of_calls[i].direct;
    }
    for (uint32_t i = 0; i < makeup->parts.count; i++)
        if (blame->of_parts[i].waiter != PL_NONE)
            spot_at(calls, blame->of_parts[i].waiter)->behind_work += blame->of_parts[i].direct;
    PL_EACH (thread, makeup->graph->run->threads)
        count_traffic(calls, *thread);
}

/* The spot with the highest score that is worth a suspect and has none yet, or NULL. */
static struct spot *take_best(struct calls *calls,
                              double (*score)(const struct calls *, const struct spot *))
{
    struct spot *best = NULL;
    double most = calls->inquiry->least_gain / 2;
    PL_EACH (spot, calls->spots) {
        double own = spot->is_taken ? 0 : score(calls, spot);
        if (own > most) {
            most = own;
            best = spot;
        }
    }
    if (best)
        best->is_taken = true;
    return best;
}

static void select_spot(struct pl_selection *selection, const struct spot *spot)
{
    PL_EACH (piece, spot->pieces)
        PL_PUSH(selection->calls, *piece);
}

/* Names the call, and finds the ranks and the time from the selection. */
static void describe(const struct calls *calls, const struct spot *spot, struct pl_finding *suspect)
{
    const struct pl_makeup *makeup = calls->makeup;
    PL_AUTO_FREE double *times = pl_alloc(makeup->graph->run->threads.count, sizeof *times);
    PL_EACH (index, suspect->selection.calls) {
        const struct pl_piece *piece = &makeup->pieces.at[*index];
        times[piece->lane] += (double)piece->stretch->transfer +
                              (suspect->detached.calls.count ? (double)piece->stretch->waited : 0);
    }
    PL_EACH (index, suspect->selection.parts)
        times[makeup->pieces.at[makeup->parts.at[*index].piece].lane] +=
            pl_work_of(makeup, &makeup->parts.at[*index]);
    pl_spread_over_ranks(calls->inquiry, times, 0, suspect);
    suspect->lost = suspect->mean * calls->inquiry->ranks;
    if (!spot)
        return;
    const struct pl_path *path = &makeup->paths->nodes.at[spot->path];
    suspect->spot = (struct pl_spot){function_of(calls, spot->path), path->line, path->file};
    suspect->call = spot->path;
    suspect->calls = spot->sent > 0 ? spot->sent : spot->calls;
    suspect->bytes = spot->sent > 0 ? spot->sent_bytes : spot->bytes;
}

static bool is_point_to_point(const struct spot *spot)
{
    return spot->kind >= PL_KIND_SEND && spot->kind <= PL_KIND_COMPLETION;
}

static bool is_large(const struct spot *spot)
{
    return is_point_to_point(spot) && spot->bytes > LARGE_MESSAGE * spot->messages &&
           spot->messages > 0;
}

static bool is_chatty(const struct spot *spot)
{
    return is_point_to_point(spot) && spot->messages >= MANY_CALLS &&
           spot->bytes <= SMALL_MESSAGE * spot->messages;
}

/* Both ends count, and the calls that complete them. The busiest sender is named. */
static void suspect_small_messages(struct calls *calls)
{
    const struct spot *busiest = NULL;
    double transfer = 0;
    PL_EACH (spot, calls->spots) {
        transfer += is_chatty(spot) ? spot->transfer : 0;
        if (is_chatty(spot) && spot->sent > (busiest ? busiest->sent : 0))
            busiest = spot;
    }
    if (!busiest || transfer < calls->inquiry->least_gain / 4)
        return;
    struct pl_finding *suspect =
        pl_add_suspect(calls->inquiry, PL_WHY_SMALL_MESSAGES, PL_FIX_SCALE);
    PL_EACH (spot, calls->spots)
        if (is_chatty(spot) ||
            (is_point_to_point(spot) && spot->messages == 0 && spot->calls >= MANY_CALLS &&
             function_name(calls, spot->path) == function_name(calls, busiest->path)))
            select_spot(&suspect->selection, spot);
    describe(calls, busiest, suspect);
}

static double score_collective(const struct calls *calls, const struct spot *spot)
{
    /* On shared cores, a few small collectives take as long as the scheduler likes. */
    bool is_scheduler = calls->inquiry->shares_cores && spot->bytes < LARGE_MESSAGE * spot->calls &&
                        spot->calls < MANY_CALLS * calls->inquiry->ranks;
    bool is_collective = spot->kind == PL_KIND_COLLECTIVE || spot->kind == PL_KIND_BARRIER;
    return is_collective && !is_scheduler && calls->inquiry->ranks > 1 ? spot->transfer : 0;
}

static bool is_held_by_transfers(const struct spot *spot)
{
    return is_large(spot) && spot->behind_work < spot->transfer + spot->behind_calls;
}

static double score_large_send(const struct calls *calls, const struct spot *spot)
{
    (void)calls;
    return is_held_by_transfers(spot) && spot->sent == spot->messages
               ? spot->transfer + spot->waited
               : 0;
}

static double score_late_partner(const struct calls *calls, const struct spot *spot)
{
    (void)calls;
    return is_point_to_point(spot) && spot->behind_work > spot->behind_calls &&
                   !is_held_by_transfers(spot)
               ? spot->waited
               : 0;
}

/* The code to change is the work that the partner does first. */
static void suspect_late_partner(struct calls *calls, const struct spot *spot)
{
    const struct pl_makeup *makeup = calls->makeup;
    const struct pl_charge *charges = calls->inquiry->blame->of_parts;
    struct pl_finding *suspect = pl_add_suspect(calls->inquiry, PL_WHY_LATE_PARTNER, PL_FIX_SCALE);
    struct pl_selection causes PL_CLEANUP(pl_selection_deinit) = {0};
    PL_AUTO_FREE double *delays = pl_alloc(makeup->graph->run->threads.count, sizeof *delays);
    for (uint32_t i = 0; i < makeup->parts.count; i++) {
        if (charges[i].waiter != PL_NONE && spot_at(calls, charges[i].waiter) == spot) {
            PL_PUSH(causes.parts, i);
            delays[makeup->pieces.at[makeup->parts.at[i].piece].lane] += charges[i].direct;
        }
    }
    select_spot(&suspect->detached, spot);
    pl_locate_work(calls->inquiry, &causes, pl_weigh_cost, suspect);
    pl_spread_over_ranks(calls->inquiry, delays, 0, suspect);
    suspect->waiter = spot->path;
    suspect->lost = spot->waited;
}

static double score_io(const struct calls *calls, const struct spot *spot)
{
    (void)calls;
    return spot->kind == PL_KIND_IO ? spot->transfer : 0;
}

static void suspect_io(struct calls *calls)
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
            select_spot(&suspect->selection, spot);
    const struct spot *longest = take_best(calls, score_io);
    longest = longest && longest->transfer > in_gaps ? longest : NULL;
    describe(calls, longest, suspect);
    if (!longest)
        pl_locate_work(calls->inquiry, &suspect->selection, pl_weigh_time, suspect);
    if (suspect->lost < calls->inquiry->least_gain / 2) {
        pl_finding_deinit(suspect);
        calls->inquiry->suspects.count--;
    }
}

static void suspect_collective(struct calls *calls, const struct spot *spot)
{
    struct pl_finding *suspect = pl_add_suspect(calls->inquiry, PL_WHY_COLLECTIVE, PL_FIX_SCALE);
    select_spot(&suspect->selection, spot);
    describe(calls, spot, suspect);
}

/* With all transfers of the function under way at once, a send takes no time of its own, and a
 * receive only that of its transfer. */
static void suspect_serialised_transfers(struct calls *calls, const struct spot *longest)
{
    struct pl_finding *suspect =
        pl_add_suspect(calls->inquiry, PL_WHY_SERIALISED_TRANSFERS, PL_FIX_SCALE);
    PL_EACH (spot, calls->spots) {
        if (!is_held_by_transfers(spot) ||
            function_name(calls, spot->path) != function_name(calls, longest->path))
            continue;
        spot->is_taken = true;
        select_spot(&suspect->detached, spot);
        if (spot->sent == spot->messages)
            select_spot(&suspect->selection, spot);
    }
    describe(calls, longest, suspect);
}

void pl_suspect_calls(struct pl_inquiry *inquiry)
{
    PL_AUTO_FREE uint32_t *spot_of = pl_alloc(inquiry->makeup->named.count, sizeof *spot_of);
    struct calls calls = {inquiry, inquiry->makeup, .spot_of = spot_of};
    gather_spots(&calls);
    suspect_small_messages(&calls);
    suspect_io(&calls);
    const struct spot *spot;
    for (int i = 0; i < MOST_OF_A_KIND && (spot = take_best(&calls, score_collective)); i++)
        suspect_collective(&calls, spot);
    for (int i = 0; i < MOST_OF_A_KIND && (spot = take_best(&calls, score_late_partner)); i++)
        suspect_late_partner(&calls, spot);
    for (int i = 0; i < MOST_OF_A_KIND && (spot = take_best(&calls, score_large_send)); i++)
        suspect_serialised_transfers(&calls, spot);
    PL_EACH (each, calls.spots)
        PL_RELEASE(each->pieces);
    PL_RELEASE(calls.spots);
}
