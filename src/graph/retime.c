#include "graph/retime.h"

#include "graph/activity.h"
#include "graph/waiting.h"
#include "trace/share.h"

enum {
    /* Cost that a piece was too short to give up is taken from later ones, up to so many calls'. */
    CALLS_OF_CREDIT = 8,
};

struct lane_state {
    struct pl_costs costs;
    int64_t measured, now; /* the end of the last node, as it was and as it is */
    int64_t gap;
    double owed;
    bool is_closed;
    struct pl_window in_runtime; /* of its process, in measured time */
    uint64_t *counts;            /* of calls, by query group */
    uint32_t *likely_tally;      /* by site: 1 + an index */
    struct pl_map tally_index;
};

struct retiming {
    struct pl_graph *graph;
    struct pl_retime_options options;
    struct pl_retimed_lane *lanes;
    struct lane_state *states;
};

/* One member's part. */
struct part {
    struct retiming all;
    struct pl_work_bins bins;
};

struct value {
    int64_t start;
    uint32_t thread, site;
};

/* The latest measured starts of a node's sources: of sends that may be eager, and of the rest. */
struct latest {
    int64_t eager, needed;
};

_Static_assert(sizeof(struct latest) <= sizeof(struct value), "it lies in a value's place");

PL_HOT double cost_of(const struct lane_state *state, const struct pl_extra *extra, int part,
                      int64_t length, double fixed)
{
    int64_t on_cpu = length - extra->off_cpu[part] - extra->measuring[part];
    return (double)extra->measuring[part] + fixed +
           state->costs.sampling * (double)PL_MAX(on_cpu, 0);
}

PL_HOT int64_t compensate(struct lane_state *state, int64_t length, double cost)
{
    double owed = state->owed + cost;
    int64_t taken = owed < (double)length ? (int64_t)(owed + 1e-6) : length;
    double credit = CALLS_OF_CREDIT * (state->costs.inside + state->costs.outside);
    state->owed = PL_MIN(owed - (double)taken, credit);
    return length - PL_MIN(taken, length);
}

static void answer_queries(struct retiming *all, const struct pl_visit *visit, uint32_t site)
{
    struct pl_instance_query *query = &all->lanes[visit->lane_index].queries.at[site];
    if (!query->group || visit->node->end <= all->options.window.from)
        return;
    uint64_t count = ++all->states[visit->lane_index].counts[query->group];
    for (int i = 0; i < 2; i++)
        if (visit->node->start + pl_extra_of(visit)->lead == query->starts[i])
            query->instances[i] = count;
}

/* The window moves with the lane for as long as it is ahead. */
PL_HOT void shift_window(struct pl_window *shifted, struct pl_window window, int64_t measured,
                         int64_t now)
{
    if (PL_UNLIKELY(measured <= window.from))
        shifted->from = window.from + (now - measured);
    if (PL_UNLIKELY(window.to != INT64_MAX) && measured <= window.to)
        shifted->to = window.to + (now - measured);
}

PL_HOT int64_t useful_part(const struct lane_state *state, const struct pl_node *node, int64_t gap)
{
    if (PL_LIKELY(state->measured >= state->in_runtime.from && node->start <= state->in_runtime.to))
        return gap;
    return PL_MIN(pl_overlap(state->in_runtime, state->measured, node->start), gap);
}

static void depart(struct pl_sweep *sweep, const struct pl_visit *visit)
{
    struct part *part = sweep->context;
    struct lane_state *state = &part->all.states[visit->lane_index];
    struct pl_lane_facts *facts = &visit->lane->facts;
    struct pl_node *node = visit->node;
    struct pl_stretch *stretch = &visit->lane->stretches.at[node->stretch];
    int64_t gap = node->start - state->measured;
    if (!part->all.options.raw)
        gap = compensate(state, gap,
                         cost_of(state, pl_extra_of(visit), 0, gap,
                                 stretch->after == PL_NONE
                                     ? 0
                                     : pl_cost_before(&state->costs, stretch->kind_after)));
    if (PL_UNLIKELY(part->all.lanes[visit->lane_index].queries.count) && stretch->after != PL_NONE)
        answer_queries(&part->all, visit, stretch->after);
    pl_add_work(&part->bins, state->now, state->now + gap, stretch->activity);
    state->now += gap;
    state->gap = gap;
    if (PL_UNLIKELY(node->end > sweep->graph->traced_until)) {
        node->call_is_fixed = true;
        node->gap_is_fixed |= state->measured >= sweep->graph->traced_until;
        facts->closing = PL_MIN(facts->closing, visit->index);
    }
    if (!state->is_closed && (visit->index > facts->opening || facts->opening == PL_NONE))
        stretch->useful += useful_part(state, node, gap);
    if (PL_UNLIKELY(visit->index == facts->closing)) {
        facts->closed = state->now;
        state->is_closed = true;
    }
    shift_window(&facts->window, part->all.options.window, node->start, state->now);
    pl_send_onwards(sweep, visit, &(struct value){state->now, visit->lane_index, stretch->after});
}

