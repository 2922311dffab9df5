#include "advise/runtime/regions.h"

#include "advise/runtime/dependences.h"
#include "base/text.h"

enum {
    MOST_REGIONS = 1 << 22,
    MOST_NODES = 1 << 18,
    ALWAYS_TIMED = 16,  /* instances of a node */
    CROWDING_LANES = 3, /* the innermost, whose holders make way now and then */
};

static const uint32_t LATEST_TIME = 0xf0000000;

struct region {
    uint32_t entity;
    uint32_t node, holder; /* its own or 0; and the nearest that there is */
    uint8_t lane;          /* 0 if it has none */
    bool has_level, is_root;
    uintptr_t stack;
    uint64_t stamp;
    uint64_t start_work, iteration_work, longest;
};

struct links {
    uint32_t first_child, sibling;
    bool crowds; /* a region inside it found no lane */
};

struct pl_schedule pl_schedule;
struct pl_advice_node *pl_nodes;

static struct {
    struct region *at;
    uint32_t depth;
    struct links *links;
    bool *is_under_way; /* by entity */
    uint32_t lane_holders[PL_LANES];
    uint8_t lanes;
    bool is_in_root, has_stopped;
    uint64_t on_since, random;
    uint16_t next_free[PL_ADVICE_BINS]; /* no bin before that has room */
} all;

static void switch_on(bool is_on)
{
    uint64_t work = pl_advisor.context.work;
    if (is_on == pl_advisor.is_on)
        return;
    if (is_on) {
        /* What was not followed is a barrier. */
        pl_advisor.context.floor.lanes[0] = pl_schedule.top.lanes[0];
        all.on_since = pl_schedule.placed = work;
    } else {
        pl_place_work(&(struct pl_times){{pl_schedule.top.lanes[0]}});
        pl_nodes->work += work - all.on_since;
    }
    pl_advisor.is_on = is_on;
}

static void close_node(struct region *region)
{
    struct pl_advice_node *node = &pl_nodes[region->node];
    uint64_t work = pl_advisor.context.work - region->start_work;
    if (!region->node)
        return;
    node->work += work;
    node->longest += region->longest;
    all.is_under_way[region->entity] = false;
    if (region->lane && !pl_schedule.has_ended) {
        node->timed_work += work;
        node->span +=
            pl_schedule.top.lanes[region->lane] - pl_advisor.context.floor.lanes[region->lane];
    }
    if (region->lane)
        all.lanes--;
    region->node = region->lane = 0;
}

/* Loops that are under way have not been seen whole. */
static void switch_off(void)
{
    for (uint32_t i = all.depth; i-- > 0;) {
        if (all.at[i].has_level)
            pl_advisor.findings[all.at[i].entity].flags |= PL_WAS_CUT;
        close_node(&all.at[i]);
        all.at[i].has_level = false;
        all.at[i].holder = 0;
    }
    pl_nest.depth = 0;
    switch_on(false);
}

void pl_stop_following(enum pl_advice_stop why)
{
    pl_advisor.header.stops |= why;
    all.has_stopped = true;
    switch_off();
}

static void follow_options(void)
{
    const struct pl_advice_options *options = &pl_advisor.options;
    uint64_t work = pl_advisor.context.work;
    bool is_wanted = !all.has_stopped && work >= options->from && work < options->to &&
                     (all.is_in_root || !*options->within);
    if (PL_UNLIKELY(is_wanted != pl_advisor.is_on))
        is_wanted ? switch_on(true) : switch_off();
}

bool pl_regions_init(void)
{
    pl_nodes = pl_reserve(MOST_NODES * sizeof *pl_nodes);
    all.links = pl_reserve(MOST_NODES * sizeof *all.links);
    all.at = pl_reserve(MOST_REGIONS * sizeof *all.at);
    all.is_under_way = pl_reserve(1 << PL_SITE_BITS);
    if (!pl_nodes || !all.links || !all.at || !all.is_under_way)
        return false;
    pl_advisor.header.nodes = pl_nodes->instances = 1;
    follow_options();
    return true;
}

/* 0 if there is no room. */
static uint32_t find_child(uint32_t parent, uint32_t entity)
{
    uint32_t child = all.links[parent].first_child;
    while (child && pl_nodes[child].entity != entity)
        child = all.links[child].sibling;
    if (child)
        return child;
    if (pl_advisor.header.nodes == MOST_NODES) {
        pl_advisor.header.stops |= PL_RAN_OUT_OF_ROOM;
        return 0;
    }
    child = (uint32_t)pl_advisor.header.nodes++;
    pl_nodes[child] =
        (struct pl_advice_node){parent, entity, .first_work = pl_advisor.context.work};
    all.links[child].sibling = all.links[parent].first_child;
    return all.links[parent].first_child = child;
}

static void end_times(void)
{
    pl_advisor.header.stops |= PL_RAN_OUT_OF_TIME;
    pl_nodes->span = pl_schedule.top.lanes[0];
    pl_nodes->timed_work = pl_nodes->work + pl_advisor.context.work - all.on_since;
    pl_schedule.has_ended = true;
}

static void check_times(void)
{
    uint32_t latest = 0;
    for (size_t i = 0; i < PL_LANES; i++)
        latest = PL_MAX(latest, pl_schedule.top.lanes[i]);
    if (PL_UNLIKELY(latest > LATEST_TIME && !pl_schedule.has_ended))
        end_times();
}

