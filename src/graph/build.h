/* Reads the trace, and matches messages and collectives by their order. */
#pragma once

#include "graph/graph.h"
#include "graph/orders.h"

/* `orders` and `progress` may be NULL. The graph must be deinitialised even after an error. */
struct pl_error *pl_graph_build(struct pl_graph *graph, const struct pl_run *run,
                                struct pl_orders *orders, pl_progress *progress);

/* Another member's part, after PL_ORDER_BUILD. Takes the leader's clocks into the run. */
void pl_graph_build_share(struct pl_graph *graph, struct pl_run *run, struct pl_cursor arguments);
