#include "record/locks.h"

/* A wait makes a lock hot for one use for each so many ticks of it, which bounds the cost. */
enum {
    TICKS_FOR_HEAT = 4096
};

struct pl_lock_watch pl_lock_watches[1 << PL_LOCK_WATCH_BITS];

static struct pl_op lock_op(enum pl_op_code code, uintptr_t lock, unsigned manner)
{
    return (struct pl_op){.code = (uint8_t)code, .detail = (uint16_t)manner, .extra = lock};
}

unsigned pl_forget_held_lock(struct pl_thread *thread, uintptr_t lock)
{
    struct pl_held_locks *held = &thread->locks;
    for (uint32_t i = held->count; i-- > 0;) {
        if (held->at[i].name == lock) {
            unsigned manner = held->at[i].manner;
            held->at[i] = held->at[--held->count];
            return manner;
        }
    }
    return 0;
}

void pl_remember_held_lock(struct pl_thread *thread, uintptr_t lock, unsigned manner)
{
    struct pl_held_locks *held = &thread->locks;
    held->count -= held->count == PL_COUNT(held->at);
    held->at[held->count++] = (struct pl_held_lock){lock, manner};
}

void pl_enter_acquire(const struct pl_lock_use *use, struct pl_site *site, struct pl_call *call)
{
    site->locks_traced += site->locks_traced < PL_LOCKS_TRACED_AT_SITE;
    struct pl_op op = lock_op(PL_OP_ACQUIRE, use->lock, use->manner);
    *call = (struct pl_call){use->thread, site, use->frame};
    pl_call_enter(call, &op, 1);
}

void pl_end_acquire(struct pl_call *call, uintptr_t lock, unsigned manner, bool has_it)
{
    static const struct pl_op unmet = {.code = PL_OP_UNMET};
    uint64_t start = call->time;
    pl_call_stop(call);
    _Atomic uint32_t *heat = &pl_watch_of(lock)->heat;
    uint32_t before = pl_peek(heat);
    uint64_t after = pl_excess(before, 1) + pl_excess(call->time, start) / TICKS_FOR_HEAT;
    if (after != before)
        atomic_store_explicit(heat, (uint32_t)PL_MIN(after, PL_MOST_HEAT), memory_order_relaxed);
    if (has_it && call->thread->wrapper == call->frame) {
        pl_remember_held_lock(call->thread, lock, manner);
        pl_mark_held(call->thread, lock, call->site, manner);
    }
    pl_call_leave(call, &unmet, !has_it);
}

void pl_enter_release(const struct pl_lock_use *use, struct pl_site *site, struct pl_call *call)
{
    use->thread->locks.traces_next = false;
    struct pl_op op =
        lock_op(PL_OP_RELEASE, use->lock, pl_forget_held_lock(use->thread, use->lock));
    *call = (struct pl_call){use->thread, site, use->frame};
    pl_call_enter(call, &op, 1);
}
