#include "record/call.h"

#include "record/poll.h"

uint64_t pl_attend(struct pl_thread *thread, bool entering)
{
    PL_KEEP_ERRNO;
    PL_BUSY;
    if (pl_thread_goes_on(thread) && !thread->is_unseen)
        pl_sampler_follow_rate(&thread->sampler);
    if (entering)
        pl_flush_polls(thread);
    bool needs_room = thread->ring.next >= thread->ring.limit;
    if (needs_room) {
        /* The keeper is likely to take the core now. That time is the cost of measuring. */
        uint64_t start = pl_note_time_off(thread, false);
        pl_ring_reserve(&thread->ring);
        pl_note_pause(thread, PL_PAUSE_MEASURING,
                      pl_excess(pl_cpu_watch_look(&thread->cpu, false).now, start));
    }
    uint64_t now = pl_now();
    if (now >= thread->cpu.next_look) {
        pl_note_counts(thread, false);
        now = pl_note_time_off(thread, false);
    }
    thread->attention = thread->cpu.next_look;
    return now;
}

void pl_call_add_ops(const struct pl_call *call, const struct pl_op *ops, size_t count)
{
    PL_KEEP_ERRNO;
    PL_BUSY;
    struct pl_ring *ring = &call->thread->ring;
    if (call->thread->wrapper != call->frame)
        return;
    uint8_t *out = pl_put_type(pl_ring_reserve(ring), PL_RECORD_OPS);
    pl_ring_commit(ring, pl_put_ops(out, ops, count, NULL, 0));
}

static void abandon_call(struct pl_thread *thread)
{
    struct pl_thread_mark *mark = &thread->ring.slot->mark;
    mark->polling_site = 0;
    if (thread->open_site) {
        /* It lasted at least until a sample last found it. The rest counts as work. */
        const struct pl_op abandoned = {.code = PL_OP_ABANDONED};
        uint8_t *out =
            pl_put_leave(pl_ring_reserve(&thread->ring), true, pl_advance(thread, mark->seen));
        pl_ring_commit(&thread->ring, pl_put_new_ops(&thread->sites, out,
                                                     &thread->open_site->leaving, &abandoned, 1));
    }
    thread->open_site = NULL;
    thread->wrapper = NULL;
}

bool pl_close_abandoned_call(struct pl_thread *thread, const ucontext_t *context)
{
    pl_unwind_context(&thread->unwinder, context, thread->wrapper);
    if (thread->unwinder.met_wrapper || !thread->unwinder.complete)
        return false;
    abandon_call(thread);
    return true;
}

struct pl_thread *pl_thread_for_call(const void *frame)
{
    if (pl_thread_is_busy || !pl_process_ready())
        return NULL;
    struct pl_thread *thread = pl_this_thread;
    if (!thread)
        return pl_thread_attach();
    if (thread->wrapper == PL_HELD)
        return NULL;
    PL_KEEP_ERRNO;
    PL_BUSY;
    /* A walk would take the new wrapper for the old one, whose place it has. */
    if (thread->wrapper == frame)
        abandon_call(thread);
    return !thread->wrapper || pl_close_abandoned_call(thread, NULL) ? thread : NULL;
}
