/* Corrects the hosts' clocks from the run's own messages.
 *
 * Matching needs only order, so it comes first. Every message then bounds the offset between two
 * clocks from one side. Each clock is fitted between its bounds, and a call that would still end
 * before its partner started is lengthened until it does not. Nothing is measured at the end of a
 * run, so a killed run is corrected as well as a finished one. */
#pragma once

#include "graph/graph.h"

/* Sets the run's corrections, and builds its graph with them. `error_s` gets the most by which two
 * hosts' times may still differ: 0 for one clock, and NAN if the messages do not bound it. */
struct pl_error *pl_graph_build_corrected(struct pl_graph *graph, struct pl_run *run,
                                          pl_progress *progress, double *error_s);
