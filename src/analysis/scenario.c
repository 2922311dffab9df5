#include "analysis/scenario.h"

void pl_scenario_init(struct pl_scenario *scenario, const struct pl_makeup *makeup,
                      const struct pl_scenario *base)
{
    *scenario =
        (struct pl_scenario){makeup, pl_alloc(makeup->parts.count, sizeof *scenario->factors),
                             pl_alloc(makeup->pieces.count, sizeof *scenario->weights)};
    for (size_t i = 0; i < makeup->parts.count; i++)
        scenario->factors[i] = base ? base->factors[i] : 1;
    for (size_t i = 0; i < makeup->pieces.count; i++)
        scenario->weights[i] = base ? base->weights[i] : PL_UNCHANGED;
    if (base)
        scenario->conditions = base->conditions;
}

void pl_scenario_deinit(struct pl_scenario *scenario)
{
    free(scenario->factors);
    free(scenario->weights);
    *scenario = (struct pl_scenario){0};
}

void pl_scenario_scale(struct pl_scenario *scenario, const struct pl_selection *selection,
                       double factor)
{
    PL_EACH (part, selection->parts)
        scenario->factors[*part] *= factor;
    PL_EACH (piece, selection->calls)
        scenario->weights[*piece].transfer_scale *= (float)factor;
}

void pl_scenario_detach(struct pl_scenario *scenario, const struct pl_selection *selection)
{
    PL_EACH (piece, selection->calls)
        scenario->weights[*piece].is_detached = true;
}

void pl_scenario_set_network(struct pl_scenario *scenario, double latency, double time_per_byte)
{
    const struct pl_makeup *makeup = scenario->makeup;
    scenario->conditions.latency = latency;
    scenario->conditions.time_per_byte = time_per_byte;
    for (size_t i = 0; i < makeup->pieces.count; i++)
        scenario->weights[i].uses_network =
            pl_uses_network(pl_call_kind(makeup, &makeup->pieces.at[i]),
                            pl_call_is_local(makeup, &makeup->pieces.at[i]));
    /* Failed polls in the midst of work are communication too. */
    for (size_t i = 0; i < makeup->parts.count; i++)
        if (makeup->paths->nodes.at[makeup->parts.at[i].owner].kind > PL_KIND_REGION)
            scenario->factors[i] = 0;
}

void pl_scenario_smooth(struct pl_scenario *scenario)
{
    const struct pl_makeup *makeup = scenario->makeup;
    PL_AUTO_FREE double *work = pl_alloc(makeup->pieces.count, sizeof *work);
    PL_AUTO_FREE double *visits = pl_alloc(makeup->pieces.count, sizeof *visits);
    PL_EACH (piece, makeup->pieces) {
        work[piece->group] += (double)piece->stretch->work;
        visits[piece->group] += (double)piece->stretch->visits;
    }
    for (size_t i = 0; i < makeup->pieces.count; i++) {
        uint32_t group = makeup->pieces.at[i].group;
        scenario->weights[i].gap_scale = 0;
        scenario->weights[i].gap_added = (float)(work[group] / PL_MAX(visits[group], 1));
    }
}

static struct pl_weights weights_of(const struct pl_scenario *scenario, size_t index)
{
    const struct pl_piece *piece = &scenario->makeup->pieces.at[index];
    double scale = 1;
    for (uint32_t i = piece->first_part; i < piece->first_part + piece->part_count; i++)
        scale += scenario->makeup->parts.at[i].share * (scenario->factors[i] - 1);
    struct pl_weights weights = scenario->weights[index];
    weights.gap_scale *= (float)PL_MAX(scale, 0);
    return weights;
}

struct batches {
    const struct pl_scenario *scenarios;
    size_t count, each;
    struct pl_outcome_times *out;
};

static void replay_batch(size_t index, void *context)
{
    const struct batches *batches = context;
    size_t first = index * batches->each;
    const struct pl_scenario *scenarios = batches->scenarios + first;
    const struct pl_makeup *makeup = scenarios->makeup;
    size_t lane_count = makeup->graph->run->threads.count;
    struct pl_replay_plan plan = {.count = PL_MIN(batches->each, batches->count - first)};
    PL_AUTO_FREE struct pl_replayed_lane *lanes = pl_alloc(lane_count, sizeof *lanes);
    for (size_t piece = 0; piece < makeup->pieces.count; piece++)
        for (size_t i = 0; i < plan.count; i++)
            PL_PUSH(lanes[makeup->pieces.at[piece].lane].weights, weights_of(&scenarios[i], piece));
    for (size_t i = 0; i < plan.count; i++)
        plan.conditions[i] = scenarios[i].conditions;
    pl_replay(makeup->graph, plan, lanes, batches->out + first);
    for (size_t i = 0; i < lane_count; i++)
        PL_RELEASE(lanes[i].weights);
}

void pl_predict(const struct pl_scenario *scenarios, size_t count, struct pl_outcome_times *out)
{
    /* A scenario costs far less than a pass, and each pass has its own part of the graph in memory.
     */
    enum {
        LEAST_IN_A_PASS = 4,
        MOST_AT_ONCE = 4
    };
    if (!count)
        return;
    size_t cores = pl_graph_passes_are_serial(scenarios->makeup->graph) ? pl_core_count() : 1;
    cores = PL_MIN(cores, MOST_AT_ONCE);
    size_t each = PL_MAX((count + cores - 1) / cores, LEAST_IN_A_PASS);
    struct batches batches = {scenarios, count, PL_MIN(each, PL_MAX_SCENARIOS), out};
    size_t passes = (count + batches.each - 1) / batches.each;
    if (cores > 1)
        pl_run_tasks(passes, replay_batch, &batches);
    for (size_t i = 0; cores == 1 && i < passes; i++)
        replay_batch(i, &batches);
}