PL_HOT bool may_be_eager(const struct pl_graph *graph, const struct pl_edge *edge)
{
    return edge->flags & PL_EDGE_OPTIONAL && edge->bytes <= graph->eager_limit;
}

static void merge(struct pl_sweep *sweep, struct pl_edge *edge, const void *sent, void *into,
                  bool is_first)
{
    const struct value *value = sent;
    struct latest *latest = into;
    if (is_first)
        *latest = (struct latest){INT64_MIN, INT64_MIN};
    int64_t *start = may_be_eager(sweep->graph, edge) ? &latest->eager : &latest->needed;
    *start = PL_MAX(*start, edge->source.start);
    edge->is_retimed = true;
    edge->source.start = value->start;
    edge->source.thread = value->thread;
    edge->source.site = value->site;
}

static void relay(struct pl_sweep *sweep, const struct pl_visit *visit, const void *merged)
{
    (void)merged;
    const struct pl_source *latest = &pl_edge_of(visit, 0)->source;
    for (uint32_t i = 1; i < visit->node->edge_count; i++)
        if (pl_edge_of(visit, i)->source.start > latest->start)
            latest = &pl_edge_of(visit, i)->source;
    visit->node->start = visit->node->end = latest->start;
    pl_send_onwards(sweep, visit, &(struct value){latest->start, latest->thread, latest->site});
}

PL_HOT void count_wait(struct pl_retimed_lane *lane, struct lane_state *state, uint32_t site,
                       const struct pl_wait *wait)
{
    const struct pl_source *source = &wait->edge->source;
    uint32_t *guess = &state->likely_tally[site];
    struct pl_wait_tally *tally = *guess ? &lane->waits.at[*guess - 1] : NULL;
    if (!tally || tally->source_thread != source->thread || tally->source_site != source->site ||
        tally->pattern != wait->edge->pattern) {
        tally = PL_FIND_OR_ADD(lane->waits, state->tally_index, pl_pair(site, wait->edge->pattern),
                               pl_pair(source->thread, source->site));
        *tally = (struct pl_wait_tally){site,         wait->edge->pattern, source->thread,
                                        source->site, tally->count,        tally->length};
        *guess = (uint32_t)(tally - lane->waits.at) + 1;
    }
    tally->count++;
    tally->length += wait->in_window;
}

PL_HOT void mark_off_network(const struct pl_graph *graph, const struct pl_visit *visit,
                             uint32_t site)
{
    const struct pl_site_facts *facts =
        &graph->run->threads.at[visit->lane_index]->state->decoder.sites.at[site];
    if (PL_UNLIKELY(visit->node->call_is_fixed ||
                    !pl_uses_network(facts->kind, facts->traits & PL_LOCAL)))
        for (uint32_t i = 0; i < visit->node->edge_count; i++)
            pl_edge_of(visit, i)->flags |= PL_EDGE_OFF_NETWORK;
}

/* A thread begins as long before or after its spawning as it did, but not before its process. */
static void move_begin(const struct retiming *all, const struct pl_visit *visit,
                       int64_t measured_spawn)
{
    struct lane_state *state = &all->states[visit->lane_index];
    struct pl_window window = all->options.window;
    const struct pl_run *run = all->graph->run;
    const struct pl_run_thread *first = run->threads.at[visit->lane_index]->process->threads.at;
    struct pl_lane_facts *facts = &visit->lane->facts;
    const struct pl_edge *edge = pl_edge_of(visit, 0);
    facts->is_spawned = edge->is_retimed;
    if (!facts->is_spawned)
        return;
    visit->node->start = PL_MIN(visit->node->start, measured_spawn);
    int64_t earliest = pl_thread_time(pl_clock_of(run, first), first, first->begin);
    state->now = PL_MAX(edge->source.start - (measured_spawn - visit->node->start),
                        PL_MAX(PL_MIN(earliest, visit->node->start), 0));
    facts->begin = facts->opened = state->now;
    /* It takes over the shift that its maker had by then. */
    int64_t shift = edge->source.start - measured_spawn;
    facts->window.from = window.from + (window.from == INT64_MIN ? 0 : shift);
    facts->window.to = window.to + (window.to == INT64_MAX ? 0 : shift);
}

