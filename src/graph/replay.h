/* Replays the run with other weights, for several scenarios in one pass.
 *
 * A gap takes its new length. A call ends its transfer time after it and all its sources have
 * started. So the longest path decides, whichever that becomes. The matching stays as recorded. */
#pragma once

#include "graph/graph.h"

enum {
    PL_MAX_SCENARIOS = 8, /* in one pass */
    PL_GAIN_BINS = 256
};

/* What a scenario does to the nodes of a stretch. */
struct pl_weights {
    float gap_scale, gap_added; /* the latter in nanoseconds */
    float transfer_scale;
    bool is_detached;  /* the call no longer waits for anything */
    bool uses_network; /* its transfer time comes from the scenario's network */
};

#define PL_UNCHANGED ((struct pl_weights){1, 0, 1, false, false})

struct pl_conditions {
    double latency, time_per_byte; /* in nanoseconds */
    bool has_own_cores;            /* nothing is switched out */
};

struct pl_outcome_times {
    double end; /* of the run */
    double opened,
        closed; /* the earliest and the latest, among the lanes that bound the parallel part */
    /* In equal parts of the run as it was: a measure of the time saved there.
     */
    int64_t gains[PL_GAIN_BINS];
};

static inline int64_t pl_gain_bin_width(int64_t length)
{
    return length / PL_GAIN_BINS + 1;
}

struct pl_replayed_lane {
    PL_ARRAY(struct pl_weights) weights; /* by stretch, and then by scenario */
};

struct pl_replay_plan {
    size_t count;
    struct pl_conditions conditions[PL_MAX_SCENARIOS];
    int64_t length; /* of the run, which the function sets */
};

/* `lanes` has an item for each thread, and `out` one for each scenario. Changes nothing in the
 * graph. Members other than the leader give empty lanes. */
void pl_replay(struct pl_graph *graph, struct pl_replay_plan plan, struct pl_replayed_lane *lanes,
               struct pl_outcome_times *out);
