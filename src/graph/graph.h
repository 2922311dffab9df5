/* The activity graph: each thread's calls in order, and for each call the calls of other threads
 * that had to start before it could end. Times are the run's, in nanoseconds. */
#pragma once

#include "base/progress.h"
#include "graph/spill.h"
#include "trace/run.h"

#define PL_PATTERNS(X)                \
    X(LATE_SENDER, "late_sender")     \
    X(LATE_RECEIVER, "late_receiver") \
    X(BARRIER, "barrier")             \
    X(ALL_TO_ALL, "all_to_all")       \
    X(LATE_ROOT, "late_root")         \
    X(EARLY_ROOT, "early_root")

#define PL_PATTERN_ID(id, name) PL_PATTERN_##id,
enum pl_pattern {
    PL_PATTERN_NONE,
    PL_PATTERNS(PL_PATTERN_ID) PL_PATTERN_COUNT
};

const char *pl_pattern_name(enum pl_pattern pattern);

/* A call of some thread. */
struct pl_call_ref {
    int64_t start;
    uint32_t thread, site;
};

struct pl_edge {
    struct pl_call_ref source;
    uint8_t pattern; /* PL_PATTERN_NONE while, or if, there is no partner */
    /* The call cannot have ended before its source started. Otherwise it may have, as an eager send
     * does, and the edge holds only if it did not. */
    bool firm;
};

/* Its edges are the next `edge_count` of its lane. */
struct pl_node {
    int64_t start, end;
    uint32_t site, edge_count;
    /* If failed polls of the same site came just before: how long before the start the first one
     * began, and the share of that stretch that was spent inside them. */
    float polled_for, polled_share;
};

struct pl_lane {
    PL_SPILL_LIST(struct pl_node) nodes;
    PL_SPILL_LIST(struct pl_edge) edges;
    uint64_t calls; /* failed polls too */
    int64_t traced_until;
    bool is_whole; /* the trace reaches the thread's end */
};

struct pl_graph {
    struct pl_spill spill;
    PL_ARRAY(struct pl_lane) lanes; /* one for each of the run's threads */
    pl_notices notices;
};

/* Hears of every pair of moments, on two threads, whose order the run proves. */
struct pl_order_observer {
    void (*precedes)(void *context, uint32_t early_thread, int64_t early, uint32_t late_thread,
                     int64_t late);
    void *context;
};

/* Reads the trace, and matches messages and collectives by their order. `observer` and `progress`
 * may be NULL. The graph must be deinitialised even after an error. */
struct pl_error *pl_graph_build(struct pl_graph *graph, const struct pl_run *run,
                                const struct pl_order_observer *observer, pl_progress *progress);
void pl_graph_deinit(struct pl_graph *graph);