static void arrive(struct pl_sweep *sweep, const struct pl_visit *visit, const void *merged)
{
    struct retiming *all = &((struct part *)sweep->context)->all;
    struct lane_state *state = &all->states[visit->lane_index];
    struct pl_node *node = visit->node;
    struct pl_stretch *stretch = &visit->lane->stretches.at[node->stretch];
    struct latest latest =
        merged ? *(const struct latest *)merged : (struct latest){INT64_MIN, INT64_MIN};
    int64_t measured_ready = PL_MAX(latest.eager, latest.needed);
    if (PL_UNLIKELY(!visit->index && visit->lane->facts.is_spawned))
        move_begin(all, visit, measured_ready);
    measured_ready = PL_MIN(PL_MAX(measured_ready, node->start), node->end);
    int64_t ready = state->now;
    for (uint32_t i = 0; i < node->edge_count; i++) {
        struct pl_edge *edge = pl_edge_of(visit, i);
        /* A call that had to wait longer for something else shows nothing about its sends. */
        bool is_untried = edge->flags & PL_EDGE_UNTRIED || latest.eager <= latest.needed;
        if (!edge->is_retimed || (is_untried && may_be_eager(sweep->graph, edge)))
            edge->flags &= (uint8_t)~PL_EDGE_HOLDS;
        if (edge->flags & PL_EDGE_HOLDS)
            ready = PL_MAX(ready, edge->source.start);
        node->call_is_fixed |= (edge->flags & PL_EDGE_UNMATCHED) != 0;
    }
    int64_t length = node->end - node->start;
    int64_t transfer = node->end - measured_ready;
    int64_t drift = (ready - state->now) - (measured_ready - node->start);
    if (!all->options.raw && stretch->after != PL_NONE) {
        /* Only the cost that fell after the wait has held anything up. */
        double cost = cost_of(state, pl_extra_of(visit), 1, length, 0);
        double after = length > transfer ? cost * (double)transfer / (double)length : cost;
        transfer = compensate(
            state, transfer,
            after + pl_cost_inside(&state->costs,
                                   visit->lane->stretches.at[visit->node->stretch].kind_after));
        drift += (int64_t)(cost - after);
    }
    if (node->start >= all->options.window.from && node->end <= all->options.window.to)
        stretch->drift += drift;
    state->measured = node->end;
    node->start = state->now;
    node->end = state->now = ready + transfer;
    if (!node->gap_is_fixed) {
        stretch->visits++;
        stretch->work += state->gap;
        stretch->switched_out += PL_MIN(pl_extra_of(visit)->switched_out[0], state->gap);
    }
    if (!node->call_is_fixed) {
        stretch->waited += ready - node->start;
        stretch->transfer += transfer;
    }
    if (PL_UNLIKELY(node->is_idle))
        visit->lane->facts.idle += pl_overlap(visit->lane->facts.window, ready, node->end);
    if (PL_UNLIKELY(visit->index == visit->lane->facts.opening))
        visit->lane->facts.opened = node->end;
    if (!merged)
        return;
    mark_off_network(sweep->graph, visit, stretch->after);
    struct pl_waiting waiting = pl_waiting_of(visit, visit->lane->facts.window);
    for (int i = 0; i < 2; i++)
        if (waiting.waits[i].in_window)
            count_wait(&all->lanes[visit->lane_index], state, stretch->after, &waiting.waits[i]);
}

/* A thread that neither starts nor ends the runtime goes by its process's first. */
static struct pl_window find_runtime(const struct pl_graph *graph,
                                     const struct pl_run_thread *thread)
{
    const struct pl_run_thread *first = thread->process->threads.at;
    const struct pl_lane *lane = &graph->lanes.at[first->index];
    struct pl_window window = PL_WHOLE_RUN;
    if (thread == first || graph->lanes.at[thread->index].facts.opening != PL_NONE)
        return window;
    if (lane->facts.opening != PL_NONE)
        window.from = PL_SPILL_AT(lane->nodes, lane->facts.opening)->end;
    const struct pl_node *closing = PL_SPILL_AT(lane->nodes, lane->facts.closing);
    uint32_t site = lane->stretches.at[closing->stretch].after;
    if (site != PL_NONE && first->state->decoder.sites.at[site].kind == PL_KIND_SHUTDOWN)
        window.to = closing->start;
    return window;
}

