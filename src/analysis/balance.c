#include "analysis/balance.h"

#include <math.h>

/* Gaps between the same two call paths, in any thread. */
struct kind {
    double work, visits;
    uint32_t seats;
};

struct sharer {
    bool takes_part;
    double had, other, target;
    double absent;     /* the time in which it had no thread, or one that was not yet needed */
    double fair, room; /* over all its pieces */
};

struct balancer {
    struct pl_scenario *scenario;
    const struct pl_makeup *makeup;
    double *moved;          /* by piece */
    uint32_t *kind_of;      /* by piece */
    struct sharer *sharers; /* by seat */
    struct kind *groups;    /* the same totals for each thread alone, by a group's first piece */
    PL_ARRAY(struct kind) kinds;
    double all, count;
};

/* A thread that had this much of its target is one of those that do the work. */
static const double FAIR_PART = 0.05;

/* NULL for a piece of a thread that takes no part. */
static struct sharer *sharer_of(const struct balancer *balancer, size_t piece)
{
    uint32_t seat = pl_seat_of(balancer->makeup, (uint32_t)piece);
    return seat == PL_NONE || !balancer->sharers[seat].takes_part ? NULL : &balancer->sharers[seat];
}

static double work_of(const struct balancer *balancer, const struct pl_part *part)
{
    const struct pl_stretch *stretch = balancer->makeup->pieces.at[part->piece].stretch;
    int64_t spared = balancer->scenario->conditions.has_own_cores ? stretch->switched_out : 0;
    return part->share * (double)(stretch->work - spared);
}

/* A thread that only calls other ranks takes part only if it has some of the work. */
static void find_sharers(struct balancer *balancer)
{
    const struct pl_makeup *makeup = balancer->makeup;
    const struct pl_graph *graph = makeup->graph;
    for (uint32_t seat = 0; seat < makeup->workers.seats; seat++)
        balancer->sharers[seat].absent = (double)graph->end;
    PL_EACH (thread, graph->run->threads) {
        const struct pl_lane *lane = &graph->lanes.at[(*thread)->index];
        uint32_t seat = makeup->workers.seat_of.at[(*thread)->index];
        if (seat == PL_NONE)
            continue;
        struct sharer *sharer = &balancer->sharers[seat];
        sharer->takes_part |= sharer->had > 0 || pl_is_first_thread(*thread) ||
                              lane->facts.is_in_team || !lane->facts.has_partners;
        sharer->absent -=
            pl_is_first_thread(*thread)
                ? (double)graph->end
                : (double)(lane->facts.end - lane->facts.begin - lane->stretches.at[0].waited);
    }
    for (uint32_t seat = 0; seat < makeup->workers.seats; seat++)
        balancer->count += balancer->sharers[seat].takes_part;
}

static void take_work(struct balancer *balancer, const struct pl_selection *selection)
{
    const struct pl_makeup *makeup = balancer->makeup;
    double *factors = balancer->scenario->factors;
    PL_EACH (index, selection->parts) {
        const struct pl_part *part = &makeup->parts.at[*index];
        uint32_t seat = pl_seat_of(makeup, part->piece);
        if (seat == PL_NONE || part->sort == PL_PART_OTHER)
            continue;
        double work = work_of(balancer, part) * factors[*index];
        factors[*index] = 0;
        balancer->moved[part->piece] += work;
        balancer->sharers[seat].had += work;
        balancer->all += work;
    }
    find_sharers(balancer);
    for (size_t i = 0; i < makeup->parts.count; i++) {
        struct sharer *sharer = sharer_of(balancer, makeup->parts.at[i].piece);
        if (sharer)
            sharer->other += work_of(balancer, &makeup->parts.at[i]) * factors[i];
    }
}

/* A region's opener comes into it from the fork, and the others from idleness. */
static uint32_t path_before(const struct pl_makeup *makeup, const struct pl_piece *piece)
{
    if (piece->stretch->before == PL_NONE)
        return PL_NONE;
    uint32_t id = pl_site_path(makeup->paths, makeup->graph->run->threads.at[piece->lane],
                               piece->stretch->before);
    const struct pl_path *path = &makeup->paths->nodes.at[id];
    return path->is_local && (path->kind == PL_KIND_FORK || path->parent == PL_NONE) ? PL_NONE : id;
}

