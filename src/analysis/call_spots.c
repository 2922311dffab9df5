#include "analysis/call_spots.h"

#include "base/memory.h"

struct pl_call_spot *pl_spot_at(const struct pl_calls *calls, uint32_t path)
{
    return &calls->spots.at[calls->spot_of[path]];
}

static uint32_t function_of(const struct pl_calls *calls, uint32_t path)
{
    const struct pl_path *paths = calls->makeup->paths->nodes.at;
    uint32_t parent = paths[path].parent;
    return parent == PL_NONE || paths[parent].user == PL_NONE ? parent : paths[parent].user;
}

const char *pl_caller_name(const struct pl_calls *calls, uint32_t path)
{
    uint32_t function = function_of(calls, path);
    return function == PL_NONE ? NULL : calls->makeup->paths->nodes.at[function].name;
}

static void count_traffic(struct pl_calls *calls, const struct pl_run_thread *thread)
{
    const struct pl_fold *fold = &thread->state->fold;
    PL_EACH (row, fold->traffic) {
        struct pl_call_spot *spot =
            pl_spot_at(calls, pl_site_path(calls->makeup->paths, thread, row->site));
        spot->messages += (double)row->messages;
        spot->bytes += (double)row->bytes;
        spot->sent += row->code != PL_OP_RECEIVED ? (double)row->messages : 0;
        spot->sent_bytes += row->code != PL_OP_RECEIVED ? (double)row->bytes : 0;
    }
    for (uint32_t site = 0; site < fold->sites.count; site++) {
        const struct pl_site_totals *totals = &fold->sites.at[site];
        struct pl_call_spot *spot =
            pl_spot_at(calls, pl_site_path(calls->makeup->paths, thread, site));
        const struct pl_decoder *decoder = &thread->state->decoder;
        const struct pl_op *op = pl_remembered_ops(decoder, decoder->sites.at[site].entering);
        spot->is_deferred |= op && pl_is_one_sided(op->code) && op->detail & PL_DEFERRED;
        spot->calls += (double)pl_excess(pl_calls_made(totals), totals->failed_polls);
        if (spot->kind == PL_KIND_COLLECTIVE)
            spot->bytes += (double)PL_MAX(totals->bytes_sent, totals->bytes_received);
    }
}

void pl_gather_spots(struct pl_calls *calls)
{
    const struct pl_makeup *makeup = calls->makeup;
    const struct pl_blame *blame = calls->inquiry->blame;
    struct pl_map index PL_CLEANUP(pl_map_deinit) = {0};
    for (uint32_t id = 0; id < makeup->named.count; id++) {
        const struct pl_path *path = &makeup->paths->nodes.at[id];
        size_t known = calls->spots.count;
        struct pl_call_spot *spot =
            PL_FIND_OR_ADD(calls->spots, index,
                           pl_hash((uintptr_t)path->name, (uintptr_t)pl_caller_name(calls, id)),
                           pl_hash((uintptr_t)path->file, path->line));
        if (calls->spots.count > known)
            *spot = (struct pl_call_spot){id, path->kind, .is_local = path->is_local};
        calls->spot_of[id] = (uint32_t)(spot - calls->spots.at);
    }
    for (uint32_t i = 0; i < makeup->pieces.count; i++) {
        const struct pl_piece *piece = &makeup->pieces.at[i];
        if (piece->call == PL_NONE ||
            (pl_call_is_local(makeup, piece) && pl_seat_of(makeup, i) == PL_NONE))
            continue;
        struct pl_call_spot *spot = pl_spot_at(calls, piece->call);
        PL_PUSH(spot->pieces, i);
        spot->transfer += (double)piece->stretch->transfer;
        spot->waited += (double)piece->stretch->waited;
        if (blame->of_calls[i].waiter != PL_NONE)
            pl_spot_at(calls, blame->of_calls[i].waiter)->behind_calls += blame->of_calls[i].direct;
    }
    for (uint32_t i = 0; i < makeup->parts.count; i++)
        if (blame->of_parts[i].waiter != PL_NONE)
            pl_spot_at(calls, blame->of_parts[i].waiter)->behind_work += blame->of_parts[i].direct;
    PL_EACH (thread, makeup->graph->run->threads)
        count_traffic(calls, *thread);
}

struct pl_call_spot *pl_take_best_spot(struct pl_calls *calls,
                                       double (*score)(const struct pl_calls *,
                                                       const struct pl_call_spot *))
{
    struct pl_call_spot *best = NULL;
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

void pl_select_spot(struct pl_selection *selection, const struct pl_call_spot *spot)
{
    PL_EACH (piece, spot->pieces)
        PL_PUSH(selection->calls, *piece);
}

void pl_describe_calls(const struct pl_calls *calls, const struct pl_call_spot *spot,
                       struct pl_finding *suspect)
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
    suspect->lost = suspect->mean * calls->inquiry->seats;
    if (!spot)
        return;
    const struct pl_path *path = &makeup->paths->nodes.at[spot->path];
    suspect->spot = (struct pl_spot){function_of(calls, spot->path), path->line, path->file};
    pl_locate_loop(calls->inquiry, &suspect->selection, pl_weigh_time, suspect);
    suspect->call = spot->path;
    suspect->calls = spot->sent > 0 ? spot->sent : spot->calls;
    suspect->bytes = spot->sent > 0 ? spot->sent_bytes : spot->bytes;
}

void pl_blame_partners(const struct pl_calls *calls, const struct pl_call_spot *spot,
                       struct pl_finding *suspect)
{
    const struct pl_makeup *makeup = calls->makeup;
    const struct pl_charge *charges = calls->inquiry->blame->of_parts;
    struct pl_selection causes PL_CLEANUP(pl_selection_deinit) = {0};
    PL_AUTO_FREE double *delays = pl_alloc(makeup->graph->run->threads.count, sizeof *delays);
    PL_AUTO_FREE bool *waits = pl_alloc(calls->spots.count, sizeof *waits);
    suspect->lost = 0;
    PL_EACH (index, suspect->detached.calls) {
        waits[calls->spot_of[makeup->pieces.at[*index].call]] = true;
        suspect->lost += (double)makeup->pieces.at[*index].stretch->waited;
    }
    for (uint32_t i = 0; i < makeup->parts.count; i++) {
        if (charges[i].waiter != PL_NONE && waits[calls->spot_of[charges[i].waiter]]) {
            PL_PUSH(causes.parts, i);
            delays[makeup->pieces.at[makeup->parts.at[i].piece].lane] += charges[i].direct;
        }
    }
    pl_locate_work(calls->inquiry, &causes, pl_weigh_cost, suspect);
    pl_spread_over_ranks(calls->inquiry, delays, 0, suspect);
    suspect->waiter = spot->path;
}

void pl_find_held_up_call(const struct pl_calls *calls, struct pl_finding *suspect)
{
    PL_AUTO_FREE double *waits = pl_alloc(calls->spots.count, sizeof *waits);
    double most = calls->inquiry->least_gain / 8;
    PL_EACH (index, suspect->selection.calls) {
        const struct pl_charge *charge = &calls->inquiry->blame->of_calls[*index];
        if (charge->waiter == PL_NONE || pl_spot_at(calls, charge->waiter)->is_taken)
            continue;
        double *wait = &waits[calls->spot_of[charge->waiter]];
        if ((*wait += charge->direct) > most) {
            most = suspect->held_up = *wait;
            suspect->waiter = charge->waiter;
        }
    }
}
