#include "graph/sweep.h"

#include "base/heap.h"

enum {
    TURN = 256,
    AHEAD = 24,
    LANES_AHEAD = 48,
    LANES_IN_CACHE = 128,
    VISITS_PER_SLICE = 64,
    VISITS_PER_ROUND = 1 << 14,
    VISITS_PER_EVICTION = 1 << 18,
    BYTES_PER_EVICTION = 16 << 20,
    LETTERS_WORTH_A_ROUND = 16,
};

/* The values that have come for one node. The merged value follows it. */
struct slot {
    uint64_t count;
};

struct cursor {
    struct pl_visit visit;
    uint32_t left;   /* nodes, with the present one */
    uint32_t needed; /* values that the present one waits for */
    uint32_t slot;   /* of the present one, or PL_NONE */
    uint32_t early;  /* later nodes that have a slot */
    uint32_t latest_link;
    bool has_departed, is_blocked;
};

struct junction {
    uint32_t lane, index, slot;
};

struct pl_sweep_state {
    struct cursor *cursors;
    pl_heap ready;
    PL_ARRAY(struct junction) complete;
    struct pl_map early; /* slots by lane and node, for nodes that no cursor is at */
    pl_buffer slots;
    pl_indices spare_slots;
    size_t slot_size;
    void *scratch; /* a value that stays in place while slots move */
    uint64_t visits, unfinished, posted;
    int64_t slice_mask;
    uint32_t last_lane;
    bool has_many_lanes;
    bool others_wait; /* for what a junction has just sent them */
};

PL_HOT struct slot *slot_at(const struct pl_sweep_state *state, uint32_t index)
{
    return (struct slot *)(state->slots.at + index * state->slot_size);
}

PL_HOT uint32_t take_slot(struct pl_sweep_state *state)
{
    if (PL_UNLIKELY(!state->spare_slots.count)) {
        PL_PUSH(state->spare_slots, (uint32_t)(state->slots.count / state->slot_size));
        PL_EXTEND(state->slots, state->slots.count + state->slot_size);
    }
    uint32_t index = state->spare_slots.at[--state->spare_slots.count];
    slot_at(state, index)->count = 0;
    return index;
}

PL_HOT uint32_t count_needed(const struct pl_sweep *sweep, const struct pl_visit *visit)
{
    uint32_t count = 0;
    if (sweep->pass->is_backward)
        for (uint32_t link = visit->node->link; link;
             link = PL_SPILL_AT(visit->lane->links, link - 1)->next)
            count++;
    else
        for (uint32_t i = 0; i < visit->node->edge_count; i++)
            count += (pl_edge_of(visit, i)->flags & PL_EDGE_LINKED) != 0;
    return count;
}

static struct pl_visit visit_junction(const struct pl_sweep *sweep, uint32_t lane, uint32_t index)
{
    struct pl_lane *junctions = &sweep->graph->lanes.at[lane];
    struct pl_node *node = PL_SPILL_AT(junctions->nodes, index);
    return (struct pl_visit){junctions, node, lane, index, node->first_edge};
}

PL_HOT void make_ready(struct pl_sweep *sweep, struct cursor *cursor)
{
    int64_t time = cursor->visit.node->start & sweep->state->slice_mask;
    cursor->is_blocked = false;
    pl_heap_push(&sweep->state->ready, sweep->pass->is_backward ? -time : time,
                 cursor->visit.lane_index);
}

/* A junction's count starts below zero, so that its links are counted once. */
static void receive_at_junction(struct pl_sweep *sweep, struct pl_link to, struct pl_edge *edge,
                                const void *value)
{
    struct pl_sweep_state *state = sweep->state;
    uint32_t index = pl_map_get(&state->early, to.lane, to.node);
    bool is_first = index == PL_NONE;
    if (is_first) {
        struct pl_visit visit = visit_junction(sweep, to.lane, to.node);
        index = take_slot(state);
        slot_at(state, index)->count -= count_needed(sweep, &visit);
        pl_map_set(&state->early, to.lane, to.node, index);
    }
    struct slot *slot = slot_at(state, index);
    sweep->pass->merge(sweep, edge, value, slot + 1, is_first);
    if (!++slot->count)
        PL_PUSH(state->complete,
                (struct junction){to.lane, to.node, pl_map_take(&state->early, to.lane, to.node)});
}

