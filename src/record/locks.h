/* Locks between threads. Only what bears on a wait is traced, and the rest is tallied:
 *
 * - taking a lock that is not free, and releasing one that another thread wants;
 * - for a while after such a wait, all uses of that lock, which mark out the holders' code;
 * - the first few at each site, so that this is known of the first wait too.
 *
 * What is known of a lock lies in a table by its address. Locks that share a place there are only
 * traced more often. */
#pragma once

#include "record/tally.h"

struct pl_lock_watch {
    _Alignas(64) _Atomic uint32_t wanted; /* by so many threads */
    _Atomic uint32_t heat;                /* so many more uses are traced */
};

enum {
    PL_LOCK_WATCH_BITS = 9,
    PL_LOCKS_TRACED_AT_SITE = 16,
    PL_MOST_HEAT = 32,
};

extern __attribute__((
    visibility("hidden"))) struct pl_lock_watch pl_lock_watches[1 << PL_LOCK_WATCH_BITS];

PL_HOT struct pl_lock_watch *pl_watch_of(uintptr_t lock)
{
    return &pl_lock_watches[lock * PL_GOLDEN_RATIO >> (64 - PL_LOCK_WATCH_BITS)];
}

PL_HOT uint32_t pl_peek(_Atomic uint32_t *word)
{
    return atomic_load_explicit(word, memory_order_relaxed);
}

/* The calling thread if it is at work, and not the only one; else nothing can wait. */
PL_HOT struct pl_thread *pl_one_of_threads(void)
{
    return atomic_load_explicit(&pl_recorder.has_threads, memory_order_relaxed)
               ? pl_thread_at_work()
               : NULL;
}

struct pl_lock_use {
    struct pl_thread *thread; /* which is at work */
    const struct pl_call_type *type;
    const void *frame;
    uintptr_t lock;
    unsigned manner; /* PL_SHARED, PL_MAY_PASS */
};

/* The live file lists the locks that a thread holds, traced or not, for the sake of deadlocks. */
PL_HOT void pl_mark_held(struct pl_thread *thread, uintptr_t lock, const struct pl_site *site,
                         unsigned manner)
{
    struct pl_thread_mark *mark = &thread->ring.slot->mark;
    if (PL_LIKELY(mark->lock_count < PL_MAX_HELD_LOCKS))
        mark->locks[mark->lock_count++] = (struct pl_marked_lock){lock, site->id, manner};
}

PL_HOT void pl_mark_released(struct pl_thread *thread, uintptr_t lock)
{
    struct pl_thread_mark *mark = &thread->ring.slot->mark;
    for (uint32_t i = mark->lock_count; i-- > 0;) {
        if (PL_LIKELY(mark->locks[i].name == lock)) {
            if (PL_UNLIKELY(i < --mark->lock_count))
                mark->locks[i] = mark->locks[mark->lock_count];
            return;
        }
    }
}

/* The slow paths of the functions below. */
void pl_enter_acquire(const struct pl_lock_use *use, struct pl_site *site, struct pl_call *call);
void pl_enter_release(const struct pl_lock_use *use, struct pl_site *site, struct pl_call *call);

/* Enters the call and returns true, or else tallies it. */
PL_HOT bool pl_begin_acquire(struct pl_lock_use use, bool must_wait, struct pl_call *call)
{
    if (must_wait)
        use.thread->tally.walks -= use.thread->tally.walks > 0;
    struct pl_site *site = pl_tally_site(use.thread, use.type, use.frame);
    if (!site)
        return false;
    if (PL_LIKELY(!must_wait && site->locks_traced >= PL_LOCKS_TRACED_AT_SITE &&
                  !pl_peek(&pl_watch_of(use.lock)->heat))) {
        pl_mark_held(use.thread, use.lock, site, use.manner);
        pl_tally(use.thread, site);
        return false;
    }
    struct pl_lock_use copy = use;
    pl_enter_acquire(&copy, site, call);
    return true;
}

void pl_end_acquire(struct pl_call *call, uintptr_t lock, unsigned manner, bool has_it);

/* After a lock was tried. */
PL_HOT void pl_note_attempt(struct pl_lock_use use, bool has_it)
{
    struct pl_call call;
    if (PL_UNLIKELY(!has_it))
        pl_tally_call(use.thread, use.type, use.frame);
    else if (pl_begin_acquire(use, false, &call))
        pl_end_acquire(&call, use.lock, use.manner, true);
}

/* As pl_begin_acquire. The call is ended with pl_call_stop and pl_call_leave. */
PL_HOT bool pl_begin_release(struct pl_lock_use use, bool is_wanted, struct pl_call *call)
{
    pl_mark_released(use.thread, use.lock);
    struct pl_site *site = pl_tally_site(use.thread, use.type, use.frame);
    if (!site)
        return false;
    const struct pl_held_locks *held = &use.thread->locks;
    bool is_traced = is_wanted || held->traces_next;
    for (uint32_t i = 0; PL_UNLIKELY(i < held->count); i++)
        is_traced |= held->at[i].name == use.lock;
    if (PL_LIKELY(!is_traced)) {
        pl_tally(use.thread, site);
        return false;
    }
    struct pl_lock_use copy = use;
    pl_enter_release(&copy, site, call);
    return true;
}

/* For a wait that gives a lock up and takes it again. The first returns how it was held. */
unsigned pl_forget_held_lock(struct pl_thread *thread, uintptr_t lock);
void pl_remember_held_lock(struct pl_thread *thread, uintptr_t lock, unsigned manner);
