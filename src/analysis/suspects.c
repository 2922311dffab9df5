#include "analysis/suspects.h"

#include <math.h>

/* A function is named only if it holds this much of a suspect. */
static const double MOST_OF_SUSPECT = 0.6;
static const double NEARLY_ALL = 0.9;

struct pl_finding *pl_add_suspect(struct pl_inquiry *inquiry, enum pl_why why, enum pl_fix fix)
{
    PL_PUSH(inquiry->suspects,
            (struct pl_finding){why, PL_NO_SPOT, .hottest = PL_NO_SPOT, .companion = PL_NONE,
                                .call = PL_NONE, .waiter = PL_NONE, .fix = fix});
    return &PL_LAST(inquiry->suspects);
}

void pl_spread_over_ranks(const struct pl_inquiry *inquiry, const double *times, double from,
                          struct pl_finding *suspect)
{
    const struct pl_run *run = inquiry->makeup->graph->run;
    const struct pl_workers *workers = &inquiry->makeup->workers;
    /* Helpers have the seat after the last. */
    PL_AUTO_FREE double *of_seat = pl_alloc(workers->seats + 1, sizeof *of_seat);
    double all = 0;
    suspect->most = 0;
    for (size_t i = 0; i < run->threads.count; i++) {
        double *time = &of_seat[PL_MIN(workers->seat_of.at[i], workers->seats)];
        all += times[i];
        *time += times[i];
        suspect->most = fmax(suspect->most, *time);
    }
    suspect->mean = all / inquiry->seats;
    suspect->ranks.count = suspect->threads.count = 0;
    from = fmin(from, suspect->most);
    for (size_t i = 0; i < run->threads.count; i++) {
        double time = of_seat[PL_MIN(workers->seat_of.at[i], workers->seats)];
        if (times[i] <= 0 || time < from + (suspect->most - from) / 4)
            continue;
        pl_ranges_add(&suspect->ranks, run->threads.at[i]->process->rank);
        if (pl_has_teams(workers))
            pl_ranges_add(&suspect->threads, run->threads.at[i]->number);
    }
}

/* Of a function and all that it calls, whatever the call sites. */
struct subtree {
    double weight, all;
    double own_weight;
    double in_system; /* of its own time alone */
    bool has_calls;
};

static void add_up(const struct pl_makeup *makeup, struct subtree *trees)
{
    for (size_t id = makeup->named.count; id-- > 0;) {
        const struct pl_path *path = &makeup->paths->nodes.at[id];
        if (makeup->named.at[id] != id || path->parent == PL_NONE)
            continue;
        struct subtree *parent = &trees[makeup->named.at[path->parent]];
        parent->weight += trees[id].weight;
        parent->all += trees[id].all;
        parent->has_calls |= trees[id].has_calls;
    }
}

static uint32_t caller_of(const struct pl_makeup *makeup, uint32_t unit)
{
    uint32_t parent = makeup->paths->nodes.at[unit].parent;
    uint32_t user = parent == PL_NONE ? PL_NONE : makeup->paths->nodes.at[parent].user;
    return user == PL_NONE ? PL_NONE : makeup->named.at[user];
}

static bool is_used_elsewhere(const struct pl_makeup *makeup, const struct subtree *trees,
                              uint32_t unit)
{
    double elsewhere = 0;
    for (uint32_t id = 0; id < makeup->named.count; id++)
        if (id != unit && makeup->paths->nodes.at[id].name == makeup->paths->nodes.at[unit].name)
            elsewhere += trees[id].all;
    return trees[unit].all < NEARLY_ALL * (trees[unit].all + elsewhere);
}

/* A helper's name says little, so a caller that does nothing else is named in its place. */
static uint32_t choose_function(const struct pl_makeup *makeup, const struct subtree *trees,
                                uint32_t heaviest, double weight)
{
    uint32_t chosen = heaviest;
    for (uint32_t caller;
         (caller = caller_of(makeup, chosen)) != PL_NONE && caller_of(makeup, caller) != PL_NONE;
         chosen = caller) {
        const struct subtree *own = &trees[chosen];
        if (own->weight < MOST_OF_SUSPECT * weight && trees[caller].weight > own->weight)
            continue;
        bool is_helper = makeup->paths->nodes.at[chosen].is_inlined ||
                         own->in_system > MOST_OF_SUSPECT * own->all ||
                         is_used_elsewhere(makeup, trees, chosen);
        bool does_only_this =
            !trees[caller].has_calls && own->all >= NEARLY_ALL * trees[caller].all;
        if (!is_helper || !does_only_this)
            break;
    }
    return chosen;
}

/* Where in `function` the part was, or what called it from there. PL_NO_SPOT if it lies elsewhere.
 */
static struct pl_spot spot_within(const struct pl_makeup *makeup, const struct pl_part *part,
                                  uint32_t function)
{
    struct pl_spot spot = {part->owner, part->line, part->file};
    while (spot.path != PL_NONE && makeup->named.at[spot.path] != function) {
        const struct pl_path *path = &makeup->paths->nodes.at[spot.path];
        spot = (struct pl_spot){path->parent, path->call_line, path->call_file};
    }
    return spot;
}