static void receive(struct pl_sweep *sweep, struct pl_link to, const void *value)
{
    struct pl_sweep_state *state = sweep->state;
    struct pl_edge *edge = sweep->pass->is_backward
                               ? NULL
                               : PL_SPILL_AT(sweep->graph->lanes.at[to.lane].edges, to.edge);
    if (pl_is_junction_lane(sweep->graph, to.lane)) {
        receive_at_junction(sweep, to, edge, value);
        return;
    }
    struct cursor *cursor = &state->cursors[to.lane];
    uint32_t index = cursor->slot;
    if (to.node != cursor->visit.index) {
        if ((to.node > cursor->visit.index) == sweep->pass->is_backward)
            return; /* it went on, to break a cycle */
        if ((index = pl_map_get(&state->early, to.lane, to.node)) == PL_NONE) {
            pl_map_set(&state->early, to.lane, to.node, index = take_slot(state));
            cursor->early++;
        }
    } else if (!cursor->left) {
        return;
    } else if (index == PL_NONE) {
        index = cursor->slot = take_slot(state);
    }
    struct slot *slot = slot_at(state, index);
    sweep->pass->merge(sweep, edge, value, slot + 1, !slot->count++);
    if (index == cursor->slot && cursor->is_blocked && slot->count >= cursor->needed)
        make_ready(sweep, cursor);
}

PL_HOT void send(struct pl_sweep *sweep, struct pl_link to, const void *value)
{
    struct pl_team *team = sweep->team;
    uint32_t member = team->size == 1 ? 0 : pl_owner(team, &sweep->graph->lanes.at[to.lane]);
    if (member == team->own) {
        receive(sweep, to, value);
    } else {
        sweep->state->posted++;
        pl_buffer_add(&team->out[member], &to, sizeof to);
        pl_buffer_add(&team->out[member], value, sweep->pass->value_size);
    }
}

void pl_send_onwards(struct pl_sweep *sweep, const struct pl_visit *visit, const void *value)
{
    for (uint32_t next = visit->node->link; next;) {
        const struct pl_link *link = PL_SPILL_AT(visit->lane->links, next - 1);
        next = link->next;
        send(sweep, *link, value);
    }
}

void pl_send_back(struct pl_sweep *sweep, const struct pl_edge *edge, const void *value)
{
    send(sweep, (struct pl_link){edge->source.lane, edge->source.node}, value);
}

/* A list's chunks are pages, across whose ends the processor does not fetch ahead by itself. */
PL_HOT void prefetch(const struct cursor *cursor, int ahead)
{
    const struct pl_visit *visit = &cursor->visit;
    const struct pl_lane *lane = visit->lane;
    uint32_t step = (uint32_t)ahead;
    if (visit->index + step < lane->nodes.count)
        __builtin_prefetch(PL_SPILL_AT(lane->nodes, visit->index + step));
    if (visit->first_edge + step < lane->edges.count)
        __builtin_prefetch(PL_SPILL_AT(lane->edges, visit->first_edge + step));
    if (cursor->latest_link + step < lane->links.count)
        __builtin_prefetch(PL_SPILL_AT(lane->links, cursor->latest_link + step));
}

/* With many lanes, what was fetched during a lane's last turn is gone by its next. So it is fetched
 * while a lane of a lower number has its turn; and before that, the tables that lead to it. */
PL_HOT void prefetch_lanes_after(const struct pl_sweep *sweep, uint32_t index)
{
    const struct cursor *cursors = sweep->state->cursors;
    if (index + 2 * LANES_AHEAD >= sweep->graph->run->threads.count)
        return;
    const struct cursor *far = &cursors[index + 2 * LANES_AHEAD];
    if (far->left) {
        const struct pl_lane *lane = far->visit.lane;
        __builtin_prefetch(lane->nodes.chunks.at + far->visit.index / PL_SPILL_CHUNK);
        if (lane->links.count && lane->edges.count) {
            __builtin_prefetch(lane->edges.chunks.at + far->visit.first_edge / PL_SPILL_CHUNK);
            __builtin_prefetch(lane->links.chunks.at + far->latest_link / PL_SPILL_CHUNK);
        }
    }
    const struct cursor *near = &cursors[index + LANES_AHEAD];
    for (int ahead = 0; near->left && ahead < AHEAD / 2; ahead += 2)
        prefetch(near, sweep->pass->is_backward ? -ahead : ahead);
}

