/* Compensation: replays the run without the cost of measuring, and gives the graph the new times.
 *
 * A rank that is slowed by measuring makes others wait. Subtracting its cost from its own time
 * would leave those waits standing, so every later analysis works on the replayed times. */
#pragma once

#include "graph/graph.h"

/* All waits of one site, in one pattern, for one site of one thread. */
struct pl_wait_tally {
    uint32_t site, pattern;
    uint32_t source_thread, source_site;
    uint64_t count;
    int64_t length;
};

/* Asks which call, counted from 1 among those of its group of sites, started at a measured time. */
struct pl_instance_query {
    uint32_t group; /* from 1; 0 if there is no question about this site */
    int64_t starts[2];
    uint64_t instances[2]; /* the answers, or 0 */
};

struct pl_retimed_lane {
    PL_ARRAY(struct pl_instance_query) queries; /* by site, or none. The caller gives them. */
    PL_ARRAY(struct pl_wait_tally) waits;
};

struct pl_retime_options {
    struct pl_window window; /* of waits, queries, drift and later passes, in measured time */
    bool raw;                /* leaves the times as they are */
};

/* `lanes` has an item for each thread, whose arrays the caller releases. Must be called once,
 * before any other pass. Members other than the leader give empty items. */
void pl_retime(struct pl_graph *graph, struct pl_retime_options options,
               struct pl_retimed_lane *lanes);

void pl_retimed_lanes_deinit(struct pl_retimed_lane *lanes, size_t count);
