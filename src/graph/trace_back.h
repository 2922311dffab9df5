/* The backward pass: the critical path, slack, the causes of waits, and normalised time.
 *
 * A wait becomes a debt of the thread that was waited for, at the call that came late. The debt
 * travels back along that thread, and is paid by what made it late: first come, first served, by
 * its own waits, by transfers, and by work in excess of what other threads, or it at other times,
 * spent there. What its own waits pay moves on to their sources as indirect cost. Ranks that work
 * in turn wait without any excess, so all work pays as far as the run is like that. What is unpaid
 * one step of the waiting thread earlier, or where all ranks met, falls on any work. So causes add
 * up to waits exactly.
 *
 * Excess is judged from the profiles of whole threads, not of each interval between two meetings,
 * which keeps the cost of a node constant. */
#pragma once

#include "graph/graph.h"

/* What a debt was paid by. */
enum pl_payer {
    PL_PAID_BY_EXCESS,  /* work that other threads do less of */
    PL_PAID_BY_OUTLIER, /* a gap that was longer than usual */
    PL_PAID_BY_WORK,    /* any other */
    PL_PAID_BY_CALL,
    PL_PAYER_COUNT
};

/* What the pass must know of a stretch. */
struct pl_stretch_norm {
    double excess_share;
    double serial_share; /* of the rest of a gap that pays too */
    int64_t usual_gap;
    uint32_t label; /* of its call, the same in all threads */
};

/* The label that most of some amounts had, if any had more than half. */
struct pl_majority {
    uint32_t label;
    uint64_t lead;
};

/* Pairs are for the gaps, and for the calls without their waits. All is within the window. */
struct pl_stretch_blame {
    int64_t time[2], critical[2];
    int64_t least_slack[2];
    double slack[2]; /* its sum, weighted by time */
    double normalised;
    uint64_t direct[PL_PAYER_COUNT], indirect[PL_PAYER_COUNT];
    struct pl_majority waiter[2]; /* the call that waited directly */
};

struct pl_traced_lane {
    PL_ARRAY(struct pl_stretch_norm) norms;   /* by stretch; the caller gives them */
    PL_ARRAY(struct pl_stretch_blame) blames; /* likewise, as results */
    bool starts_critical_path;
};

struct pl_run_ending {
    int64_t end; /* of the last lane */
    uint32_t last_lane;
};

/* `lanes` has an item for each thread, whose arrays the caller releases. Members other than the
 * leader give empty items. `ending` is the leader's graph's. */
void pl_trace_back(struct pl_graph *graph, struct pl_run_ending ending,
                   struct pl_traced_lane *lanes);
void pl_traced_lanes_deinit(struct pl_traced_lane *lanes, size_t count);