/* There are few lanes. Regions that keep deeper ones from getting any are timed only at random. */
static void take_lane(struct region *region)
{
    if (all.lanes + 1 == PL_LANES) {
        for (size_t i = PL_LANES - CROWDING_LANES; i < PL_LANES; i++)
            all.links[all.lane_holders[i]].crowds = true;
        return;
    }
    all.random = all.random * 6364136223846793005 + 1442695040888963407;
    if (all.links[region->node].crowds && pl_nodes[region->node].instances > ALWAYS_TIMED &&
        all.random >> 62)
        return;
    region->lane = ++all.lanes;
    all.lane_holders[region->lane] = region->node;
    pl_advisor.context.floor.lanes[region->lane] = pl_schedule.top.lanes[region->lane];
    check_times();
}

static struct region *push(uint32_t entity, uintptr_t stack)
{
    if (PL_UNLIKELY(all.depth == MOST_REGIONS)) {
        pl_stop_following(PL_RAN_OUT_OF_ROOM);
        all.depth--;
    }
    uint32_t holder = all.depth ? all.at[all.depth - 1].holder : 0;
    uint64_t work = pl_advisor.context.work;
    struct region *region = &all.at[all.depth++];
    *region = (struct region){
        entity, 0, holder, .stack = stack, .start_work = work, .iteration_work = work};
    if (!pl_advisor.is_on || all.is_under_way[entity] ||
        !(region->node = find_child(holder, entity)))
        return region;
    region->holder = region->node;
    all.is_under_way[entity] = true;
    pl_nodes[region->node].instances++;
    take_lane(region);
    return region;
}

void pl_unwind_regions(uint32_t depth)
{
    while (all.depth > depth) {
        struct region *region = &all.at[--all.depth];
        if (region->has_level)
            pl_level_end();
        close_node(region);
        if (PL_UNLIKELY(region->is_root)) {
            all.is_in_root = false;
            follow_options();
        }
    }
}

uint32_t pl_enter_routine(uint32_t routine, uintptr_t stack)
{
    const char *within = pl_advisor.options.within;
    bool is_root = PL_UNLIKELY(*within) && !all.is_in_root &&
                   pl_equal(pl_advisor.texts + pl_advisor.entities[routine].name, within);
    all.is_in_root |= is_root;
    follow_options();
    struct region *region = push(routine, stack);
    region->is_root = is_root;
    if (PL_UNLIKELY(pl_advisor.options.counts_reuse))
        region->stamp = pl_nest.now += 1 << PL_SITE_BITS;
    return all.depth - 1;
}

bool pl_is_stale_stack(uintptr_t address, uint64_t stamp)
{
    if (address < (uintptr_t)__builtin_frame_address(0))
        return false;
    const struct region *owner = NULL;
    for (uint32_t i = all.depth; i-- > 0 && all.at[i].stack <= address;)
        owner = all.at[i].stamp ? &all.at[i] : owner;
    return owner && owner != all.at && stamp < owner->stamp;
}

void pl_iterate_loop(uint32_t loop, uint32_t depth, bool is_first, const struct pl_slot *slots,
                     uintptr_t stack)
{
    if (PL_UNLIKELY(is_first || all.depth != depth + 1))
        pl_unwind_regions(depth + !is_first);
    follow_options();
    if (is_first || all.depth != depth + 1) {
        struct region *region = push(loop, stack);
        region->has_level = pl_advisor.is_on && pl_level_begin(loop, slots, stack);
        return;
    }
    struct region *region = &all.at[depth];
    uint64_t work = pl_advisor.context.work;
    region->longest = PL_MAX(region->longest, work - region->iteration_work);
    region->iteration_work = work;
    if (region->node && !(++pl_nodes[region->node].iterations % PL_KEPT_ITERATIONS))
        check_times();
    if (region->has_level)
        pl_level_iterate();
}

static void widen_bins(void)
{
    uint64_t *bins = pl_schedule.bins;
    for (size_t i = 0; i < PL_ADVICE_BINS; i++) {
        bins[i] = i < PL_ADVICE_BINS / 2 ? bins[2 * i] + bins[2 * i + 1] : 0;
        all.next_free[i] = 0;
    }
    pl_schedule.bin_shift++;
}

static void place_pending(void)
{
    pl_schedule.bins[pl_schedule.pending_bin] += pl_schedule.pending;
    pl_schedule.pending = 0;
}

void pl_place_slowly(struct pl_times *ready)
{
    place_pending();
    uint64_t work = pl_advisor.context.work - pl_schedule.placed;
    pl_schedule.placed = pl_advisor.context.work;
    while (!pl_schedule.has_ended) {
        uint32_t wanted = ready->lanes[0] >> pl_schedule.bin_shift;
        uint64_t room = pl_advisor.options.processors
                            ? pl_advisor.options.processors << pl_schedule.bin_shift
                            : UINT64_MAX;
        uint32_t bin = wanted;
        while (bin < PL_ADVICE_BINS && pl_schedule.bins[bin] >= room)
            bin = PL_MAX(bin + 1, all.next_free[bin]);
        if (bin > wanted) {
            all.next_free[wanted] = (uint16_t)bin;
            ready->lanes[0] =
                (uint32_t)PL_MIN((uint64_t)bin << pl_schedule.bin_shift, LATEST_TIME + 1);
        }
        if (ready->lanes[0] > LATEST_TIME) {
            end_times();
        } else if (bin >= PL_ADVICE_BINS) {
            widen_bins();
        } else {
            uint64_t part = PL_MIN(work, room - pl_schedule.bins[bin]);
            pl_schedule.bins[bin] += part;
            if (!(work -= part))
                return;
        }
    }
}

void pl_regions_finish(void)
{
    pl_unwind_regions(0);
    all.has_stopped = true;
    switch_off();
    place_pending();
    if (!pl_schedule.has_ended) {
        pl_nodes->span = pl_schedule.top.lanes[0];
        pl_nodes->timed_work = pl_nodes->work;
    }
    pl_advisor.header.bin_width = UINT64_C(1) << pl_schedule.bin_shift;
}
