/* Takes a pass over the graph in the order of its dependences, forwards or backwards.
 *
 * Each node is visited in two steps. It departs, and sends values to the nodes that need it. Once
 * all values for it have come, it arrives. Only values on their way take memory. A cycle, which
 * only a damaged trace has, is broken by arriving without the rest. */
#pragma once

#include "graph/graph.h"

struct pl_visit {
    struct pl_lane *lane;
    struct pl_node *node;
    uint32_t lane_index, index, first_edge;
};

struct pl_sweep;

struct pl_pass {
    bool is_backward;
    size_t value_size; /* a multiple of 8 */
    void (*depart)(struct pl_sweep *sweep, const struct pl_visit *visit);
    /* Adds a value to those that a node has; `into` is not set yet if it `is_first`. Going
     * forwards, it came over `edge`. The order of values must not matter. */
    void (*merge)(struct pl_sweep *sweep, struct pl_edge *edge, const void *value, void *into,
                  bool is_first);
    /* For both, `merged` is NULL if nothing came. A junction only relays. */
    void (*arrive)(struct pl_sweep *sweep, const struct pl_visit *visit, const void *merged);
    void (*relay)(struct pl_sweep *sweep, const struct pl_visit *visit, const void *merged);
};

struct pl_sweep {
    const struct pl_pass *pass;
    struct pl_graph *graph;
    struct pl_team *team;
    void *context;
    struct pl_sweep_state *state;
};

/* Every member of the team calls this, and visits its own lanes. */
void pl_sweep(const struct pl_pass *pass, struct pl_graph *graph, struct pl_team *team,
              void *context);

/* Going forwards, a node sends one value over all its links. */
void pl_send_onwards(struct pl_sweep *sweep, const struct pl_visit *visit, const void *value);

/* Going backwards, it sends a value over each edge that is linked. */
void pl_send_back(struct pl_sweep *sweep, const struct pl_edge *edge, const void *value);

/* `nth` is below the node's `edge_count`. */
static inline struct pl_edge *pl_edge_of(const struct pl_visit *visit, uint32_t nth)
{
    return PL_SPILL_AT(visit->lane->edges, visit->first_edge + nth);
}

/* Whether the node is its thread's first, and has that thread's spawning as its first edge. */
static inline bool pl_is_spawning(const struct pl_visit *visit)
{
    return !visit->index && visit->lane->facts.is_spawned;
}

static inline const struct pl_extra *pl_extra_of(const struct pl_visit *visit)
{
    static const struct pl_extra none;
    return visit->node->extra ? PL_SPILL_AT(visit->lane->extras, visit->node->extra - 1) : &none;
}
