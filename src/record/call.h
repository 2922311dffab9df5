/* The hot path: how an adapter records a call.
 *
 *     if (!pl_call_begin(&call, &type, __builtin_frame_address(0)))
 *         return real(...);
 *     pl_call_enter(&call, ops, count);
 *     result = real(...);
 *     pl_call_stop(&call);
 *     pl_call_leave(&call, ops, count);
 *
 * Once a path has been seen, this takes no lock, allocation or system call, and leaves errno alone.
 * The entry is committed before the real call, so a killed run knows where each thread was. */
#pragma once

#include "record/thread.h"

struct pl_call {
    struct pl_thread *thread;
    struct pl_site *site;
    const void *frame;
    uint64_t time; /* of the entry, and after pl_call_stop of the exit */
};

/* In place of a wrapper's frame, for a call that is entered in one function and left in another. */
#define PL_HELD ((const void *)UINTPTR_MAX)

#define PL_FRAME __builtin_frame_address(0)

/* The slow paths of the functions below. */
struct pl_thread *pl_thread_for_call(const void *frame);
uint64_t pl_attend(struct pl_thread *thread, bool entering);

/* Closes the call that the thread was in, if an exception or long jump has left it. `context` is
 * where a signal interrupted the thread, or NULL for here. Returns whether it is out of any call.
 * The caller must be busy. */
bool pl_close_abandoned_call(struct pl_thread *thread, const ucontext_t *context);

/* The calling thread, if it is measured and in the program's own code. For adapters of calls that
 * runtimes make often, where pl_call_begin would search for an abandoned call each time. */
PL_HOT struct pl_thread *pl_thread_at_work(void)
{
    struct pl_thread *thread = pl_this_thread;
    return thread && !thread->wrapper && !pl_thread_is_busy && thread->ring.slot ? thread : NULL;
}

/* NULL if the site is not the latest of its bucket. */
PL_HOT struct pl_site *pl_likely_site(struct pl_thread *thread, const struct pl_call_type *type,
                                      const void *frame)
{
    const struct pl_path_tree *tree = *pl_path_bucket(&thread->sites, frame);
    return PL_LIKELY(tree && pl_tree_is_for(tree, type, frame)) ? pl_site_in_tree(tree) : NULL;
}

PL_HOT void pl_set_wrapper(struct pl_thread *thread, const void *frame)
{
    atomic_signal_fence(memory_order_seq_cst);
    thread->wrapper = frame;
    atomic_signal_fence(memory_order_seq_cst);
}

/* False if the call is not to be recorded: the runtime made it, or nothing is being measured. */
PL_HOT bool pl_call_begin(struct pl_call *call, const struct pl_call_type *type, const void *frame)
{
    struct pl_thread *thread = pl_this_thread;
    if (PL_UNLIKELY(!thread || thread->wrapper) && !(thread = pl_thread_for_call(frame)))
        return false;
    thread->wrapper = frame;
    atomic_signal_fence(memory_order_seq_cst);
    struct pl_site *site = pl_likely_site(thread, type, frame);
    if (PL_UNLIKELY(!site) && !(site = pl_find_site(thread, type, frame))) {
        thread->wrapper = NULL;
        return false;
    }
    *call = (struct pl_call){.thread = thread, .site = site, .frame = frame};
    return true;
}

PL_HOT bool pl_ops_repeat(const struct pl_last_ops *last, const struct pl_op *ops, size_t count)
{
    if (last->count != count)
        return false;
    for (size_t i = 0; i < count; i++)
        if (!pl_same_op(&last->ops[i], &ops[i]))
            return false;
    return true;
}

/* Time never runs backwards in a stream, even if the clocks of two cores differ a little. */
PL_HOT uint64_t pl_advance(struct pl_thread *thread, uint64_t time)
{
    uint64_t ticks = pl_excess(time, thread->time);
    thread->time += ticks;
    return ticks;
}

PL_HOT void pl_write_enter(struct pl_call *call, bool repeats, const struct pl_op *ops,
                           size_t count)
{
    struct pl_thread *thread = call->thread;
    uint8_t *out =
        pl_put_enter(thread->ring.next, call->site->id, !repeats, pl_advance(thread, call->time));
    if (!repeats)
        out = pl_put_new_ops(&thread->sites, out, &call->site->entering, ops, count);
    pl_ring_commit(&thread->ring, out);
    thread->open_site = call->site;
}

PL_HOT void pl_start_clock(struct pl_call *call)
{
    struct pl_thread *thread = call->thread;
    call->time = pl_now();
    if (PL_UNLIKELY(call->time >= thread->attention || thread->ring.next >= thread->ring.limit))
        call->time = pl_attend(thread, true);
}

/* Takes at most PL_MAX_OPS operations. */
PL_HOT void pl_call_enter(struct pl_call *call, const struct pl_op *ops, size_t count)
{
    bool repeats = pl_ops_repeat(&call->site->entering, ops, count);
    pl_start_clock(call);
    pl_write_enter(call, repeats, ops, count);
}

/* The same, with the operations of the site's last call. */
PL_HOT void pl_call_enter_again(struct pl_call *call)
{
    pl_start_clock(call);
    pl_write_enter(call, true, NULL, 0);
}

/* Further operations of a call that has been entered, at most PL_MAX_OPS at a time. */
void pl_call_add_ops(const struct pl_call *call, const struct pl_op *ops, size_t count);

PL_HOT void pl_call_stop(struct pl_call *call)
{
    call->time = pl_now();
}

PL_HOT void pl_write_leave(const struct pl_call *call, const struct pl_op *ops, size_t count)
{
    struct pl_thread *thread = call->thread;
    bool repeats = pl_ops_repeat(&call->site->leaving, ops, count);
    uint8_t *out = pl_put_leave(thread->ring.next, !repeats, pl_advance(thread, call->time));
    if (!repeats)
        out = pl_put_new_ops(&thread->sites, out, &call->site->leaving, ops, count);
    pl_ring_commit(&thread->ring, out);
    thread->open_site = NULL;
}

/* Takes at most PL_MAX_OPS operations. For a call that failed, the first is PL_OP_FAILED. */
PL_HOT void pl_call_leave(struct pl_call *call, const struct pl_op *ops, size_t count)
{
    struct pl_thread *thread = call->thread;
    /* The call forked, or switched to another stack and was taken for abandoned. */
    if (PL_UNLIKELY(thread->wrapper != call->frame))
        return;
    if (PL_UNLIKELY(call->time >= thread->attention))
        call->time = pl_attend(thread, false);
    pl_write_leave(call, ops, count);
    atomic_signal_fence(memory_order_seq_cst);
    thread->wrapper = NULL;
}

/* How an operation names a request. */
struct pl_request_name {
    uint64_t number;
    uint32_t stream;
};

/* Call this once for each PL_NONBLOCKING operation written, in their order. */
PL_HOT struct pl_request_name pl_name_request(const struct pl_call *call)
{
    return (struct pl_request_name){++call->thread->requests, call->thread->stream};
}

PL_HOT void pl_refer_to_request(const struct pl_call *call, struct pl_request_name request,
                                struct pl_op *op)
{
    if (PL_LIKELY(request.stream == call->thread->stream)) {
        op->extra = call->thread->requests + 1 - request.number;
    } else {
        op->flags |= PL_OTHER_THREAD;
        op->group = request.stream;
        op->extra = request.number;
    }
}