PL_HOT void move_on(struct pl_sweep *sweep, struct cursor *cursor)
{
    struct pl_sweep_state *state = sweep->state;
    struct pl_visit *visit = &cursor->visit;
    if (cursor->slot != PL_NONE)
        PL_PUSH(state->spare_slots, cursor->slot);
    cursor->slot = PL_NONE;
    cursor->has_departed = false;
    if (!--cursor->left) {
        state->unfinished--;
        return;
    }
    if (sweep->pass->is_backward) {
        visit->index--;
        visit->node = PL_SPILL_AT(visit->lane->nodes, visit->index);
        visit->first_edge -= visit->node->edge_count;
    } else {
        visit->first_edge += visit->node->edge_count;
        visit->index++;
        visit->node = PL_SPILL_AT(visit->lane->nodes, visit->index);
    }
    cursor->latest_link = visit->node->link ? visit->node->link : cursor->latest_link;
    if (!state->has_many_lanes)
        prefetch(cursor, sweep->pass->is_backward ? -AHEAD : AHEAD);
    if (cursor->early) {
        cursor->slot = pl_map_take(&state->early, visit->lane_index, visit->index);
        cursor->early -= cursor->slot != PL_NONE;
    }
}

static void take_turn(struct pl_sweep *sweep, struct cursor *cursor)
{
    struct pl_sweep_state *state = sweep->state;
    for (int i = 0; i < TURN && cursor->left; i++) {
        if (!cursor->has_departed) {
            cursor->has_departed = true;
            cursor->needed = count_needed(sweep, &cursor->visit);
            sweep->pass->depart(sweep, &cursor->visit);
        }
        const struct slot *slot = cursor->slot == PL_NONE ? NULL : slot_at(state, cursor->slot);
        if ((slot ? slot->count : 0) < cursor->needed) {
            cursor->is_blocked = true;
            return;
        }
        sweep->pass->arrive(sweep, &cursor->visit, slot ? slot + 1 : NULL);
        move_on(sweep, cursor);
        if (PL_UNLIKELY(++state->visits % VISITS_PER_EVICTION == 0))
            PL_EACH (spill, sweep->graph->spills)
                pl_spill_evict(spill);
    }
    if (cursor->left)
        make_ready(sweep, cursor);
}

static void relay_complete(struct pl_sweep *sweep)
{
    struct pl_sweep_state *state = sweep->state;
    while (state->complete.count) {
        struct junction junction = state->complete.at[--state->complete.count];
        struct pl_visit visit = visit_junction(sweep, junction.lane, junction.index);
        memcpy(state->scratch, slot_at(state, junction.slot) + 1, sweep->pass->value_size);
        PL_PUSH(state->spare_slots, junction.slot);
        uint64_t posted = state->posted;
        sweep->pass->relay(sweep, &visit, state->scratch);
        state->others_wait |= state->posted - posted >= LETTERS_WORTH_A_ROUND;
    }
}

static void work_for_a_round(struct pl_sweep *sweep)
{
    struct pl_sweep_state *state = sweep->state;
    for (uint64_t until = state->visits + VISITS_PER_ROUND;
         state->ready.count && state->visits < until && !state->others_wait;) {
        struct cursor *cursor = &state->cursors[state->ready.at[0].index];
        pl_heap_pop(&state->ready);
        if (state->has_many_lanes && cursor->visit.lane_index > state->last_lane)
            prefetch_lanes_after(sweep, cursor->visit.lane_index);
        state->last_lane = cursor->visit.lane_index;
        take_turn(sweep, cursor);
        relay_complete(sweep);
    }
}

static void read_letters(struct pl_sweep *sweep)
{
    for (uint32_t member = 0; member < sweep->team->size; member++) {
        struct pl_cursor letters = pl_team_letter(sweep->team, member);
        for (struct pl_link to; pl_cursor_copy(&letters, &to, sizeof to);)
            receive(sweep, to, pl_cursor_take(&letters, sweep->pass->value_size));
    }
    relay_complete(sweep);
}

