/* The activity graph: each thread's calls in order, and for each call the calls of other threads
 * that had to start before it could end. Times are the run's, in nanoseconds.
 *
 * Where many calls wait for many, as in a barrier, the edges meet in a junction, which is a node of
 * no length. So the graph is linear in the trace.
 *
 * Each lane belongs to one member of a team, who builds it and takes the passes over it. If the run
 * is shared among processes, each has only its own lanes' nodes, and the leader has the summaries
 * of all. Results do not depend on the team. */
#pragma once

#include "base/progress.h"
#include "graph/spill.h"
#include "trace/window.h"

#define PL_PATTERNS(X)                \
    X(LATE_SENDER, "late_sender")     \
    X(LATE_RECEIVER, "late_receiver") \
    X(BARRIER, "barrier")             \
    X(ALL_TO_ALL, "all_to_all")       \
    X(LATE_ROOT, "late_root")         \
    X(EARLY_ROOT, "early_root")       \
    X(EPOCH, "epoch")                 \
    X(LOCK, "lock")                   \
    X(SIGNAL, "signal")               \
    X(IDLE_THREAD, "idle_thread")

#define PL_PATTERN_ID(id, name) PL_PATTERN_##id,
enum pl_pattern {
    PL_PATTERN_NONE,
    PL_PATTERNS(PL_PATTERN_ID) PL_PATTERN_COUNT
};

const char *pl_pattern_name(enum pl_pattern pattern);

/* The start of a thread's call, and the node that tells of it: the call's own, or a junction. */
struct pl_source {
    int64_t start;
    uint32_t thread, site;
    uint32_t lane, node;
};

enum pl_edge_flag {
    PL_EDGE_FIRM = 1 << 0,      /* the call cannot have ended before its source started */
    PL_EDGE_OPTIONAL = 1 << 1,  /* a library may or may not wait here, as in a send */
    PL_EDGE_LINKED = 1 << 2,    /* the source has a link to it */
    PL_EDGE_HOLDS = 1 << 3,     /* linked, and the call does wait for the source */
    PL_EDGE_UNTRIED = 1 << 4,   /* optional, and the source was early, so only the size can tell */
    PL_EDGE_OWN = 1 << 5,       /* the operation began in this very call */
    PL_EDGE_UNMATCHED = 1 << 6, /* the call needed a partner that the trace does not have */
    PL_EDGE_OFF_NETWORK = 1 << 7, /* the call keeps its time on any network; set by retiming */
};

/* One operation that a call ended. */
struct pl_edge {
    struct pl_source source;
    float bytes;
    uint8_t pattern; /* PL_PATTERN_NONE if there is no source */
    uint8_t flags;
    uint8_t hops;           /* how many latencies it takes */
    bool is_retimed : 1;    /* its source has the new time, which in a cycle may never come */
    bool is_round_trip : 1; /* a transfer that waits for its data, and needs no call of a partner */
    bool meets_all : 1;     /* a blocking meeting of all ranks, in which each needs every other */
};

/* An edge as its source sees it. The links of a node form a list in its lane. */
struct pl_link {
    uint32_t lane, node, edge;
    uint32_t next; /* 1 + an index, or 0 */
};

/* A call, and the gap before it. A loop of failed polls that ends in the call is part of it. The
 * last node of a lane, and the one at which its trace is cut, are no calls and have no length. */
struct pl_node {
    int64_t start, end;
    union {
        uint32_t stretch;
        uint32_t first_edge; /* of a junction. A call's edges are the next of its lane. */
    };
    uint32_t edge_count : 27;
    uint32_t is_idle : 1; /* a wait among threads that ran out of time, or lasted to the exit */
    /* What no scenario may change, since its dependences are not known. */
    uint32_t gap_is_fixed : 1, call_is_fixed : 1;
    /* Set by tracing back. The call's waits are never a part of the critical path. */
    uint32_t gap_is_critical : 1, call_is_critical : 1;
    uint32_t link, extra; /* 1 + an index, or 0 */
};

/* What few nodes have. Pairs are for the gap, and for the call. */
struct pl_extra {
    int64_t measuring[2], switched_out[2], off_cpu[2];
    int64_t lead; /* from the node's start to that of the call proper */
    /* If failed polls of the same site came just before the call proper: how long before it the
     * first one began, and the share of that time that was spent inside them. */
    float polled_for, polled_share;
};

enum {
    PL_FULL_ACTIVITY = 256
};

/* A thread's nodes that lie between the same two sites, and whose gaps are of similar length. They
 * are taken to do the same work, so their samples are pooled. */
struct pl_stretch {
    uint32_t before, after; /* PL_NONE where there is no call */
    uint32_t length_class;
    bool is_untraced;
    uint8_t kind_after;
    double running, asleep; /* of all its gaps, as measured, apart from what ingredients have */
    /* Set by retiming: in what part of its gaps, out of PL_FULL_ACTIVITY, the thread counts as
     * working; and totals of the nodes that a scenario may change. */
    uint32_t activity;
    uint64_t visits;
    int64_t work, waited, transfer;
    int64_t switched_out; /* a part of `work` */
    int64_t useful;       /* its gaps between the lane's opening and closing */
    int64_t drift;        /* what its calls gained or lost by others' cost of measuring */
};

