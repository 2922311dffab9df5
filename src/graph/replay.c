#include "graph/replay.h"

#include "graph/sweep.h"
#include "trace/share.h"

struct marks {
    double opened[PL_MAX_SCENARIOS], closed[PL_MAX_SCENARIOS], now[PL_MAX_SCENARIOS];
};

struct lane_state {
    struct marks marks;
    int64_t last_end;
    /* What was saved since then, and is not yet in the bins. */
    int64_t saving_since;
    double saved[PL_MAX_SCENARIOS];
};

struct replay {
    struct pl_graph *graph;
    struct pl_replay_plan plan;
    const struct pl_replayed_lane *lanes;
    struct lane_state *states;
    struct pl_outcome_times *out;
    int64_t bin_width;
    bool models_network, removes_switches;
    int64_t (*gains)[PL_GAIN_BINS]; /* one member's */
};

PL_HOT const struct pl_weights *weights_of(const struct replay *replay,
                                           const struct pl_visit *visit)
{
    return &replay->lanes[visit->lane_index].weights.at[visit->node->stretch * replay->plan.count];
}

/* Spreads what was saved evenly up to `until`. */
static void bin_savings(struct replay *replay, struct lane_state *state, int64_t until)
{
    int64_t width = replay->bin_width;
    int64_t from = PL_MIN(PL_MAX(state->saving_since, 0), PL_GAIN_BINS * width - 1);
    int64_t to = PL_MAX(PL_MIN(until, PL_GAIN_BINS * width), from + 1);
    for (int64_t bin = from / width; bin * width < to; bin++) {
        double share = (double)(PL_MIN(to, (bin + 1) * width) - PL_MAX(from, bin * width)) /
                       (double)(to - from);
        for (size_t i = 0; i < replay->plan.count; i++)
            replay->gains[i][bin] += pl_bounded_time(state->saved[i] * share / 16);
    }
    memset(state->saved, 0, sizeof state->saved);
    state->saving_since = until;
}

/* The runtime's start and end are left as they are. */
PL_HOT bool counts_switches(const struct replay *replay, const struct pl_visit *visit)
{
    const struct pl_lane_facts *facts = &visit->lane->facts;
    return replay->removes_switches && visit->index >= facts->opening + 1 &&
           visit->index <= facts->closing;
}

static void depart(struct pl_sweep *sweep, const struct pl_visit *visit)
{
    struct replay *replay = sweep->context;
    struct lane_state *state = &replay->states[visit->lane_index];
    const struct pl_node *node = visit->node;
    const struct pl_weights *weights = weights_of(replay, visit);
    double *now = state->marks.now;
    int64_t gap = node->start - state->last_end;
    int64_t off =
        counts_switches(replay, visit) ? PL_MIN(pl_extra_of(visit)->switched_out[0], gap) : 0;
    for (size_t i = 0; i < replay->plan.count; i++) {
        double length = (double)gap;
        if (PL_UNLIKELY(off) && replay->plan.conditions[i].has_own_cores && !node->gap_is_fixed) {
            length -= (double)off;
            state->saved[i] += (double)off;
        }
        double changed =
            node->gap_is_fixed ? length : length * weights[i].gap_scale + weights[i].gap_added;
        /* Work that only moves saves nothing where it was; the waits that go show its phase. */
        state->saved[i] += weights[i].gap_added == 0 ? length - changed : 0;
        now[i] += changed;
    }
    if (PL_UNLIKELY(visit->index == visit->lane->facts.closing))
        memcpy(state->marks.closed, now, sizeof state->marks.closed);
    /* A long node gets bins of its own. */
    if (node->end - state->saving_since > replay->bin_width)
        bin_savings(replay, state, node->start);
    pl_send_onwards(sweep, visit, now);
}

PL_HOT double network_time(const struct pl_conditions *conditions, unsigned hops, float bytes)
{
    return hops * conditions->latency + bytes * conditions->time_per_byte;
}

static void merge(struct pl_sweep *sweep, struct pl_edge *edge, const void *sent, void *into,
                  bool is_first)
{
    const struct replay *replay = sweep->context;
    const double *starts = sent;
    double *latest = into;
    for (size_t i = 0; i < replay->plan.count; i++) {
        double time = edge->flags & PL_EDGE_HOLDS ? starts[i] : -0x1p62;
        if (PL_UNLIKELY(replay->models_network) && !(edge->flags & PL_EDGE_OFF_NETWORK))
            time += network_time(&replay->plan.conditions[i], edge->hops, edge->bytes);
        latest[i] = is_first || time > latest[i] ? time : latest[i];
    }
}

static void relay(struct pl_sweep *sweep, const struct pl_visit *visit, const void *merged)
{
    pl_send_onwards(sweep, visit, merged);
}

/* The least that a call's own operations take, however early their partners are. A small message
 * is there already; its sender spent the time to put it on the wire. */
static double own_network_time(const struct replay *replay, const struct pl_visit *visit,
                               const struct pl_conditions *conditions)
{
    double longest = 0;
    for (uint32_t i = 0; i < visit->node->edge_count; i++) {
        const struct pl_edge *edge = pl_edge_of(visit, i);
        bool is_small = edge->bytes <= replay->graph->eager_limit;
        if (!(edge->flags & PL_EDGE_OWN) || (edge->pattern == PL_PATTERN_LATE_SENDER && is_small))
            continue;
        unsigned hops = edge->is_round_trip ? 2 : edge->flags & PL_EDGE_HOLDS ? edge->hops : 0;
        double time = network_time(conditions, hops, edge->bytes);
        longest = PL_MAX(longest, time);
    }
    return longest;
}

