/* What the wrappers of POSIX threads share. */
#pragma once

#include <pthread.h>

#include "record/locks.h"

#define PL_THREAD_CALL(function, kind) \
    PL_NEXT_FUNCTION(function)         \
    static const struct pl_call_type type_##function = {#function, PL_KIND_##kind, PL_LOCAL};

PL_HOT bool pl_is_called_by_runtime(const void *frame)
{
    uintptr_t start = atomic_load_explicit(&pl_recorder.runtime_code, memory_order_relaxed);
    return pl_return_address(frame) - start <
           atomic_load_explicit(&pl_recorder.runtime_code_size, memory_order_relaxed);
}

/* As pl_one_of_threads, for the wrapper at `frame`. */
PL_HOT struct pl_thread *pl_calling_thread(const void *frame)
{
    struct pl_thread *thread = pl_one_of_threads();
    return thread && !pl_is_called_by_runtime(frame) ? thread : NULL;
}

/* Enters a call that may block for good. False if it is not recorded. */
bool pl_begin_blocking(struct pl_call *call, const struct pl_call_type *type, const void *frame,
                       const struct pl_op *ops, size_t count);

void pl_end_blocking(struct pl_call *call, bool is_met);

/* A cleanup handler for a call that is cancelled. */
void pl_end_cancelled(void *call);