/* What was seen in the gaps of a stretch. */
struct pl_ingredient {
    uint32_t stretch;
    enum {
        PL_SEEN_RUNNING,
        PL_SEEN_SLEEPING,
        PL_SEEN_POLLING
    } seen;
    uint32_t id;   /* a stack; or for polls, a site */
    double amount; /* nanoseconds; or for samples, a weight */
};

struct pl_lane_facts {
    uint64_t calls; /* failed polls too */
    int64_t begin, end, traced_until;
    int64_t in_holes;          /* while the trace was switched off */
    bool is_whole, is_damaged; /* the trace reaches the thread's end; or stops at bad bytes */
    bool
        bounds_run; /* the run lasts until it ends; other threads matter only through their edges */
    bool bounds_parallel_part; /* it is a rank's first thread, or was left running by that */
    bool has_partners;         /* it makes calls that are not local */
    bool is_in_team, is_awaited;
    bool is_spawned; /* it begins when the source of its first edge lets it */
    int64_t idle;    /* the time of its idle calls, within the window */
    /* Its parallel part runs from the end of one node, PL_NONE for its begin, to the start of
     * another. Those are the runtime's start-up and shutdown, or the end of the common trace. */
    uint32_t opening, closing;
    int64_t opened, closed;
    struct pl_window window; /* the one that retiming was given, in the new time */
};

struct pl_lane {
    PL_SPILL_LIST(struct pl_node) nodes;
    PL_SPILL_LIST(struct pl_edge) edges;
    PL_SPILL_LIST(struct pl_link) links;
    PL_SPILL_LIST(struct pl_extra) extras;
    PL_ARRAY(struct pl_stretch) stretches;
    PL_ARRAY(struct pl_ingredient) ingredients;
    struct pl_lane_facts facts;
    uint32_t member;
};

struct pl_graph {
    const struct pl_run *run;
    /* One for each of the run's threads, and then one of junctions for each member. */
    PL_ARRAY(struct pl_lane) lanes;
    PL_ARRAY(struct pl_spill) spills; /* one for each member */
    double eager_limit;               /* sends up to this size do not wait for their receives */
    int64_t traced_until;             /* by every lane that bounds the run */
    bool balances_itself;             /* work went to whoever asked first */
    pl_notices notices;
    /* Set by retiming. */
    int64_t end;
    int64_t outlasting; /* the part of that after `last_lane`, by threads that nothing waits for */
    uint32_t last_lane;
    int64_t bin_width;
    PL_ARRAY(int64_t) busy; /* in each bin of time, the time of all gaps by their activity */
};

void pl_graph_deinit(struct pl_graph *graph);

static inline bool pl_is_junction_lane(const struct pl_graph *graph, uint32_t lane)
{
    return lane >= graph->run->threads.count;
}

/* Whether the time of such a call follows the network's speed. */
static inline bool pl_uses_network(uint32_t kind, bool is_local)
{
    return !is_local && ((kind >= PL_KIND_SEND && kind <= PL_KIND_WAIT) || kind == PL_KIND_SETUP);
}

static inline uint32_t pl_owner(const struct pl_team *team, const struct pl_lane *lane)
{
    return lane->member < team->size ? lane->member : lane->member % team->size;
}

static inline bool pl_owns(const struct pl_team *team, const struct pl_lane *lane)
{
    return pl_owner(team, lane) == team->own;
}

/* Lanes take their turns slice by slice of time, which keeps few values on their way; and within a
 * slice by number, so that neighbours find each other's data in the cache. Returns the mask that
 * takes a time to its slice, in which the mean lane has about `per_slice` calls. All members call
 * it with their own lanes' sums. */
int64_t pl_slice_mask(struct pl_team *team, double lengths, double calls, int per_slice);

/* Has each member do its part of a pass: the run's processes if it is shared, else threads. */
void pl_graph_pass(struct pl_graph *graph, pl_team_work *work, void *context);

/* Whether passes that change nothing may run at once, to use more cores. */
bool pl_graph_passes_are_serial(const struct pl_graph *graph);

/* These move one field of each item of `items`, an array with an item for each thread, between the
 * lane's owner and the leader. They do nothing unless the run is shared. */
#define PL_COLLECT_VALUES(graph, items, field) \
    pl_graph_move(                             \
        graph, true,                           \
        (struct pl_column){&(items)->field, sizeof *(items), false, sizeof((items)->field)})
#define PL_COLLECT_ARRAYS(graph, items, field) pl_graph_move(graph, true, PL_ARRAYS(items, field))
#define PL_DISTRIBUTE_ARRAYS(graph, items, field) \
    pl_graph_move(graph, false, PL_ARRAYS(items, field))
#define PL_ARRAYS(items, field)                                           \
    (struct pl_column)                                                    \
    {                                                                     \
        &(items)->field, sizeof *(items), true, sizeof *(items)->field.at \
    }

struct pl_column {
    void *first;
    size_t stride;
    bool is_array;
    size_t size; /* of the value, or of the array's items */
};

void pl_graph_move(const struct pl_graph *graph, bool to_leader, struct pl_column column);
