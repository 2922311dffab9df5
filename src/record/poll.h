/* Calls that look without waiting, and that programs repeat millions of times.
 *
 *     if (!pl_poll_begin(&call, &type, __builtin_frame_address(0)))
 *         return real(...);
 *     result = real(...);
 *     if (it found nothing) {
 *         pl_poll_failed(&call);
 *     } else {
 *         pl_poll_succeeded(&call, ops, count);
 *         pl_call_leave(&call, ops, count);
 *     }
 *
 * Failed polls are counted, by site, in the live file, and become one record at the next event.
 * Every poll's start is timed, so one that succeeds has its exact length. Where polls come thick
 * and fast, the end is timed for one in PL_POLL_STRIDE, and the rest are estimated from those. */
#pragma once

#include "record/call.h"

enum {
    PL_POLL_STRIDE = 29,        /* a prime, as runtimes do extra work in every 2^n-th poll */
    PL_DENSE_POLL_TICKS = 4000, /* for polls further apart, a clock read is under 1% */
    PL_GIVES_UP_OFTEN = 4
};

/* The slow paths of the functions below. */
uint64_t pl_look_before_poll(struct pl_thread *thread, uint64_t start);
void pl_count_timed_poll(struct pl_thread *thread, struct pl_site *site, uint64_t start,
                         uint64_t end);
void pl_make_way_for_poll(struct pl_thread *thread, const struct pl_site *site);

/* Turns the counts into a record, as the thread goes on to another call. It must be busy. */
void pl_flush_polls(struct pl_thread *thread);

PL_HOT bool pl_poll_begin(struct pl_call *call, const struct pl_call_type *type, const void *frame)
{
    if (!pl_call_begin(call, type, frame))
        return false;
    struct pl_thread *thread = call->thread;
    /* The pending loads of work between polls, and the branch that is mispredicted for a timed one,
     * would else count as time inside it. In a loop that only polls, that does no harm. */
    if (PL_UNLIKELY(call->site->giving_up >= PL_GIVES_UP_OFTEN) && !call->site->untimed_polls_left)
        __builtin_ia32_lfence();
    call->time = pl_now();
    if (PL_UNLIKELY(call->time >= thread->cpu.next_look))
        call->time = pl_look_before_poll(thread, call->time);
    thread->ring.slot->mark.polling_since = call->time;
    thread->ring.slot->mark.polling_site = call->site->id + 1;
    return true;
}

PL_HOT void pl_poll_failed(struct pl_call *call)
{
    struct pl_thread *thread = call->thread;
    struct pl_site *site = call->site;
    if (PL_UNLIKELY(thread->wrapper != call->frame))
        return;
    uint64_t period = call->time - thread->polling.previous_start;
    if (PL_UNLIKELY(!site->untimed_polls_left || period > PL_DENSE_POLL_TICKS ||
                    thread->sampled_in_call)) {
        pl_count_timed_poll(thread, site, call->time, pl_now());
    } else {
        site->untimed_polls_left--;
        site->polls->count++;
        site->polls->last_start = call->time;
        thread->polling.previous_untimed = site->polls;
        thread->polling.previous_period = period;
    }
    thread->polling.previous_start = call->time;
    thread->ring.slot->mark.polling_site = 0;
    atomic_signal_fence(memory_order_seq_cst);
    thread->wrapper = NULL;
}

/* Takes the place of both pl_call_enter and pl_call_stop. */
PL_HOT void pl_poll_succeeded(struct pl_call *call, const struct pl_op *ops, size_t count)
{
    struct pl_thread *thread = call->thread;
    uint64_t end = pl_now();
    if (PL_UNLIKELY(thread->wrapper != call->frame))
        return;
    if (thread->ring.slot->mark.poll_sites || thread->ring.next >= thread->ring.limit)
        pl_make_way_for_poll(thread, call->site);
    pl_write_enter(call, pl_ops_repeat(&call->site->entering, ops, count), ops, count);
    thread->ring.slot->mark.polling_site = 0;
    call->time = end;
}
