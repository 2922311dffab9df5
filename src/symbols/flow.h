/* The flow of control through a function's machine code. Built only where Zydis is found. */
#pragma once

#include "base/array.h"

struct pl_code {
    uint64_t address;
    const uint8_t *bytes;
    size_t size;
};

struct pl_flow_block {
    uint64_t start, last, end; /* `last` is the address of its last instruction */
    pl_indices successors;
    bool decides; /* it ends in a conditional jump */
};

/* By address. */
typedef PL_ARRAY(struct pl_flow_block) pl_flow;

bool pl_can_read_code(void);

/* What the rest of the file says. */
struct pl_surroundings {
    /* With `is_slot`, the call takes its address from the word at `target`. */
    bool (*never_returns)(void *context, uint64_t target, bool is_slot);
    /* NULL unless the file has that many bytes there. */
    const void *(*bytes_at)(void *context, uint64_t address, size_t size);
    void *context;
};

/* The parts are those of one function, by address. */
void pl_read_flow(const struct pl_code *parts, size_t count, struct pl_surroundings file,
                  pl_flow *out);
void pl_flow_deinit(pl_flow *flow);

/* The index of the block that holds the address, or PL_NONE. */
uint32_t pl_block_at(const pl_flow *flow, uint64_t address);
