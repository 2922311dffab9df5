/* What the wrappers of POSIX threads share. */
#pragma once

#include <pthread.h>

#include "record/locks.h"

#define PL_THREAD_CALL(function, kind) \
    PL_NEXT_FUNCTION(function)         \
    static const struct pl_call_type type_##function = {#function, PL_KIND_##kind, PL_LOCAL};

/* Enters a call that may block for good. False if it is not recorded. */
bool pl_begin_blocking(struct pl_call *call, const struct pl_call_type *type, const void *frame,
                       const struct pl_op *ops, size_t count);

void pl_end_blocking(struct pl_call *call, bool is_met);

/* A cleanup handler for a call that is cancelled. */
void pl_end_cancelled(void *call);
