/* The change that spreads some work evenly over ranks and threads.
 *
 * Each thread gets its share in the gaps that lie between the same calls as those that held the
 * work, the same amount at each visit. So imbalance that moves from step to step goes too. A thread
 * that had none of the work gets the rest where it waited. */
#pragma once

#include "analysis/scenario.h"

enum pl_balance_goal {
    PL_EVEN_SHARES,
    PL_EVEN_TOTALS, /* threads with less other work get more of it */
};

void pl_scenario_balance(struct pl_scenario *scenario, const struct pl_selection *selection,
                         enum pl_balance_goal goal);
