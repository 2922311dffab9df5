/* Stacks that outlast their moment, and sites whose stack is given and not walked. With them, a
 * thread's paths go on from where another thread made its work. */
#pragma once

#include "record/thread.h"

uint64_t pl_hash_of_walk(const struct pl_unwinder *unwinder);

/* The stack of `site`, which must be that of the wrapper at `frame`, now. The functions here give
 * NULL if memory has run out, and keep errno. */
const struct pl_context *pl_context_of(struct pl_thread *thread, struct pl_site *site,
                                       const void *frame);

/* The frames of the thread's latest walk. The caller must be busy. */
const struct pl_context *pl_context_of_walk(const struct pl_unwinder *unwinder);

/* The stack of a function that was called by nothing. */
const struct pl_context *pl_context_of_function(uintptr_t function);

/* `context` may be NULL, for a site with no frames. No call of the thread may have been entered. */
struct pl_site *pl_site_in_context(struct pl_thread *thread, const struct pl_call_type *type,
                                   const struct pl_context *context);

/* The same as `site`, but on a line that the runtime has named. `file` is told by its address. */
struct pl_site *pl_site_on_line(struct pl_thread *thread, const struct pl_call_type *type,
                                struct pl_site *site, const void *frame, const char *file,
                                uint32_t line);

/* The same as `site`, but as if at the start of `function`, which it has called back. */
struct pl_site *pl_site_in_callback(struct pl_thread *thread, struct pl_site *site,
                                    const void *frame, uintptr_t function);

/* Returns the one before. */
static inline struct pl_origin pl_set_origin(struct pl_thread *thread, struct pl_origin origin)
{
    struct pl_origin before = thread->unwinder.origin;
    /* A sample may come between any two of these. */
    thread->unwinder.origin.context = NULL;
    atomic_signal_fence(memory_order_seq_cst);
    thread->unwinder.origin.limit = origin.limit;
    atomic_signal_fence(memory_order_seq_cst);
    thread->unwinder.origin.context = origin.context;
    return before;
}

/* For a forked child, whose modules have other numbers. */
void pl_contexts_forget(void);
