/* The critical path, slack and causes, by part and by call. Times are nanoseconds. */
#pragma once

#include "analysis/makeup.h"
#include "graph/trace_back.h"

struct pl_charge {
    double time, critical, normalised;
    double direct, indirect;
    double least_slack, slack; /* the latter is weighted by time */
    uint32_t waiter;           /* the path of the call that most waited for it, or PL_NONE */
    double lead;               /* of that call over the others, in a sum */
};

struct pl_blame {
    struct pl_charge *of_parts, *of_calls; /* by part, and by piece */
    /* The critical path starts when its first thread does, and may end with one that outlasts all.
     */
    uint32_t first_lane;
    double outside;
};

void pl_blame_init(struct pl_blame *blame, const struct pl_makeup *makeup, struct pl_window window);
void pl_blame_deinit(struct pl_blame *blame);

void pl_charge_add(struct pl_charge *sum, const struct pl_charge *more);
