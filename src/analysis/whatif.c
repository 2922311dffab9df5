#include "analysis/whatif.h"

#include "analysis/balance.h"
#include "analysis/names.h"

static struct pl_error *apply(struct pl_scenario *scenario, const struct pl_change *change)
{
    const struct pl_makeup *makeup = scenario->makeup;
    struct pl_selection selection PL_CLEANUP(pl_selection_deinit) = {0};
    struct pl_error *error = pl_select_by_name(makeup, change->name, &selection);
    if (error)
        return error;
    bool has_work = false;
    PL_EACH (part, selection.parts)
        has_work |= makeup->parts.at[*part].sort != PL_PART_OTHER;
    if (change->type == PL_CHANGE_SCALE)
        pl_scenario_scale(scenario, &selection, change->factor);
    else if (has_work)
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
