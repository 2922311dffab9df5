/* What the generated wrappers call. No shmem.h is needed: the standard fixes every signature. */
#pragma once

#include <stddef.h>

#include "record/call.h"

enum pl_shmem_variant {
    PL_SHMEM_PLAIN,
    PL_SHMEM_UNMATCHED,
    PL_SHMEM_DEFERRED,
    PL_SHMEM_FETCHES,
    PL_SHMEM_READS,
    PL_SHMEM_LONG,
    PL_SHMEM_LOCK,
    PL_SHMEM_RELEASES,
    PL_SHMEM_BARRIER,
    PL_SHMEM_BROADCAST,
    PL_SHMEM_COLLECT,
    PL_SHMEM_FCOLLECT,
    PL_SHMEM_ALLTOALL,
    PL_SHMEM_REDUCE,
};

struct pl_shmem_function {
    struct pl_call_type type;
    enum pl_shmem_variant variant;
    void *_Atomic real;
};

struct pl_shmem_args {
    uintptr_t remote;
    size_t count, size;             /* of the elements */
    int pe;                         /* the target; or the root, within the active set */
    int first, log_stride, members; /* the active set; no members for all PEs */
};

struct pl_shmem_call {
    struct pl_call call;
    const struct pl_shmem_function *function;
    const struct pl_shmem_args *args;
    void (*end)(struct pl_shmem_call *call, uintptr_t result); /* NULL if it adds nothing */
};

void *pl_shmem_look_up(struct pl_shmem_function *function);

PL_HOT void *pl_shmem_real(struct pl_shmem_function *function)
{
    void *real = atomic_load_explicit(&function->real, memory_order_relaxed);
    return PL_LIKELY(real) ? real : pl_shmem_look_up(function);
}

/* An action begins a call. If it gives true, pl_shmem_end must follow the real call. */
#define PL_SHMEM_ACTION(name)                                                                  \
    bool pl_shmem_##name(struct pl_shmem_call *call, const struct pl_shmem_function *function, \
                         const void *frame, const struct pl_shmem_args *args)

PL_SHMEM_ACTION(init);
PL_SHMEM_ACTION(finalize);
PL_SHMEM_ACTION(timed);
PL_SHMEM_ACTION(allocate);
PL_SHMEM_ACTION(transfer);
PL_SHMEM_ACTION(flush);
PL_SHMEM_ACTION(await);
PL_SHMEM_ACTION(test);
PL_SHMEM_ACTION(lock);
PL_SHMEM_ACTION(collective);

void pl_shmem_end(struct pl_shmem_call *call, uintptr_t result);