static void arrive(struct pl_sweep *sweep, const struct pl_visit *visit, const void *merged)
{
    struct replay *replay = sweep->context;
    struct lane_state *state = &replay->states[visit->lane_index];
    const struct pl_node *node = visit->node;
    const struct pl_weights *weights = weights_of(replay, visit);
    const double *sources = merged;
    int64_t ready = node->start;
    for (uint32_t i = 0; merged && i < node->edge_count; i++)
        if (pl_edge_of(visit, i)->flags & PL_EDGE_HOLDS)
            ready = PL_MAX(ready, pl_edge_of(visit, i)->source.start);
    double length = (double)(node->end - node->start);
    double transfer = (double)PL_MAX(node->end - ready, 0);
    double off = counts_switches(replay, visit) && visit->index != visit->lane->facts.closing
                     ? (double)pl_extra_of(visit)->switched_out[1]
                     : 0;
    for (size_t i = 0; i < replay->plan.count; i++) {
        const struct pl_conditions *conditions = &replay->plan.conditions[i];
        struct pl_weights weight = node->call_is_fixed ? PL_UNCHANGED : weights[i];
        /* A thread begins as early as its spawning lets it. */
        bool is_spawned = sources && pl_is_spawning(visit);
        double start = is_spawned ? sources[i] - (length - transfer) : state->marks.now[i];
        double end = start;
        double rest = weight.uses_network ? 0 : transfer * weight.transfer_scale;
        if (PL_UNLIKELY(replay->models_network) && weight.uses_network)
            end += own_network_time(replay, visit, conditions);
        if (PL_UNLIKELY(off > 0) && conditions->has_own_cores && !node->call_is_fixed)
            rest = PL_MAX(rest - off, 0);
        if (sources && (!weight.is_detached || is_spawned))
            end = PL_MAX(end, sources[i]);
        state->marks.now[i] = end + rest;
        state->saved[i] += length - (end + rest - start);
    }
    if (PL_UNLIKELY(visit->index == visit->lane->facts.opening))
        memcpy(state->marks.opened, state->marks.now, sizeof state->marks.opened);
    if (node->end - state->saving_since > replay->bin_width)
        bin_savings(replay, state, node->end);
    state->last_end = node->end;
}

static void replay_part(struct pl_team *team, void *context)
{
    struct replay replay = *(struct replay *)context;
    struct pl_graph *graph = replay.graph;
    size_t count = replay.plan.count;
    int64_t gains[PL_MAX_SCENARIOS][PL_GAIN_BINS] = {0};
    replay.gains = gains;
    for (size_t lane = 0; lane < graph->run->threads.count; lane++) {
        struct lane_state *state = &replay.states[lane];
        if (!pl_owns(team, &graph->lanes.at[lane]))
            continue;
        state->last_end = state->saving_since = graph->lanes.at[lane].facts.begin;
        for (size_t i = 0; i < count; i++)
            state->marks.now[i] = state->marks.opened[i] = (double)state->last_end;
    }
    pl_sweep(&(struct pl_pass){false, count * sizeof(double), depart, merge, arrive, relay}, graph,
             team, &replay);
    for (size_t lane = 0; lane < graph->run->threads.count; lane++)
        if (pl_owns(team, &graph->lanes.at[lane]))
            bin_savings(&replay, &replay.states[lane], replay.states[lane].last_end);
    pl_team_reduce(team, PL_REDUCE_SUM, (int64_t *)gains, count * PL_GAIN_BINS);
    for (size_t i = 0; i < count && !team->own; i++)
        memcpy(replay.out[i].gains, gains[i], sizeof gains[i]);
}

static void find_times(const struct replay *replay, size_t scenario, struct pl_outcome_times *out)
{
    const struct pl_graph *graph = replay->graph;
    out->end = out->closed = 0;
    out->opened = 0x1p62;
    for (size_t lane = 0; lane < graph->run->threads.count; lane++) {
        const struct marks *marks = &replay->states[lane].marks;
        if (graph->lanes.at[lane].facts.bounds_run)
            out->end = PL_MAX(out->end, marks->now[scenario]);
        if (pl_is_first_thread(graph->run->threads.at[lane]))
            out->opened = PL_MIN(out->opened, marks->opened[scenario]);
        if (graph->lanes.at[lane].facts.bounds_parallel_part)
            out->closed = PL_MAX(out->closed, marks->closed[scenario]);
    }
    out->end += (double)graph->outlasting;
}

void pl_replay(struct pl_graph *graph, struct pl_replay_plan plan, struct pl_replayed_lane *lanes,
               struct pl_outcome_times *out)
{
    if (!graph->run->team || !graph->run->team->own)
        plan.length = graph->end;
    pl_give_order(graph->run->team, PL_ORDER_REPLAY, &plan, sizeof plan);
    PL_DISTRIBUTE_ARRAYS(graph, lanes, weights);
    PL_AUTO_FREE struct lane_state *states = pl_alloc(graph->run->threads.count, sizeof *states);
    struct replay replay = {graph, plan, lanes, states, out, pl_gain_bin_width(plan.length)};
    for (size_t i = 0; i < plan.count; i++) {
        replay.models_network |=
            plan.conditions[i].latency > 0 || plan.conditions[i].time_per_byte > 0;
        replay.removes_switches |= plan.conditions[i].has_own_cores;
    }
    pl_graph_pass(graph, replay_part, &replay);
    PL_COLLECT_VALUES(graph, states, marks);
    for (size_t i = 0; i < plan.count; i++)
        find_times(&replay, i, &out[i]);
}
