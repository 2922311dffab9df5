/* Suspects in how threads and ranks keep in step: locks, and constructs that are too small. */
#include "analysis/call_spots.h"

/* A construct that takes longer than this, without waiting, is not just overhead. */
enum {
    SLOWEST_CONSTRUCT_NS = 200000
};

static double score_lock(const struct pl_calls *calls, const struct pl_call_spot *spot)
{
    (void)calls;
    return spot->kind == PL_KIND_LOCK ? spot->waited + (spot->is_local ? spot->transfer : 0) : 0;
}

/* The code to change is what the holder does, unless taking the lock is the cost. */
static void suspect_lock(struct pl_calls *calls, const struct pl_call_spot *worst)
{
    struct pl_finding *suspect = pl_add_suspect(calls->inquiry, PL_WHY_LOCK, PL_FIX_SCALE);
    double behind_work = 0;
    double overhead = 0;
    PL_EACH (spot, calls->spots) {
        if (spot->kind != PL_KIND_LOCK || !pl_in_same_function(calls, spot, worst))
            continue;
        spot->is_taken = true;
        behind_work += spot->behind_work;
        overhead += spot->behind_calls + (spot->is_local ? spot->transfer : 0);
        pl_select_spot(&suspect->detached, spot);
        if (spot->is_local)
            pl_select_spot(&suspect->selection, spot);
    }
    pl_describe_calls(calls, worst, suspect);
    if (behind_work > overhead || !suspect->selection.calls.count)
        pl_blame_partners(calls, worst, suspect);
}

static bool is_construct(const struct pl_calls *calls, const struct pl_call_spot *spot)
{
    return spot->is_local && spot->kind != PL_KIND_LOCK && !pl_is_moment(spot->kind) &&
           spot->kind != PL_KIND_IO && pl_caller_name(calls, spot->path) &&
           spot->transfer < SLOWEST_CONSTRUCT_NS * spot->calls;
}

/* Samples in a runtime outside its calls, such as those that fetch a loop's next part. */
static bool is_in_runtime(const struct pl_calls *calls, const struct pl_part *part,
                          const char *function)
{
    const struct pl_path *paths = calls->makeup->paths->nodes.at;
    if (paths[part->owner].name != function || pl_seat_of(calls->makeup, part->piece) == PL_NONE)
        return false;
    for (uint32_t path = part->path; path != part->owner && path != PL_NONE;
         path = paths[path].parent)
        if (paths[path].is_runtime)
            return true;
    return false;
}

/* Selects the constructs of the spot's function, and the waking of workers after them. */
static void select_overhead(const struct pl_calls *calls, const struct pl_call_spot *one,
                            struct pl_selection *out)
{
    const struct pl_makeup *makeup = calls->makeup;
    const char *function = pl_caller_name(calls, one->path);
    for (uint32_t i = 0; i < makeup->pieces.count; i++) {
        const struct pl_piece *piece = &makeup->pieces.at[i];
        if (!pl_call_is_local(makeup, piece) || pl_seat_of(makeup, i) == PL_NONE)
            continue;
        uint32_t call = piece->call;
        if (!pl_caller_name(calls, call) && piece->stretch->before != PL_NONE)
            call = pl_site_path(makeup->paths, makeup->graph->run->threads.at[piece->lane],
                                piece->stretch->before);
        if (pl_caller_name(calls, call) == function && is_construct(calls, pl_spot_at(calls, call)))
            PL_PUSH(out->calls, i);
    }
    for (uint32_t i = 0; i < makeup->parts.count; i++)
        if (is_in_runtime(calls, &makeup->parts.at[i], function))
            PL_PUSH(out->parts, i);
}

/* That which makes the pieces of work says most. */
static double claim_to_be_named(const struct pl_call_spot *spot)
{
    bool makes_work = spot->kind == PL_KIND_FORK || spot->kind == PL_KIND_TASK ||
                      spot->kind == PL_KIND_WORK_SHARING;
    return spot->calls * (spot->kind == PL_KIND_WORK_SHARING ? 2 : makes_work ? 1024 : 1);
}

struct function {
    const struct pl_call_spot *spot;
    double overhead;
};

static void suspect_fine_grain(struct pl_calls *calls)
{
    const struct pl_makeup *makeup = calls->makeup;
    PL_ARRAY(struct function) functions = {0};
    struct pl_map index PL_CLEANUP(pl_map_deinit) = {0};
    PL_EACH (spot, calls->spots) {
        if (!is_construct(calls, spot))
            continue;
        struct function *function =
            PL_FIND_OR_ADD(functions, index, (uintptr_t)pl_caller_name(calls, spot->path), 0);
        function->overhead += spot->transfer;
        if (!function->spot || claim_to_be_named(spot) > claim_to_be_named(function->spot))
            function->spot = spot;
    }
    PL_EACH (part, makeup->parts) {
        const char *name = makeup->paths->nodes.at[part->owner].name;
        uint32_t found = pl_map_get(&index, (uintptr_t)name, 0);
        if (found < functions.count && is_in_runtime(calls, part, name))
            functions.at[found].overhead += pl_work_of(makeup, part);
    }
    PL_EACH (function, functions) {
        if (function->overhead < calls->inquiry->least_gain / 2)
            continue;
        struct pl_finding *suspect =
            pl_add_suspect(calls->inquiry, PL_WHY_FINE_GRAIN, PL_FIX_SCALE);
        select_overhead(calls, function->spot, &suspect->selection);
        pl_describe_calls(calls, function->spot, suspect);
    }
    PL_RELEASE(functions);
}

void pl_suspect_synchronisation(struct pl_calls *calls)
{
    const struct pl_call_spot *spot;
    for (int i = 0; i < PL_MOST_OF_A_KIND && (spot = pl_take_best_spot(calls, score_lock)); i++)
        suspect_lock(calls, spot);
    suspect_fine_grain(calls);
}