static int64_t find_slices(struct pl_sweep *sweep)
{
    double lengths = 0;
    double nodes = 0;
    for (size_t i = 0; i < sweep->graph->run->threads.count; i++) {
        const struct pl_lane *lane = &sweep->graph->lanes.at[i];
        if (pl_owns(sweep->team, lane)) {
            lengths += (double)lane->facts.end - (double)lane->facts.begin;
            nodes += lane->nodes.count;
        }
    }
    return pl_slice_mask(sweep->team, lengths, nodes, VISITS_PER_SLICE);
}

/* Junctions lie scattered among all other nodes, and a fault maps far more than one page. So what
 * is resident follows the distance covered, not the number of visits. */
static void relay_unlinked(struct pl_sweep *sweep, uint32_t lane_index)
{
    const struct pl_lane *lane = &sweep->graph->lanes.at[lane_index];
    intptr_t evicted_at = 0;
    for (uint32_t index = 0; index < lane->nodes.count; index++) {
        struct pl_visit visit = visit_junction(sweep, lane_index, index);
        if (!visit.node->link)
            sweep->pass->relay(sweep, &visit, NULL);
        if (labs((intptr_t)visit.node - evicted_at) > BYTES_PER_EVICTION) {
            pl_spill_evict(&sweep->graph->spills.at[lane->member]);
            evicted_at = (intptr_t)visit.node;
        }
    }
}

static void start_lanes(struct pl_sweep *sweep)
{
    const struct pl_graph *graph = sweep->graph;
    bool backward = sweep->pass->is_backward;
    for (uint32_t i = 0; i < graph->lanes.count; i++) {
        struct pl_lane *lane = &graph->lanes.at[i];
        if (!pl_owns(sweep->team, lane))
            continue;
        if (!pl_is_junction_lane(graph, i)) {
            uint32_t index = backward ? lane->nodes.count - 1 : 0;
            /* The last node is no call, so it has no edges. */
            sweep->state->cursors[i] = (struct cursor){
                {lane, PL_SPILL_AT(lane->nodes, index), i, index, backward ? lane->edges.count : 0},
                lane->nodes.count,
                .slot = PL_NONE};
            make_ready(sweep, &sweep->state->cursors[i]);
            sweep->state->unfinished++;
            continue;
        }
        if (backward)
            relay_unlinked(sweep, i);
    }
    relay_complete(sweep);
}

/* False if all lanes of all members are at their ends. */
static bool break_cycles(struct pl_sweep *sweep)
{
    int64_t unfinished = (int64_t)sweep->state->unfinished;
    pl_team_reduce(sweep->team, PL_REDUCE_SUM, &unfinished, 1);
    for (size_t i = 0; i < sweep->graph->run->threads.count && unfinished; i++) {
        struct cursor *cursor = &sweep->state->cursors[i];
        if (cursor->is_blocked) {
            cursor->needed = 0;
            make_ready(sweep, cursor);
        }
    }
    return unfinished;
}

void pl_sweep(const struct pl_pass *pass, struct pl_graph *graph, struct pl_team *team,
              void *context)
{
    PL_AUTO_FREE struct cursor *cursors = pl_alloc(graph->run->threads.count, sizeof *cursors);
    PL_AUTO_FREE void *scratch = pl_alloc(1, pass->value_size);
    struct pl_sweep_state state = {cursors, .slot_size = sizeof(struct slot) + pass->value_size,
                                   .scratch = scratch};
    struct pl_sweep sweep = {pass, graph, team, context, &state};
    state.has_many_lanes = graph->run->threads.count > LANES_IN_CACHE;
    state.slice_mask = find_slices(&sweep);
    start_lanes(&sweep);
    for (struct pl_rounds rounds = PL_FIRST_ROUND;;) {
        if (rounds.may_work)
            work_for_a_round(&sweep);
        state.others_wait = false;
        if (pl_team_round(team, &rounds, state.ready.count ? state.ready.at[0].time : INT64_MAX))
            read_letters(&sweep);
        else if (!break_cycles(&sweep))
            break;
    }
    PL_RELEASE(state.ready);
    PL_RELEASE(state.complete);
    PL_RELEASE(state.slots);
    PL_RELEASE(state.spare_slots);
    pl_map_deinit(&state.early);
}
