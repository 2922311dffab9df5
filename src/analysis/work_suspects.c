/* Suspects in the program's own work. A unit is a function at one path of names. */
#include "analysis/suspects.h"
#include "base/text.h"

#include <math.h>

enum {
    MOST_CLUSTERS = 3,
    MOST_UNITS = 512
};

/* A unit is uneven if its mean is this far below its most. */
static const double UNEVEN = 0.08;
/* Units have one cause if the same threads are slow in them, by about as much, and one is much the
 * smaller. */
static const double AS_UNEVEN = 0.6;
static const double SAME_DIRECTION = 0.8;
static const double MUCH_SMALLER = 0.35;
static const double SMALL_HELPER = 0.1;
/* Work is serial if one thread has this much of it. */
static const double SERIAL_SHARE = 0.95;

struct unit {
    uint32_t id;
    pl_indices parts;
    double time, critical, cost;
    double most;  /* its time in any one seat */
    double score; /* about what balancing it would gain */
    bool is_taken;
};

typedef PL_ARRAY(struct unit) units;

static void units_deinit(units *all)
{
    PL_EACH (unit, *all)
        PL_RELEASE(unit->parts);
    PL_RELEASE(*all);
}

static int by_score(const void *left, const void *right)
{
    const struct unit *a = left;
    const struct unit *b = right;
    return a->score != b->score ? PL_COMPARE(b->score, a->score) : PL_COMPARE(a->id, b->id);
}

static bool counts(const struct pl_makeup *makeup, const struct pl_part *part)
{
    return part->sort == PL_PART_WORK && pl_seat_of(makeup, part->piece) != PL_NONE;
}

/* Waits at the runtime's end have no causes, but the critical path shows their reason too. Uneven
 * work just off that path has neither sign, and counts half. */
static units gather_units(const struct pl_inquiry *inquiry)
{
    const struct pl_makeup *makeup = inquiry->makeup;
    units all = {0};
    PL_ARRAY(double) times = {0};
    struct pl_map time_index PL_CLEANUP(pl_map_deinit) = {0};
    struct pl_map index PL_CLEANUP(pl_map_deinit) = {0};
    for (uint32_t i = 0; i < makeup->parts.count; i++) {
        if (!counts(makeup, &makeup->parts.at[i]))
            continue;
        uint32_t id = pl_unit_of(makeup, &makeup->parts.at[i]);
        struct unit *unit = PL_FIND_OR_ADD(all, index, id, 0);
        unit->id = id;
        PL_PUSH(unit->parts, i);
        unit->time += inquiry->blame->of_parts[i].time;
        double *in_seat =
            PL_FIND_OR_ADD(times, time_index, id, pl_seat_of(makeup, makeup->parts.at[i].piece));
        *in_seat += inquiry->blame->of_parts[i].time;
        unit->most = fmax(unit->most, *in_seat);
        unit->critical += inquiry->blame->of_parts[i].critical;
        unit->cost += pl_weigh_cost(&inquiry->blame->of_parts[i]);
    }
    PL_EACH (unit, all) {
        double mean = unit->time / inquiry->seats;
        unit->score =
            fmax(fmax(unit->cost / inquiry->seats, unit->critical - mean), (unit->most - mean) / 2);
    }
    PL_RELEASE(times);
    PL_SORT(all, by_score);
    return all;
}

/* The caller frees it. */
static double *by_lane(const struct pl_inquiry *inquiry, const pl_indices *parts,
                       double (*weigh)(const struct pl_charge *))
{
    const struct pl_makeup *makeup = inquiry->makeup;
    double *sums = pl_alloc(makeup->graph->run->threads.count, sizeof *sums);
    PL_EACH (part, *parts)
        sums[makeup->pieces.at[makeup->parts.at[*part].piece].lane] +=
            weigh(&inquiry->blame->of_parts[*part]);
    return sums;
}

/* Each thread's time above the mean, as a unit vector. `unevenness` gets the share of the most that
 * is above the mean. */
static double *direction_of(const struct pl_inquiry *inquiry, const struct unit *unit,
                            double *unevenness)
{
    size_t seats = inquiry->makeup->workers.seats;
    double *excess = pl_alloc(seats, sizeof *excess);
    PL_EACH (part, unit->parts)
        excess[pl_seat_of(inquiry->makeup, inquiry->makeup->parts.at[*part].piece)] +=
            inquiry->blame->of_parts[*part].time;
    double mean = unit->time / inquiry->seats;
    double length = 0;
    double most = 0;
    for (size_t i = 0; i < seats; i++) {
        excess[i] = fmax(excess[i] - mean, 0);
        length += excess[i] * excess[i];
        most = fmax(most, excess[i]);
    }
    *unevenness = most > 0 ? most / (mean + most) : 0;
    for (size_t i = 0; i < seats && most > 0; i++)
        excess[i] /= sqrt(length);
    return excess;
}

