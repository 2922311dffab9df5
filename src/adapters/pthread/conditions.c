/* Condition variables and barriers. A signal that no thread waits for is only tallied. */
#include "adapters/pthread/wrapper.h"

PL_THREAD_CALL(pthread_cond_wait, WAIT)
PL_THREAD_CALL(pthread_cond_timedwait, WAIT)
PL_THREAD_CALL(pthread_cond_signal, SIGNAL)
PL_THREAD_CALL(pthread_cond_broadcast, SIGNAL)
PL_THREAD_CALL(pthread_barrier_wait, BARRIER)

/* Apart from the table of locks: a thread may wait here for hours. */
static _Atomic uint32_t waiters[1 << PL_LOCK_WATCH_BITS];

static _Atomic uint32_t *waiters_for(const pthread_cond_t *condition)
{
    return &waiters[pl_watch_of((uintptr_t)condition) - pl_lock_watches];
}

struct waiting {
    struct pl_call call;
    pthread_cond_t *condition;
    pthread_mutex_t *mutex;
    bool has_deadline;
};

static uint16_t manner_of(const struct waiting *waiting)
{
    bool is_shared_by_processes =
        __atomic_load_n(&waiting->condition->__data.__wrefs, __ATOMIC_RELAXED) & 1;
    return waiting->has_deadline || is_shared_by_processes ? PL_MAY_PASS : 0;
}

static bool begin_wait(struct waiting *waiting, const struct pl_call_type *type, const void *frame)
{
    const struct pl_op ops[] = {
        {.code = PL_OP_RELEASE, .extra = (uintptr_t)waiting->mutex},
        {.code = PL_OP_AWAIT, .detail = manner_of(waiting), .extra = (uintptr_t)waiting->condition},
        {.code = PL_OP_ACQUIRE, .extra = (uintptr_t)waiting->mutex}};
    if (!pl_begin_blocking(&waiting->call, type, frame, ops, PL_COUNT(ops)))
        return false;
    pl_forget_held_lock(waiting->call.thread, (uintptr_t)waiting->mutex);
    ++*waiters_for(waiting->condition);
    return true;
}

static void end_wait(struct waiting *waiting, bool is_met)
{
    --*waiters_for(waiting->condition);
    pl_remember_held_lock(waiting->call.thread, (uintptr_t)waiting->mutex, 0);
    pl_end_blocking(&waiting->call, is_met);
}

static void end_cancelled_wait(void *waiting)
{
    end_wait(waiting, false);
}

#define WAIT(function, is_timed, ...)                                                              \
    struct waiting waiting = {.condition = condition, .mutex = mutex, .has_deadline = (is_timed)}; \
    if (!begin_wait(&waiting, &type_##function, PL_FRAME))                                         \
        return next_##function()(__VA_ARGS__);                                                     \
    int result;                                                                                    \
    pthread_cleanup_push(end_cancelled_wait, &waiting);                                            \
    result = next_##function()(__VA_ARGS__);                                                       \
    pthread_cleanup_pop(0);                                                                        \
    end_wait(&waiting, result == 0);                                                               \
    return result

PL_EXPORT int pthread_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex)
{
    WAIT(pthread_cond_wait, false, condition, mutex);
}

PL_EXPORT int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                                     const struct timespec *deadline)
{
    WAIT(pthread_cond_timedwait, true, condition, mutex, deadline);
}

#if __GLIBC_PREREQ(2, 30)
PL_THREAD_CALL(pthread_cond_clockwait, WAIT)

PL_EXPORT int pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                                     clockid_t clock, const struct timespec *deadline)
{
    WAIT(pthread_cond_clockwait, true, condition, mutex, clock, deadline);
}
#endif

PL_HOT int give_signal(int (*real)(pthread_cond_t *), pthread_cond_t *condition,
                       const struct pl_call_type *type, const void *frame)
{
    struct pl_thread *thread = pl_calling_thread(frame);
    if (thread && !pl_peek(waiters_for(condition))) {
        pl_tally_call(thread, type, frame);
        return real(condition);
    }
    struct pl_call call;
    if (!thread || !pl_call_begin(&call, type, frame))
        return real(condition);
    pl_call_enter(&call, &(struct pl_op){.code = PL_OP_SIGNAL, .extra = (uintptr_t)condition}, 1);
    /* The waiter needs its mutex too, which this thread is likely to hold. */
    thread->locks.traces_next = true;
    int result = real(condition);
    pl_end_blocking(&call, true);
    return result;
}

PL_EXPORT int pthread_cond_signal(pthread_cond_t *condition)
{
    return give_signal(next_pthread_cond_signal(), condition, &type_pthread_cond_signal, PL_FRAME);
}

PL_EXPORT int pthread_cond_broadcast(pthread_cond_t *condition)
{
    return give_signal(next_pthread_cond_broadcast(), condition, &type_pthread_cond_broadcast,
                       PL_FRAME);
}

PL_EXPORT int pthread_barrier_wait(pthread_barrier_t *barrier)
{
    struct pl_call call;
    /* In glibc, the fourth word says whether other processes may use it. */
    bool is_shared = ((const volatile int *)barrier)[3];
    const struct pl_op meet = {
        .code = PL_OP_MEET, .detail = is_shared ? PL_MAY_PASS : 0, .extra = (uintptr_t)barrier};
    if (!pl_begin_blocking(&call, &type_pthread_barrier_wait, PL_FRAME, &meet, 1))
        return next_pthread_barrier_wait()(barrier);
    int result = next_pthread_barrier_wait()(barrier);
    pl_end_blocking(&call, true);
    return result;
}
