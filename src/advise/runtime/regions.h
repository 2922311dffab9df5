/* The routines and loops that are under way, their tree, and the abstract machine's schedule. */
#pragma once

#include "advise/runtime/runtime.h"

#pragma GCC visibility push(hidden)

struct pl_schedule {
    struct pl_times top; /* the latest time in each lane */
    uint64_t placed;     /* the work that is in the bins */
    uint64_t pending;    /* but for this much, which is yet to be added to its bin */
    unsigned pending_bin, bin_shift;
    bool has_ended; /* times have run out of bits */
    uint64_t bins[PL_ADVICE_BINS];
};

extern struct pl_schedule pl_schedule;
extern struct pl_advice_node *pl_nodes;

bool pl_regions_init(void);

/* As in pl_hooks. `stack` is the caller's stack pointer. */
uint32_t pl_enter_routine(uint32_t routine, uintptr_t stack);
void pl_iterate_loop(uint32_t loop, uint32_t depth, bool is_first, const struct pl_slot *slots,
                     uintptr_t stack);
void pl_unwind_regions(uint32_t depth);

/* Whether the stamp of a write there is from an earlier life of the running routine's frame. */
bool pl_is_stale_stack(uintptr_t address, uint64_t stamp);

/* For good. */
void pl_stop_following(enum pl_advice_stop why);

/* Ends all regions. */
void pl_regions_finish(void);

/* Part of the function below. */
void pl_place_slowly(struct pl_times *ready);

/* Places the work since the last call so that it ends at `ready`, or later if the processors are
 * busy then. */
PL_HOT void pl_place_work(struct pl_times *ready)
{
    uint32_t bin = ready->lanes[0] >> pl_schedule.bin_shift;
    if (PL_UNLIKELY(bin >= PL_ADVICE_BINS || pl_advisor.options.processors ||
                    pl_schedule.has_ended)) {
        pl_place_slowly(ready);
    } else {
        /* The last call's work: a store whose address is known early holds up no later load. */
        pl_schedule.bins[pl_schedule.pending_bin] += pl_schedule.pending;
        pl_schedule.pending_bin = bin;
        pl_schedule.pending = pl_advisor.context.work - pl_schedule.placed;
        pl_schedule.placed = pl_advisor.context.work;
    }
    pl_raise(&pl_schedule.top, ready);
}

#pragma GCC visibility pop