static void start_lane(struct retiming *all, uint32_t index)
{
    const struct pl_run *run = all->graph->run;
    const struct pl_run_thread *thread = run->threads.at[index];
    struct pl_lane *lane = &all->graph->lanes.at[index];
    size_t sites = thread->state->decoder.sites.count;
    all->states[index] = (struct lane_state){pl_costs_of(pl_clock_of(run, thread), thread->process),
                                             lane->facts.begin,
                                             lane->facts.begin,
                                             .in_runtime = find_runtime(all->graph, thread),
                                             .counts = pl_alloc(sites + 1, sizeof(uint64_t)),
                                             .likely_tally = pl_alloc(sites, sizeof(uint32_t))};
    lane->facts.opened = lane->facts.begin;
    lane->facts.window = all->options.window;
    pl_find_activity(lane, thread);
}

static void retime_part(struct pl_team *team, void *context)
{
    static const struct pl_pass pass = {false, sizeof(struct value), depart, merge, arrive, relay};
    struct part part = {*(struct retiming *)context};
    struct pl_graph *graph = part.all.graph;
    pl_work_bins_init(&part.bins, graph);
    for (uint32_t i = 0; i < graph->run->threads.count; i++)
        if (pl_owns(team, &graph->lanes.at[i]))
            start_lane(&part.all, i);
    pl_sweep(&pass, graph, team, &part);
    for (size_t i = 0; i < graph->run->threads.count; i++) {
        struct lane_state *state = &part.all.states[i];
        if (!pl_owns(team, &graph->lanes.at[i]))
            continue;
        graph->lanes.at[i].facts.end = state->now;
        free(state->counts);
        free(state->likely_tally);
        pl_map_deinit(&state->tally_index);
    }
    pl_work_bins_finish(&part.bins, graph, team);
}

void pl_retimed_lanes_deinit(struct pl_retimed_lane *lanes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        PL_RELEASE(lanes[i].queries);
        PL_RELEASE(lanes[i].waits);
    }
}

/* Threads that nothing waits for may outlast the others a little. That stays as it was. */
static void find_end(struct pl_graph *graph, int64_t outlasting)
{
    graph->end = INT64_MIN;
    graph->outlasting = outlasting;
    for (uint32_t i = 0; i < graph->run->threads.count; i++) {
        const struct pl_lane_facts *facts = &graph->lanes.at[i].facts;
        if (facts->bounds_run && facts->end + outlasting > graph->end) {
            graph->end = facts->end + outlasting;
            graph->last_lane = i;
        }
    }
    graph->end = PL_MAX(graph->end, outlasting);
}

void pl_retime(struct pl_graph *graph, struct pl_retime_options options,
               struct pl_retimed_lane *lanes)
{
    struct pl_team *team = graph->run->team;
    pl_give_order(team, PL_ORDER_RETIME, &options, sizeof options);
    PL_DISTRIBUTE_ARRAYS(graph, lanes, queries);
    int64_t outlasting = 0;
    if (!team || !team->own) {
        find_end(graph, 0);
        outlasting = PL_MAX(pl_run_length(graph->run) - graph->end, 0);
        pl_choose_bins(graph);
    }
    if (team) {
        int64_t bins[] = {graph->bin_width, (int64_t)graph->busy.count};
        pl_team_reduce(team, PL_REDUCE_MAX, bins, PL_COUNT(bins));
        graph->bin_width = bins[0];
        PL_EXTEND(graph->busy, (size_t)bins[1]);
    }
    PL_AUTO_FREE struct lane_state *states = pl_alloc(graph->run->threads.count, sizeof *states);
    pl_graph_pass(graph, retime_part, &(struct retiming){graph, options, lanes, states});
    PL_COLLECT_VALUES(graph, graph->lanes.at, facts);
    PL_COLLECT_ARRAYS(graph, graph->lanes.at, stretches);
    PL_COLLECT_ARRAYS(graph, graph->lanes.at, ingredients);
    PL_COLLECT_ARRAYS(graph, lanes, queries);
    PL_COLLECT_ARRAYS(graph, lanes, waits);
    find_end(graph, outlasting);
}
