#include "advise/instrument/flow.h"

uint32_t pl_block_number(const struct pl_flow *flow, LLVMBasicBlockRef block)
{
    return pl_map_get(&flow->index, (uintptr_t)block, 0);
}

uint32_t pl_block_of(const struct pl_flow *flow, LLVMValueRef instruction)
{
    return pl_opcode(instruction) ? pl_block_number(flow, LLVMGetInstructionParent(instruction))
                                  : PL_NONE;
}

/* In reverse postorder. */
static void list_blocks(struct pl_flow *flow, LLVMValueRef function)
{
    PL_ARRAY(struct visit {
        LLVMBasicBlockRef block;
        unsigned next;
    })
    stack = {0};
    PL_ARRAY(LLVMBasicBlockRef) finished = {0};
    PL_PUSH(stack, (struct visit){LLVMGetEntryBasicBlock(function)});
    pl_map_set(&flow->index, (uintptr_t)stack.at->block, 0, 0);
    while (stack.count) {
        struct visit *top = &PL_LAST(stack);
        LLVMValueRef end = LLVMGetBasicBlockTerminator(top->block);
        if (top->next == LLVMGetNumSuccessors(end)) {
            PL_PUSH(finished, stack.at[--stack.count].block);
            continue;
        }
        LLVMBasicBlockRef next = LLVMGetSuccessor(end, top->next++);
        if (pl_block_number(flow, next) == PL_NONE) {
            pl_map_set(&flow->index, (uintptr_t)next, 0, 0);
            PL_PUSH(stack, (struct visit){next});
        }
    }
    while (finished.count) {
        LLVMBasicBlockRef block = finished.at[--finished.count];
        pl_map_set(&flow->index, (uintptr_t)block, 0, (uint32_t)flow->blocks.count);
        PL_PUSH(flow->blocks,
                (struct pl_block_facts){block, .dominator = PL_NONE, .loop = PL_NONE});
    }
    PL_RELEASE(stack);
    PL_RELEASE(finished);
}

/* By Cooper, Harvey and Kennedy's iteration. */
static void find_dominators(struct pl_flow *flow)
{
    struct pl_block_facts *blocks = flow->blocks.at;
    blocks[0].dominator = 0;
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        for (size_t i = 1; i < flow->blocks.count; i++) {
            uint32_t common = PL_NONE;
            PL_EACH (each, blocks[i].predecessors) {
                uint32_t other = *each;
                if (blocks[other].dominator == PL_NONE)
                    continue;
                while (common != PL_NONE && common != other)
                    *(common > other ? &common : &other) = blocks[PL_MAX(common, other)].dominator;
                common = other;
            }
            has_changed |= common != blocks[i].dominator;
            blocks[i].dominator = common;
        }
    }
}

static bool dominates(const struct pl_flow *flow, uint32_t first, uint32_t second)
{
    while (second != PL_NONE && second > first)
        second = flow->blocks.at[second].dominator;
    return second == first;
}

static void find_loop_at(struct pl_flow *flow, uint32_t header)
{
    struct pl_block_facts *blocks = flow->blocks.at;
    pl_indices open = {0};
    PL_EACH (latch, blocks[header].predecessors)
        if (dominates(flow, header, *latch))
            PL_PUSH(open, *latch);
    uint32_t loop = (uint32_t)flow->loops.count;
    if (open.count) {
        PL_PUSH(flow->loops, (struct pl_natural_loop){header, blocks[header].loop});
        blocks[header].loop = loop;
    }
    while (open.count) {
        struct pl_block_facts *block = &blocks[open.at[--open.count]];
        if (block->loop == loop)
            continue;
        block->loop = loop;
        PL_EACH (before, block->predecessors)
            PL_PUSH(open, *before);
    }
    PL_RELEASE(open);
}

void pl_flow_init(struct pl_flow *flow, LLVMValueRef function)
{
    *flow = (struct pl_flow){0};
    list_blocks(flow, function);
    for (uint32_t i = 0; i < flow->blocks.count; i++) {
        LLVMValueRef end = LLVMGetBasicBlockTerminator(flow->blocks.at[i].block);
        for (unsigned j = 0; j < LLVMGetNumSuccessors(end); j++) {
            uint32_t next = pl_block_number(flow, LLVMGetSuccessor(end, j));
            PL_PUSH(flow->blocks.at[i].successors, next);
            PL_PUSH(flow->blocks.at[next].predecessors, i);
        }
    }
    find_dominators(flow);
    for (uint32_t i = 0; i < flow->blocks.count; i++)
        find_loop_at(flow, i);
}

void pl_flow_deinit(struct pl_flow *flow)
{
    PL_EACH (block, flow->blocks) {
        PL_RELEASE(block->predecessors);
        PL_RELEASE(block->successors);
    }
    PL_RELEASE(flow->blocks);
    PL_RELEASE(flow->loops);
    pl_map_deinit(&flow->index);
}

bool pl_is_in_loop(const struct pl_flow *flow, uint32_t block, uint32_t loop)
{
    uint32_t around = block == PL_NONE ? PL_NONE : flow->blocks.at[block].loop;
    while (around != PL_NONE && around != loop)
        around = flow->loops.at[around].parent;
    return around == loop;
}

bool pl_is_in_each_iteration(const struct pl_flow *flow, uint32_t block, uint32_t loop)
{
    PL_EACH (latch, flow->blocks.at[flow->loops.at[loop].header].predecessors)
        if (pl_is_in_loop(flow, *latch, loop) && !dominates(flow, block, *latch))
            return false;
    return flow->blocks.at[block].loop == loop;
}
