/* An AND/OR wait-for graph. A node goes on once all of those that it waits for have, or any one of
 * them. What is left when no more can go on is stuck for good. All of it takes linear time. */
#pragma once

#include "base/array.h"

enum pl_need {
    PL_NEEDS_ALL, /* with nothing to wait for, it is free */
    PL_NEEDS_ANY, /* with nothing to wait for, it is stuck */
};

struct pl_wait_node {
    enum pl_need need;
    pl_indices targets;
    bool is_stuck;
    /* Of a stuck node: PL_NONE if it only waits for others. Nodes that wait for each other in a
     * circle, or a node that waits for nothing that could help it, have a number of their own. */
    uint32_t knot;
};

/* Zeroed, it is empty. */
struct pl_wait_graph {
    PL_ARRAY(struct pl_wait_node) nodes;
    uint32_t knots;
};

void pl_wait_graph_deinit(struct pl_wait_graph *graph);
uint32_t pl_add_wait_node(struct pl_wait_graph *graph, enum pl_need need);

static inline void pl_add_wait(struct pl_wait_graph *graph, uint32_t waiter, uint32_t target)
{
    PL_PUSH(graph->nodes.at[waiter].targets, target);
}

/* Sets `is_stuck` and `knot`. */
void pl_find_knots(struct pl_wait_graph *graph);
