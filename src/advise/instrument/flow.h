/* A function's control flow: dominators, and natural loops. A loop with two entries is not found.
 */
#pragma once

#include "advise/instrument/ir.h"

struct pl_block_facts {
    LLVMBasicBlockRef block;
    pl_indices predecessors, successors;
    uint32_t dominator; /* the immediate one; for the entry, itself */
    uint32_t loop;      /* the innermost, or PL_NONE */
};

struct pl_natural_loop {
    uint32_t header, parent;
};

/* Blocks that can be reached, each before those that it dominates. Outer loops come first. */
struct pl_flow {
    PL_ARRAY(struct pl_block_facts) blocks;
    PL_ARRAY(struct pl_natural_loop) loops;
    struct pl_map index;
};

void pl_flow_init(struct pl_flow *flow, LLVMValueRef function);
void pl_flow_deinit(struct pl_flow *flow);

/* These give PL_NONE for what cannot be reached, or is no instruction. */
uint32_t pl_block_number(const struct pl_flow *flow, LLVMBasicBlockRef block);
uint32_t pl_block_of(const struct pl_flow *flow, LLVMValueRef instruction);

/* Also in a loop inside it. */
bool pl_is_in_loop(const struct pl_flow *flow, uint32_t block, uint32_t loop);

/* Whether the block is passed exactly once in each whole iteration. */
bool pl_is_in_each_iteration(const struct pl_flow *flow, uint32_t block, uint32_t loop);
