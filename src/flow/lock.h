/* The runtime's own lock. A mutex of libc would show in a measurement as the program's. */
#pragma once

#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/compiler.h"

/* These tell ThreadSanitizer, in a program that has it while this library does not. */
/* NOLINTBEGIN(*-reserved-identifier) */
__attribute__((weak)) void __tsan_acquire(void *address);
__attribute__((weak)) void __tsan_release(void *address);
/* NOLINTEND(*-reserved-identifier) */

struct pl_flow_lock {
    _Atomic uint32_t state; /* 0 if free, 2 if a thread may be asleep on it */
};

/* Returns early if `*word` is not `value`, or changes. A time of 0 has no end. */
static inline void pl_sleep_on(_Atomic uint32_t *word, uint32_t value, int64_t nanoseconds)
{
    struct timespec limit = {nanoseconds / 1000000000, nanoseconds % 1000000000};
    syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, value, nanoseconds ? &limit : NULL);
}

static inline void pl_wake_sleeper(_Atomic uint32_t *word)
{
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, 1);
}

static inline bool pl_take_free_lock(struct pl_flow_lock *lock)
{
    return atomic_compare_exchange_strong(&lock->state, &(uint32_t){0}, 1);
}

static inline bool pl_try_lock(struct pl_flow_lock *lock)
{
    bool is_taken = pl_take_free_lock(lock);
    if (is_taken && __tsan_acquire)
        __tsan_acquire(lock);
    return is_taken;
}

static inline void pl_take_lock(struct pl_flow_lock *lock)
{
    enum {
        SPINS = 400
    };
    bool is_taken = pl_take_free_lock(lock);
    for (int spin = 0; !is_taken && spin < SPINS; spin++) {
        __builtin_ia32_pause();
        is_taken =
            !atomic_load_explicit(&lock->state, memory_order_relaxed) && pl_take_free_lock(lock);
    }
    while (!is_taken && atomic_exchange(&lock->state, 2))
        pl_sleep_on(&lock->state, 2, 0);
    if (__tsan_acquire)
        __tsan_acquire(lock);
}

static inline void pl_give_lock(struct pl_flow_lock *lock)
{
    if (__tsan_release)
        __tsan_release(lock);
    if (atomic_exchange(&lock->state, 0) == 2)
        pl_wake_sleeper(&lock->state);
}
