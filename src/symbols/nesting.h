/* The loops of a flow of control, and how they nest.
 *
 * A loop is a strongly connected set of blocks. Those that are entered from outside are its
 * headers, and its inner loops are found by cutting the edges to them (Steensgaard's forest). So a
 * loop with several entries, as optimisers make, is a loop too. The time is blocks x depth. */
#pragma once

#include "symbols/flow.h"

struct pl_flow_loop {
    uint32_t parent;   /* PL_NONE for an outermost one; parents come first */
    pl_indices blocks; /* those of inner loops too */
    pl_indices tests;  /* its own blocks that jump back or leave it */
};

struct pl_nesting {
    PL_ARRAY(struct pl_flow_loop) loops;
    uint32_t *innermost; /* for each block, a loop or PL_NONE */
};

void pl_nesting_init(struct pl_nesting *nesting, const pl_flow *flow);
void pl_nesting_deinit(struct pl_nesting *nesting);