static struct pl_spot heaviest_line(const struct pl_inquiry *inquiry,
                                    const struct pl_selection *selection,
                                    double (*weigh)(const struct pl_charge *), uint32_t function)
{
    PL_ARRAY(double) weights = {0};
    struct pl_map index PL_CLEANUP(pl_map_deinit) = {0};
    struct pl_spot best = PL_NO_SPOT;
    double most = -1;
    PL_EACH (part, selection->parts) {
        struct pl_spot spot =
            spot_within(inquiry->makeup, &inquiry->makeup->parts.at[*part], function);
        if (spot.path == PL_NONE)
            continue;
        double *weight = PL_FIND_OR_ADD(weights, index, (uintptr_t)spot.file, spot.line);
        if ((*weight += weigh(&inquiry->blame->of_parts[*part])) > most) {
            most = *weight;
            best = spot;
        }
    }
    PL_RELEASE(weights);
    return best;
}

void pl_locate_loop(const struct pl_inquiry *inquiry, const struct pl_selection *selection,
                    double (*weigh)(const struct pl_charge *), struct pl_finding *suspect)
{
    const struct pl_makeup *makeup = inquiry->makeup;
    const struct pl_paths *tree = makeup->paths->structure;
    PL_AUTO_FREE double *weights = pl_alloc(tree->nodes.count, sizeof *weights);
    PL_EACH (part, selection->parts)
        if (makeup->parts.at[*part].in_structure != PL_NONE)
            weights[makeup->parts.at[*part].in_structure] +=
                weigh(&inquiry->blame->of_parts[*part]);
    PL_EACH (piece, selection->calls)
        weights[makeup->pieces.at[*piece].call_in_structure] +=
            weigh(&inquiry->blame->of_calls[*piece]);
    const char *function =
        suspect->spot.path == PL_NONE ? NULL : makeup->paths->nodes.at[suspect->spot.path].name;
    double in_function = 0;
    for (size_t id = tree->nodes.count; id-- > 0;) {
        const struct pl_path *node = &tree->nodes.at[id];
        if (node->parent != PL_NONE)
            weights[node->parent] += weights[id];
        in_function = node->name == function ? fmax(in_function, weights[id]) : in_function;
    }
    /* A node comes after those around it. */
    suspect->loop = NULL;
    for (size_t id = 0; id < tree->nodes.count; id++) {
        const struct pl_path *node = &tree->nodes.at[id];
        if (node->kind == PL_KIND_LOOP && node->user != PL_NONE &&
            tree->nodes.at[node->user].name == function &&
            weights[id] > MOST_OF_SUSPECT * in_function)
            suspect->loop = node->name;
    }
}

void pl_locate_work(const struct pl_inquiry *inquiry, const struct pl_selection *selection,
                    double (*weigh)(const struct pl_charge *), struct pl_finding *suspect)
{
    const struct pl_makeup *makeup = inquiry->makeup;
    PL_AUTO_FREE struct subtree *trees = pl_alloc(makeup->named.count, sizeof *trees);
    PL_EACH (part, makeup->parts) {
        trees[pl_unit_of(makeup, part)].all += pl_work_of(makeup, part);
        trees[pl_unit_of(makeup, part)].in_system +=
            part->path == part->owner ? 0 : pl_work_of(makeup, part);
    }
    PL_EACH (piece, makeup->pieces)
        if (!pl_is_moment(pl_call_kind(makeup, piece)))
            trees[makeup->named.at[piece->call]].has_calls = true;
    uint32_t heaviest = PL_NONE;
    double weight = 0;
    PL_EACH (index, selection->parts) {
        uint32_t unit = pl_unit_of(makeup, &makeup->parts.at[*index]);
        trees[unit].weight += weigh(&inquiry->blame->of_parts[*index]);
        weight += weigh(&inquiry->blame->of_parts[*index]);
        if (heaviest == PL_NONE || trees[unit].weight > trees[heaviest].weight)
            heaviest = unit;
    }
    if (heaviest == PL_NONE)
        return;
    for (size_t id = 0; id < makeup->named.count; id++)
        trees[id].own_weight = trees[id].weight;
    add_up(makeup, trees);
    uint32_t chosen = choose_function(makeup, trees, heaviest, weight);
    suspect->spot = heaviest_line(inquiry, selection, weigh, chosen);
    pl_locate_loop(inquiry, selection, weigh, suspect);
    if (trees[heaviest].weight < MOST_OF_SUSPECT * weight && chosen != heaviest)
        suspect->hottest = heaviest_line(inquiry, selection, weigh, heaviest);
    PL_EACH (index, selection->parts) {
        const struct pl_part *part = &makeup->parts.at[*index];
        uint32_t unit = pl_unit_of(makeup, part);
        if (spot_within(makeup, part, chosen).path == PL_NONE &&
            (suspect->companion == PL_NONE ||
             trees[unit].own_weight > trees[suspect->companion].own_weight))
            suspect->companion = unit;
    }
    if (suspect->companion != PL_NONE)
        suspect->companion =
            trees[suspect->companion].all < (1 - NEARLY_ALL) * trees[chosen].all / 2
                ? PL_NONE
                : choose_function(makeup, trees, suspect->companion, 0);
}
