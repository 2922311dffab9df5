/* Mutexes, read-write locks and spin locks. Each is tried first: that tells, at no cost, whether
 * the thread must wait. */
#include "adapters/pthread/wrapper.h"

#define USE(function, manner) \
    ((struct pl_lock_use){thread, &type_##function, PL_FRAME, (uintptr_t)lock, manner})

/* The owner of a robust mutex may have died. */
PL_HOT bool has_it(int result)
{
    return result == 0 || result == EOWNERDEAD;
}

PL_HOT int note_attempt(struct pl_lock_use use, int result)
{
    pl_note_attempt(use, has_it(result));
    return result;
}

/* Some calls refuse a bad deadline even if the lock is free. */
static bool is_sound(clockid_t clock, const struct timespec *deadline)
{
    return (clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC) && deadline &&
           deadline->tv_nsec >= 0 && deadline->tv_nsec < 1000000000;
}

/* When glibc tries a robust mutex that cannot be recovered, it leaves that locked for good. So a
 * robust one is only looked at, and taken by the program's own call. */
PL_HOT bool is_robust(const pthread_mutex_t *mutex)
{
    enum {
        ROBUST = 16
    };
    return mutex && __atomic_load_n(&mutex->__data.__kind, __ATOMIC_RELAXED) & ROBUST;
}

PL_HOT bool looks_free(const pthread_mutex_t *mutex)
{
    return mutex && !__atomic_load_n(&mutex->__data.__lock, __ATOMIC_RELAXED);
}

#define AS_MUTEX(lock) _Generic(lock, pthread_mutex_t * : (lock), default : (pthread_mutex_t *)NULL)

#define AS_RWLOCK(lock) \
    _Generic(lock, pthread_rwlock_t * : (lock), default : (pthread_rwlock_t *)NULL)

/* Other processes may hold a lock that is shared with them. A spin lock does not say if it is. */
static unsigned manner_of_wait(const pthread_mutex_t *mutex, const pthread_rwlock_t *rwlock)
{
    enum {
        SHARED_BY_PROCESSES = 128
    };
    bool is_private =
        mutex ? !(mutex->__data.__kind & SHARED_BY_PROCESSES) : rwlock && !rwlock->__data.__shared;
    return is_private ? 0 : PL_MAY_PASS;
}

#define TAKE(function, attempt, manner, may_try, deadline, ...)                              \
    struct pl_thread *thread = pl_calling_thread(PL_FRAME);                                  \
    if (!thread || !(may_try))                                                               \
        return next_##function()(__VA_ARGS__);                                               \
    int result = PL_LIKELY(!is_robust(AS_MUTEX(lock))) ? next_##attempt()(lock)              \
                 : looks_free(AS_MUTEX(lock))          ? next_##function()(__VA_ARGS__)      \
                                                       : EBUSY;                                       \
    if (PL_LIKELY(result != EBUSY))                                                          \
        return note_attempt(USE(function, manner), result);                                  \
    struct pl_call call;                                                                     \
    pl_watch_of((uintptr_t)lock)->wanted++;                                                  \
    bool is_entered =                                                                        \
        pl_begin_acquire(USE(function, (manner) | ((deadline) ? PL_MAY_PASS : 0) |           \
                                           manner_of_wait(AS_MUTEX(lock), AS_RWLOCK(lock))), \
                         true, &call);                                                       \
    result = next_##function()(__VA_ARGS__);                                                 \
    pl_watch_of((uintptr_t)lock)->wanted--;                                                  \
    if (is_entered)                                                                          \
        pl_end_acquire(&call, (uintptr_t)lock, manner, has_it(result));                      \
    return result

#define LOCKING(lock_type, function, attempt, manner)                        \
    PL_THREAD_CALL(function, LOCK)                                           \
    PL_THREAD_CALL(attempt, LOCK)                                            \
    PL_EXPORT int function(__typeof__(lock_type) *lock)                      \
    {                                                                        \
        TAKE(function, attempt, manner, true, false, lock);                  \
    }                                                                        \
    PL_EXPORT int attempt(__typeof__(lock_type) *lock)                       \
    {                                                                        \
        struct pl_thread *thread = pl_calling_thread(PL_FRAME);              \
        int result = next_##attempt()(lock);                                 \
        return thread ? note_attempt(USE(attempt, manner), result) : result; \
    }

#define TIMED_LOCKING(lock_type, function, attempt, manner)                                        \
    PL_THREAD_CALL(function, LOCK)                                                                 \
    PL_EXPORT int function(__typeof__(lock_type) *lock, const struct timespec *deadline)           \
    {                                                                                              \
        TAKE(function, attempt, manner, is_sound(CLOCK_REALTIME, deadline), true, lock, deadline); \
    }

#define CLOCK_LOCKING(lock_type, function, attempt, manner)                                      \
    PL_THREAD_CALL(function, LOCK)                                                               \
    PL_EXPORT int function(__typeof__(lock_type) *lock, clockid_t clock,                         \
                           const struct timespec *deadline)                                      \
    {                                                                                            \
        TAKE(function, attempt, manner, is_sound(clock, deadline), true, lock, clock, deadline); \
    }

#define UNLOCKING(lock_type, function)                                                           \
    PL_THREAD_CALL(function, LOCK)                                                               \
    PL_EXPORT int function(__typeof__(lock_type) *lock)                                          \
    {                                                                                            \
        struct pl_thread *thread = pl_calling_thread(PL_FRAME);                                  \
        struct pl_call call;                                                                     \
        if (!thread || !pl_begin_release(USE(function, 0),                                       \
                                         pl_peek(&pl_watch_of((uintptr_t)lock)->wanted), &call)) \
            return next_##function()(lock);                                                      \
        int result = next_##function()(lock);                                                    \
        pl_end_blocking(&call, true);                                                            \
        return result;                                                                           \
    }

LOCKING(pthread_mutex_t, pthread_mutex_lock, pthread_mutex_trylock, 0)
LOCKING(pthread_rwlock_t, pthread_rwlock_wrlock, pthread_rwlock_trywrlock, 0)
LOCKING(pthread_rwlock_t, pthread_rwlock_rdlock, pthread_rwlock_tryrdlock, PL_SHARED)
LOCKING(pthread_spinlock_t, pthread_spin_lock, pthread_spin_trylock, 0)

TIMED_LOCKING(pthread_mutex_t, pthread_mutex_timedlock, pthread_mutex_trylock, 0)
TIMED_LOCKING(pthread_rwlock_t, pthread_rwlock_timedwrlock, pthread_rwlock_trywrlock, 0)
TIMED_LOCKING(pthread_rwlock_t, pthread_rwlock_timedrdlock, pthread_rwlock_tryrdlock, PL_SHARED)

#if __GLIBC_PREREQ(2, 30)
CLOCK_LOCKING(pthread_mutex_t, pthread_mutex_clocklock, pthread_mutex_trylock, 0)
CLOCK_LOCKING(pthread_rwlock_t, pthread_rwlock_clockwrlock, pthread_rwlock_trywrlock, 0)
CLOCK_LOCKING(pthread_rwlock_t, pthread_rwlock_clockrdlock, pthread_rwlock_tryrdlock, PL_SHARED)
#endif

UNLOCKING(pthread_mutex_t, pthread_mutex_unlock)
UNLOCKING(pthread_rwlock_t, pthread_rwlock_unlock)
UNLOCKING(pthread_spinlock_t, pthread_spin_unlock)
