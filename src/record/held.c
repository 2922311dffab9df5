#include "record/held.h"

void pl_hold(struct pl_thread *thread, struct pl_site *site, const struct pl_op *ops, size_t count)
{
    if (!site)
        return;
    pl_set_wrapper(thread, PL_HELD);
    pl_call_enter(&(struct pl_call){thread, site, PL_HELD}, ops, count);
}

uint64_t pl_let_go(struct pl_thread *thread, const struct pl_op *ops, size_t count)
{
    struct pl_call call = {thread, thread->open_site, PL_HELD};
    pl_call_stop(&call);
    if (call.site)
        pl_call_leave(&call, ops, count);
    else if (pl_holds_call(thread))
        pl_set_wrapper(thread, NULL);
    return call.time;
}

static void make_room(struct pl_thread *thread)
{
    if (PL_UNLIKELY(thread->ring.next >= thread->ring.limit)) {
        PL_KEEP_ERRNO;
        PL_BUSY;
        pl_ring_make_room(&thread->ring);
    }
}

void pl_hold_since(struct pl_thread *thread, uint64_t time, struct pl_site *site,
                   const struct pl_op *ops, size_t count)
{
    if (!site)
        return;
    pl_set_wrapper(thread, PL_HELD);
    make_room(thread);
    pl_write_enter(&(struct pl_call){thread, site, PL_HELD, time},
                   pl_ops_repeat(&site->entering, ops, count), ops, count);
}

void pl_leave_then(struct pl_thread *thread, uint64_t time, const struct pl_op *ops, size_t count)
{
    if (!thread->open_site)
        return;
    make_room(thread);
    pl_write_leave(&(struct pl_call){thread, thread->open_site, PL_HELD, time}, ops, count);
}

void pl_mark(struct pl_thread *thread, struct pl_site *site, const struct pl_op *ops, size_t count)
{
    pl_hold(thread, site, ops, count);
    pl_leave_then(thread, 0, NULL, 0);
    pl_set_wrapper(thread, NULL);
}