static void find_kinds(struct balancer *balancer)
{
    const struct pl_makeup *makeup = balancer->makeup;
    struct pl_map index PL_CLEANUP(pl_map_deinit) = {0};
    struct pl_map seats_seen PL_CLEANUP(pl_map_deinit) = {0};
    for (uint32_t i = 0; i < makeup->pieces.count; i++) {
        const struct pl_piece *piece = &makeup->pieces.at[i];
        struct kind *kind =
            PL_FIND_OR_ADD(balancer->kinds, index, path_before(makeup, piece), piece->call);
        balancer->kind_of[i] = (uint32_t)(kind - balancer->kinds.at);
        if (!sharer_of(balancer, i) || !piece->stretch->visits)
            continue;
        balancer->groups[piece->group].work += balancer->moved[i];
        balancer->groups[piece->group].visits += (double)piece->stretch->visits;
        kind->seats +=
            pl_map_get(&seats_seen, balancer->kind_of[i], pl_seat_of(makeup, i)) == PL_NONE;
        pl_map_set(&seats_seen, balancer->kind_of[i], pl_seat_of(makeup, i), 0);
        kind->work += balancer->moved[i];
        kind->visits += (double)piece->stretch->visits;
    }
}

/* Fills up to a common level, like water. */
static void set_targets(struct balancer *balancer, enum pl_balance_goal goal)
{
    size_t seats = balancer->makeup->workers.seats;
    struct sharer *sharers = balancer->sharers;
    double level = INFINITY;
    for (size_t i = 0; i < seats; i++)
        sharers[i].other = goal == PL_EVEN_TOTALS ? sharers[i].other : 0;
    for (double before = NAN; before != level;) {
        before = level;
        double sum = balancer->all;
        double count = 0;
        for (size_t i = 0; i < seats; i++) {
            bool is_below = sharers[i].takes_part && sharers[i].other <= before;
            sum += is_below ? sharers[i].other : 0;
            count += is_below;
        }
        level = fmin(sum / fmax(count, 1), before);
    }
    for (size_t i = 0; i < seats; i++)
        sharers[i].target = fmax(level - sharers[i].other, 0);
}

/* What a visit gets if each thread that takes part gets the same of every kind. */
static double fair_share(const struct balancer *balancer, size_t piece)
{
    const struct kind *kind = &balancer->kinds.at[balancer->kind_of[piece]];
    return kind->visits > 0 ? kind->work / kind->visits * kind->seats / balancer->count : 0;
}

/* A thread that had a fair part of the work gets more in the same place. */
static double room_in(const struct balancer *balancer, size_t index)
{

    const struct pl_piece *piece = &balancer->makeup->pieces.at[index];
    const struct sharer *sharer = sharer_of(balancer, index);
    const struct kind *own = &balancer->groups[piece->group];
    if (!piece->stretch->visits)
        return 0;
    if (sharer->had > FAIR_PART * sharer->target)
        return own->work * (double)piece->stretch->visits / own->visits;
    bool starts = pl_call_kind(balancer->makeup, piece) == PL_KIND_STARTUP;
    /* With no room anywhere, any visit will do. */
    return (starts ? 0 : (double)piece->stretch->waited) + 1e-6;
}

static void give_work(struct balancer *balancer)
{
    const struct pl_makeup *makeup = balancer->makeup;
    for (size_t i = 0; i < makeup->pieces.count; i++) {
        struct sharer *sharer = sharer_of(balancer, i);
        if (sharer) {
            sharer->fair += fair_share(balancer, i) * (double)makeup->pieces.at[i].stretch->visits;
            sharer->room += room_in(balancer, i);
        }
    }
    for (size_t i = 0; i < makeup->pieces.count; i++) {
        const struct sharer *sharer = sharer_of(balancer, i);
        double visits = (double)makeup->pieces.at[i].stretch->visits;
        if (!sharer || visits <= 0)
            continue;
        double scale = sharer->fair > sharer->target ? sharer->target / sharer->fair : 1;
        /* Serial work is shared with threads that would then be there in time. */
        double elsewhere = sharer->had > FAIR_PART * sharer->target ? 0 : fmax(sharer->absent, 0);
        double rest = fmax(sharer->target - sharer->fair - elsewhere, 0);
        balancer->scenario->weights[i].gap_added +=
            (float)(scale * fair_share(balancer, i) +
                    rest * room_in(balancer, i) / sharer->room / visits);
    }
}

void pl_scenario_balance(struct pl_scenario *scenario, const struct pl_selection *selection,
                         enum pl_balance_goal goal)
{
    const struct pl_makeup *makeup = scenario->makeup;

    PL_AUTO_FREE double *moved = pl_alloc(makeup->pieces.count, sizeof *moved);
    PL_AUTO_FREE uint32_t *kind_of = pl_alloc(makeup->pieces.count, sizeof *kind_of);
    PL_AUTO_FREE struct sharer *sharers = pl_alloc(makeup->workers.seats, sizeof *sharers);
    PL_AUTO_FREE struct kind *groups = pl_alloc(makeup->pieces.count, sizeof *groups);
    struct balancer balancer = {scenario, makeup, moved, kind_of, sharers, groups};
    take_work(&balancer, selection);
    if (balancer.all <= 0)
        return;
    find_kinds(&balancer);
    set_targets(&balancer, goal);
    give_work(&balancer);
    PL_RELEASE(balancer.kinds);
}
