/* Changes to a run, and what replaying it with them predicts. Changes combine. */
#pragma once

#include "analysis/makeup.h"
#include "graph/replay.h"

struct pl_scenario {
    const struct pl_makeup *makeup;
    double *factors;            /* by part */
    struct pl_weights *weights; /* by piece; a gap's scale is that of its parts times this one */
    struct pl_conditions conditions;
};

/* Starts as a copy of `base`, or unchanged if that is NULL. */
void pl_scenario_init(struct pl_scenario *scenario, const struct pl_makeup *makeup,
                      const struct pl_scenario *base);
void pl_scenario_deinit(struct pl_scenario *scenario);

/* Multiplies the time of the parts, and the transfer time of the calls. */
void pl_scenario_scale(struct pl_scenario *scenario, const struct pl_selection *selection,
                       double factor);

/* The calls no longer wait for their partners. */
void pl_scenario_detach(struct pl_scenario *scenario, const struct pl_selection *selection);

/* Transfers take `latency` for each hop, plus `time_per_byte`, in nanoseconds, and no more. */
void pl_scenario_set_network(struct pl_scenario *scenario, double latency, double time_per_byte);

/* Each gap takes the mean of its thread's gaps between the same two sites, as without noise. */
void pl_scenario_smooth(struct pl_scenario *scenario);

/* `out` has an item for each scenario. */
void pl_predict(const struct pl_scenario *scenarios, size_t count, struct pl_outcome_times *out);
