/* Calls that are entered in one function and left in another, as a runtime's callbacks need. No
 * exception is expected to leave one. While a call is held, the thread's other calls are taken for
 * the runtime's own. A site may be NULL, and then nothing is recorded. */
#pragma once

#include "record/call.h"

/* For a thread at work. `frame` is as for pl_call_begin. */
PL_HOT struct pl_site *pl_site_here(struct pl_thread *thread, const struct pl_call_type *type,
                                    const void *frame)
{
    pl_set_wrapper(thread, frame);
    struct pl_site *site = pl_likely_site(thread, type, frame);
    site = PL_LIKELY(site) ? site : pl_find_site(thread, type, frame);
    pl_set_wrapper(thread, NULL);
    return site;
}

static inline bool pl_holds_call(const struct pl_thread *thread)
{
    return thread->wrapper == PL_HELD;
}

void pl_hold(struct pl_thread *thread, struct pl_site *site, const struct pl_op *ops, size_t count);

/* Leaves the held call, if there is one, and returns the time. */
uint64_t pl_let_go(struct pl_thread *thread, const struct pl_op *ops, size_t count);

/* A call of no length. */
void pl_mark(struct pl_thread *thread, struct pl_site *site, const struct pl_op *ops, size_t count);

/* The same at a past time, or at the latest event if that is later. Another thread may use these,
 * while `thread` is held in a runtime and cannot go on; `then` keeps it held in between. */
void pl_hold_since(struct pl_thread *thread, uint64_t time, struct pl_site *site,
                   const struct pl_op *ops, size_t count);
void pl_leave_then(struct pl_thread *thread, uint64_t time, const struct pl_op *ops, size_t count);
