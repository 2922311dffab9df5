/* What all parts of the runtime share.
 *
 * One lock guards all that a rank knows, and every function of these internal headers needs it,
 * unless it says otherwise. Bodies run without it, and so does MPI. */
#pragma once

#include <x86intrin.h>

#include "flow/lock.h"
#include "flow/tool.h"

struct pl_flow {
    struct pl_flow_lock lock;
    /* These do not change after the start. */
    int rank, ranks;
    int threads, all_threads;
    int *threads_of;
    bool shares_cores;
    double ticks_per_ns;
    const struct pl_flow_tool *tool;

    uint64_t names_made;
    bool is_cancelled; /* main has failed, so no further call runs */
    bool is_stopping;
    struct {
        uint64_t calls, bytes_sent, bytes_received, most_pending;
    } counts;
};

extern __attribute__((visibility("hidden"))) struct pl_flow pl_flow;

#define PL_FLOW_TLS _Thread_local __attribute__((tls_model("initial-exec")))

/* For a call and its result, or an array. No name is 0. */
static inline uint64_t pl_new_name(void)
{
    return (uint64_t)pl_flow.rank << PL_FLOW_RANK_SHIFT | ++pl_flow.names_made;
}

/* The rank that made the name. */
static inline int pl_owner_of(uint64_t name)
{
    return (int)(name >> PL_FLOW_RANK_SHIFT);
}

static inline void pl_lock_rank(void)
{
    pl_take_lock(&pl_flow.lock);
}

static inline void pl_unlock_rank(void)
{
    pl_give_lock(&pl_flow.lock);
}

/* Good to a few percent, which is all that pacing needs. It needs no lock. */
static inline int64_t pl_rough_ns(void)
{
    return (int64_t)((double)__rdtsc() / pl_flow.ticks_per_ns);
}

/* Prints the message, and ends the process with status 1, and so the job. It needs no lock. */
_Noreturn void pl_give_up(const char *format, ...) PL_PRINTF(1, 2);
