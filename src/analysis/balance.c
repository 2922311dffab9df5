#include "analysis/balance.h"

#include <math.h>

/* Gaps between the same two call paths, in any thread. */
struct kind {
    double work, visits;
    uint32_t lanes, last_lane;
};

struct sharer {
    bool takes_part;
    double had, other, target;
};

struct balancer {
    struct pl_scenario *scenario;
    const struct pl_makeup *makeup;
    double *moved;     /* by piece */
    uint32_t *kind_of; /* by piece */
    struct sharer *sharers;
    struct kind *groups; /* the same totals for each thread alone, by a group's first piece */
    PL_ARRAY(struct kind) kinds;
    double all, count;
};

static double work_of(const struct balancer *balancer, const struct pl_part *part)
{
    const struct pl_stretch *stretch = balancer->makeup->pieces.at[part->piece].stretch;
    int64_t spared = balancer->scenario->conditions.has_own_cores ? stretch->switched_out : 0;
    return part->share * (double)(stretch->work - spared);
}

static void take_work(struct balancer *balancer, const struct pl_selection *selection)
{
    const struct pl_makeup *makeup = balancer->makeup;
    double *factors = balancer->scenario->factors;
    PL_EACH (index, selection->parts) {
        const struct pl_part *part = &makeup->parts.at[*index];
        uint32_t lane = makeup->pieces.at[part->piece].lane;
        if (!makeup->graph->lanes.at[lane].facts.bounds_run || part->sort == PL_PART_OTHER)
            continue;
        double work = work_of(balancer, part) * factors[*index];
        factors[*index] = 0;
        balancer->moved[part->piece] += work;
        balancer->sharers[lane].had += work;
        balancer->all += work;
    }
    for (size_t i = 0; i < makeup->parts.count; i++)
        balancer->sharers[makeup->pieces.at[makeup->parts.at[i].piece].lane].other +=
            work_of(balancer, &makeup->parts.at[i]) * factors[i];
    for (size_t i = 0; i < makeup->graph->run->threads.count; i++) {
        struct sharer *sharer = &balancer->sharers[i];
        sharer->takes_part =
            sharer->had > 0 || pl_is_first_thread(makeup->graph->run->threads.at[i]);
        balancer->count += sharer->takes_part;
    }
}

static void find_kinds(struct balancer *balancer)
{
    const struct pl_makeup *makeup = balancer->makeup;
    struct pl_map index PL_CLEANUP(pl_map_deinit) = {0};
    for (size_t i = 0; i < makeup->pieces.count; i++) {
        const struct pl_piece *piece = &makeup->pieces.at[i];
        const struct pl_run_thread *thread = makeup->graph->run->threads.at[piece->lane];
        uint32_t site = piece->stretch->before;
        struct kind *kind = PL_FIND_OR_ADD(
            balancer->kinds, index,
            site == PL_NONE ? PL_NONE : pl_site_path(makeup->paths, thread, site), piece->call);
        balancer->kind_of[i] = (uint32_t)(kind - balancer->kinds.at);
        if (!balancer->sharers[piece->lane].takes_part || !piece->stretch->visits)
            continue;
        balancer->groups[piece->group].work += balancer->moved[i];
        balancer->groups[piece->group].visits += (double)piece->stretch->visits;
        kind->lanes += !kind->lanes || kind->last_lane != piece->lane;
        kind->last_lane = piece->lane;
        kind->work += balancer->moved[i];
        kind->visits += (double)piece->stretch->visits;
    }
}

/* Fills up to a common level, like water. */
static void set_targets(struct balancer *balancer, enum pl_balance_goal goal)
{
    size_t lanes = balancer->makeup->graph->run->threads.count;
    struct sharer *sharers = balancer->sharers;
    double level = INFINITY;
    for (size_t i = 0; i < lanes; i++)
        sharers[i].other = goal == PL_EVEN_TOTALS ? sharers[i].other : 0;
    for (double before = NAN; before != level;) {
        before = level;
        double sum = balancer->all;
        double count = 0;
        for (size_t i = 0; i < lanes; i++) {
            bool is_below = sharers[i].takes_part && sharers[i].other <= before;
            sum += is_below ? sharers[i].other : 0;
            count += is_below;
        }
        level = fmin(sum / fmax(count, 1), before);
    }
    for (size_t i = 0; i < lanes; i++)
        sharers[i].target = fmax(level - sharers[i].other, 0);
}

/* What a visit gets if each thread that takes part gets the same of every kind. */
static double fair_share(const struct balancer *balancer, size_t piece)
{
    const struct kind *kind = &balancer->kinds.at[balancer->kind_of[piece]];
    return kind->visits > 0 ? kind->work / kind->visits * kind->lanes / balancer->count : 0;
}

/* A thread that had a fair part of the work gets more in the same place. */
static double room_in(const struct balancer *balancer, size_t index)
{
    static const double fair_part = 0.05;
    const struct pl_piece *piece = &balancer->makeup->pieces.at[index];
    const struct sharer *sharer = &balancer->sharers[piece->lane];
    const struct kind *own = &balancer->groups[piece->group];
    if (!piece->stretch->visits)
        return 0;
    if (sharer->had > fair_part * sharer->target)
        return own->work * (double)piece->stretch->visits / own->visits;
    bool starts = pl_call_kind(balancer->makeup, piece) == PL_KIND_STARTUP;
    /* With no room anywhere, any visit will do. */
    return (starts ? 0 : (double)piece->stretch->waited) + 1e-6;
}

static void give_work(struct balancer *balancer, uint32_t lane)
{
    const struct pl_makeup *makeup = balancer->makeup;
    double fair = 0;
    double room = 0;
    for (size_t i = makeup->first_piece.at[lane]; i < makeup->first_piece.at[lane + 1]; i++) {
        fair += fair_share(balancer, i) * (double)makeup->pieces.at[i].stretch->visits;
        room += room_in(balancer, i);
    }
    double target = balancer->sharers[lane].target;
    double scale = fair > target ? target / fair : 1;
    double rest = fmax(target - fair, 0);
    for (size_t i = makeup->first_piece.at[lane]; i < makeup->first_piece.at[lane + 1]; i++) {
        double visits = (double)makeup->pieces.at[i].stretch->visits;
        if (visits > 0)
            balancer->scenario->weights[i].gap_added +=
                (float)(scale * fair_share(balancer, i) +
                        rest * room_in(balancer, i) / room / visits);
    }
}

void pl_scenario_balance(struct pl_scenario *scenario, const struct pl_selection *selection,
                         enum pl_balance_goal goal)
{
    const struct pl_makeup *makeup = scenario->makeup;
    size_t lanes = makeup->graph->run->threads.count;
    PL_AUTO_FREE double *moved = pl_alloc(makeup->pieces.count, sizeof *moved);
    PL_AUTO_FREE uint32_t *kind_of = pl_alloc(makeup->pieces.count, sizeof *kind_of);
    PL_AUTO_FREE struct sharer *sharers = pl_alloc(lanes, sizeof *sharers);
    PL_AUTO_FREE struct kind *groups = pl_alloc(makeup->pieces.count, sizeof *groups);
    struct balancer balancer = {scenario, makeup, moved, kind_of, sharers, groups};
    take_work(&balancer, selection);
    if (balancer.all <= 0)
        return;
    find_kinds(&balancer);
    set_targets(&balancer, goal);
    for (uint32_t lane = 0; lane < lanes; lane++)
        if (sharers[lane].takes_part)
            give_work(&balancer, lane);
    PL_RELEASE(balancer.kinds);
}