/* Selects the seed and the units that share its cause. Returns their score. */
static double gather_cluster(const struct pl_inquiry *inquiry, units *all, struct unit *seed,
                             struct pl_selection *out)
{
    size_t count = PL_MIN(all->count, MOST_UNITS);
    PL_AUTO_FREE bool *is_alike = pl_alloc(count, sizeof *is_alike);
    double uneven[2];
    PL_AUTO_FREE double *own = direction_of(inquiry, seed, &uneven[0]);
    double alike = 0;
    for (size_t i = (size_t)(seed - all->at); i < count; i++) {
        PL_AUTO_FREE double *other = direction_of(inquiry, &all->at[i], &uneven[1]);
        double agreement = 0;
        for (size_t seat = 0; seat < inquiry->makeup->workers.seats; seat++)
            agreement += own[seat] * other[seat];
        is_alike[i] = !all->at[i].is_taken && agreement >= SAME_DIRECTION &&
                      uneven[1] >= fmax(UNEVEN, AS_UNEVEN * uneven[0]);
        alike += is_alike[i] ? all->at[i].score : 0;
    }
    double score = 0;
    for (size_t i = 0; i < count; i++) {
        struct unit *unit = &all->at[i];
        bool is_minor =
            unit->score < MUCH_SMALLER * seed->score || seed->score < MUCH_SMALLER * alike;
        if (unit != seed && !(is_alike[i] && is_minor))
            continue;
        unit->is_taken = true;
        score += unit->score;
        PL_EACH (part, unit->parts)
            PL_PUSH(out->parts, *part);
    }
    return score;
}

static double weigh_delay(const struct pl_charge *charge)
{
    return pl_weigh_cost(charge) + charge->critical / 1000;
}

/* The line that waits most, by whichever path. */
static void find_waiter(const struct pl_inquiry *inquiry, struct pl_finding *suspect)
{
    PL_ARRAY(double) waits = {0};
    struct pl_map index PL_CLEANUP(pl_map_deinit) = {0};
    double most = 0;
    PL_EACH (part, suspect->selection.parts) {
        const struct pl_charge *charge = &inquiry->blame->of_parts[*part];
        suspect->lost += pl_weigh_cost(charge);
        if (charge->waiter == PL_NONE)
            continue;
        const struct pl_path *call = &inquiry->makeup->paths->nodes.at[charge->waiter];
        double *wait = PL_FIND_OR_ADD(waits, index, (uintptr_t)call->name,
                                      pl_hash((uintptr_t)call->file, call->line));
        if ((*wait += charge->direct) > most) {
            most = *wait;
            suspect->waiter = charge->waiter;
        }
    }
    PL_RELEASE(waits);
}

/* On one thread in all, or in teams on each rank's first. */
static bool is_serial(const struct pl_inquiry *inquiry, const double *times,
                      const struct pl_finding *suspect)
{
    const struct pl_makeup *makeup = inquiry->makeup;
    double on_first = 0;
    PL_EACH (thread, makeup->graph->run->threads)
        if (pl_is_first_thread(*thread) &&
            makeup->graph->lanes.at[(*thread)->index].facts.is_in_team)
            on_first += times[(*thread)->index];
    double alone = fmax(suspect->most, pl_has_teams(&makeup->workers) ? on_first : 0);
    return alone >= SERIAL_SHARE * suspect->mean * inquiry->seats;
}

/* A finding names a function, so its fix is for all of that: for its small helpers too. */
static void add_helpers(const struct pl_inquiry *inquiry, units *all, double time,
                        struct pl_finding *suspect)
{
    const struct pl_makeup *makeup = inquiry->makeup;
    if (suspect->spot.path == PL_NONE)
        return;
    uint32_t named = makeup->named.at[suspect->spot.path];
    PL_EACH (unit, *all) {
        uint32_t path = unit->is_taken || unit->time > SMALL_HELPER * time ? PL_NONE : unit->id;
        while (path != PL_NONE && makeup->named.at[path] != named)
            path = makeup->paths->nodes.at[path].parent;
        unit->is_taken |= path != PL_NONE;
        for (size_t i = 0; path != PL_NONE && i < unit->parts.count; i++)
            PL_PUSH(suspect->selection.parts, unit->parts.at[i]);
    }
}

