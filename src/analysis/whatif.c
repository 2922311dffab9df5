#include "analysis/whatif.h"

#include <math.h>

#include "analysis/balance.h"
#include "analysis/names.h"

static bool has_work(const struct pl_makeup *makeup, const struct pl_selection *selection)
{
    PL_EACH (part, selection->parts)
        if (makeup->parts.at[*part].sort != PL_PART_OTHER)
            return true;
    return false;
}

static struct pl_error *apply(struct pl_scenario *scenario, const struct pl_change *change)
{
    const struct pl_makeup *makeup = scenario->makeup;
    struct pl_selection selection PL_CLEANUP(pl_selection_deinit) = {0};
    struct pl_error *error = pl_select_by_name(makeup, change->name, &selection);
    if (error)
        return error;
    if (change->type == PL_CHANGE_SCALE)
        pl_scenario_scale(scenario, &selection, change->factor);
    else if (has_work(makeup, &selection))
        pl_scenario_balance(scenario, &selection, PL_EVEN_SHARES);
    else
        return pl_errorf("'%s' has no computing to balance; name the work that it waits for",
                         change->name);
    return NULL;
}

struct pl_error *pl_what_if(const struct pl_study *study, const struct pl_question *question,
                            double *predicted)
{
    struct pl_scenario scenario PL_CLEANUP(pl_scenario_deinit);
    pl_scenario_init(&scenario, &study->makeup, NULL);
    for (unsigned type = PL_CHANGE_SCALE; type <= PL_CHANGE_BALANCE; type++) {
        PL_EACH (change, question->changes) {
            struct pl_error *error = change->type == type ? apply(&scenario, change) : NULL;
            if (error)
                return error;
        }
    }
    if (question->sets_network)
        pl_scenario_set_network(&scenario, question->latency, question->time_per_byte);
    struct pl_outcome_times outcome;
    pl_predict(&scenario, 1, &outcome);
    *predicted = outcome.end;
    return NULL;
}

const double pl_curve_speedups[PL_CURVE_POINTS] = {1.1, 1.25, 1.5, 2,  2.5, 3,
                                                   4,   5,    8,   10, 20,  INFINITY};

struct pl_error *pl_find_curve(const struct pl_study *study, const char *name, struct pl_curve *out)
{
    enum {
        BALANCED = PL_CURVE_POINTS,
        IDEAL_NETWORK,
        COUNT
    };
    struct pl_selection selection PL_CLEANUP(pl_selection_deinit) = {0};
    struct pl_error *error = pl_select_by_name(&study->makeup, name, &selection);
    if (error)
        return error;
    struct pl_scenario scenarios[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        pl_scenario_init(&scenarios[i], &study->makeup, NULL);
    for (size_t i = 0; i < PL_CURVE_POINTS; i++)
        pl_scenario_scale(&scenarios[i], &selection, 1 / pl_curve_speedups[i]);
    bool can_balance = has_work(&study->makeup, &selection);
    if (can_balance)
        pl_scenario_balance(&scenarios[BALANCED], &selection, PL_EVEN_SHARES);
    pl_scenario_set_network(&scenarios[IDEAL_NETWORK], 0, 0);
    PL_AUTO_FREE struct pl_outcome_times *outcomes = pl_alloc(COUNT, sizeof *outcomes);
    pl_predict(scenarios, COUNT, outcomes);
    for (size_t i = 0; i < PL_CURVE_POINTS; i++)
        out->faster[i] = outcomes[i].end;
    out->balanced = can_balance ? outcomes[BALANCED].end : NAN;
    out->on_ideal_network = outcomes[IDEAL_NETWORK].end;
    for (size_t i = 0; i < COUNT; i++)
        pl_scenario_deinit(&scenarios[i]);
    return NULL;
}