static void describe_cluster(struct pl_inquiry *inquiry, struct pl_finding *suspect, double score)
{
    const pl_indices *parts = &suspect->selection.parts;
    PL_AUTO_FREE double *times = by_lane(inquiry, parts, pl_weigh_time);
    pl_spread_over_ranks(inquiry, times, 0, suspect);
    suspect->is_moving = suspect->most - suspect->mean <= fmax(UNEVEN * suspect->most, score / 3);
    if (is_serial(inquiry, times, suspect))
        suspect->why = PL_WHY_SERIAL_SECTION;
    if (suspect->is_moving) {
        PL_AUTO_FREE double *delays = by_lane(inquiry, parts, weigh_delay);
        pl_spread_over_ranks(inquiry, delays, 0, suspect);
    } else {
        pl_spread_over_ranks(inquiry, times, suspect->mean, suspect);
    }
    find_waiter(inquiry, suspect);
    pl_locate_work(inquiry, &suspect->selection, weigh_delay, suspect);
}

/* Where different ranks are slow in the same step, balancing one function alone gains nothing. */
static void add_joint_suspect(struct pl_inquiry *inquiry, size_t first)
{
    struct pl_finding *joint = pl_add_suspect(inquiry, PL_WHY_IMBALANCE, PL_FIX_SHARE);
    for (const struct pl_finding *each = &inquiry->suspects.at[first]; each < joint; each++)
        PL_EACH (part, each->selection.parts)
            PL_PUSH(joint->selection.parts, *part);
    describe_cluster(inquiry, joint, 0);
    joint->is_joint = true;
}

void pl_suspect_uneven_work(struct pl_inquiry *inquiry)
{
    units all PL_CLEANUP(units_deinit) = gather_units(inquiry);
    size_t first = inquiry->suspects.count;
    for (size_t i = 0, clusters = 0; i < PL_MIN(all.count, MOST_UNITS) && clusters < MOST_CLUSTERS;
         i++) {
        if (all.at[i].is_taken)
            continue;
        clusters++;
        struct pl_selection selection = {0};
        double score = gather_cluster(inquiry, &all, &all.at[i], &selection);
        if (score < inquiry->least_gain / 2) {
            pl_selection_deinit(&selection);
            continue;
        }
        struct pl_finding *suspect = pl_add_suspect(inquiry, PL_WHY_IMBALANCE, PL_FIX_SHARE);
        suspect->selection = selection;
        describe_cluster(inquiry, suspect, score);
        add_helpers(inquiry, &all, all.at[i].time, suspect);
    }
    if (inquiry->suspects.count > first + 1)
        add_joint_suspect(inquiry, first);
}

static double weigh_critical(const struct pl_charge *charge)
{
    return charge->critical;
}

void pl_suspect_hot_code(struct pl_inquiry *inquiry)
{
    const struct pl_makeup *makeup = inquiry->makeup;
    units all PL_CLEANUP(units_deinit) = gather_units(inquiry);
    const struct unit *hottest = NULL;
    PL_EACH (unit, all)
        if (unit->critical > (hottest ? hottest->critical : 0) &&
            !pl_equal(makeup->paths->nodes.at[unit->id].name, PL_OUTSIDE_SLICES))
            hottest = unit;
    if (!hottest || pl_equal(makeup->paths->nodes.at[hottest->id].name, PL_NOT_SAMPLED))
        return;
    struct pl_finding *suspect = pl_add_suspect(inquiry, PL_WHY_HOT_CODE, PL_FIX_SCALE);
    suspect->factor = 0.5;
    pl_locate_work(inquiry, &(struct pl_selection){hottest->parts}, weigh_critical, suspect);
    /* The function, by whichever path it is called. */
    const struct pl_path *paths = makeup->paths->nodes.at;
    const char *name = paths[suspect->spot.path].name;
    bool with_callees = makeup->named.at[suspect->spot.path] != hottest->id;
    PL_EACH (unit, all) {
        uint32_t path = unit->id;
        while (with_callees && paths[path].name != name && paths[path].parent != PL_NONE)
            path = paths[path].parent;
        for (size_t i = 0; i < unit->parts.count && paths[path].name == name; i++)
            PL_PUSH(suspect->selection.parts, unit->parts.at[i]);
    }
    PL_AUTO_FREE double *times = by_lane(inquiry, &suspect->selection.parts, pl_weigh_time);
    pl_spread_over_ranks(inquiry, times, 0, suspect);
}
