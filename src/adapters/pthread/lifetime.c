/* The start and end of threads. A thread's work is named by its stream, its end by its handle. */
#include <stdlib.h>
#include <threads.h>

#include "adapters/pthread/wrapper.h"
#include "record/calibrate.h"
#include "record/context.h"
#include "record/held.h"

PL_THREAD_CALL(pthread_create, FORK)
PL_THREAD_CALL(thrd_create, FORK)
PL_THREAD_CALL(pthread_join, JOIN)
PL_THREAD_CALL(thrd_join, JOIN)
PL_THREAD_CALL(pthread_timedjoin_np, JOIN)

static const struct pl_call_type START = {"(thread start)", PL_KIND_FORK, PL_LOCAL};
static const struct pl_call_type END = {"(thread end)", PL_KIND_JOIN, PL_LOCAL};

struct new_thread {
    void *(*function)(void *);
    thrd_start_t standard_function; /* of a C11 thread, in its place */
    void *argument;
    struct pl_thread_plan plan;
};

static PL_TLS const struct pl_context *own_function;

static struct pl_op end_op(enum pl_op_code code, pthread_t thread)
{
    return (struct pl_op){.code = (uint8_t)code, .extra = thread};
}

/* The call lasts as long as it took to set the thread up, all of which is the cost of measuring. */
static void note_start(struct pl_thread *thread, uint64_t began, const struct pl_op *run)
{
    PL_KEEP_ERRNO;
    pl_hold_since(thread, began, pl_site_in_context(thread, &START, own_function), run, 1);
    PL_BUSY;
    uint64_t now = pl_now();
    pl_note_pause(thread, PL_PAUSE_MEASURING, pl_excess(now, began));
    pl_leave_then(thread, now, NULL, 0);
    pl_set_wrapper(thread, NULL);
}

static void note_end(struct pl_thread *thread)
{
    struct pl_op finish = end_op(PL_OP_FINISH, pthread_self());
    if (pl_thread_at_work())
        pl_mark(thread, pl_site_in_context(thread, &END, own_function), &finish, 1);
}

static void *run_thread(void *argument)
{
    struct new_thread start = *(struct new_thread *)argument;
    free(argument);
    uint64_t began = pl_now();
    struct pl_thread *thread = pl_thread_begin(start.plan, began);
    if (thread) {
        struct pl_op run = {.code = PL_OP_RUN, .bytes = pthread_self(), .extra = start.plan.stream};
        own_function =
            pl_context_of_function((uintptr_t)start.function | (uintptr_t)start.standard_function);
        note_start(thread, began, &run);
        thread->at_end = note_end;
    }
    return start.function ? start.function(start.argument)
                          : (void *)(intptr_t)start.standard_function(start.argument);
}

/* NULL if the thread is not to be measured. */
static struct new_thread *describe_thread(struct new_thread wanted)
{
    PL_KEEP_ERRNO;
    struct new_thread *start = pl_process_ready() ? malloc(sizeof *start) : NULL;
    if (start) {
        *start = wanted;
        start->plan = pl_plan_thread();
    }
    return start;
}

/* Takes `start`. */
PL_HOT int create(pthread_t *handle, const pthread_attr_t *attributes, struct new_thread *start,
                  const struct pl_call_type *type, const void *frame)
{
    /* A team's opener may take locks before any of its workers has started. */
    if (pl_this_thread && pl_holds_call(pl_this_thread))
        pl_recorder.has_threads = true;
    start->plan.is_for_program &= !pl_is_called_by_runtime(frame);

    struct pl_call call = {0};
    struct pl_op spawn = {.code = PL_OP_SPAWN, .extra = start->plan.stream};
    bool is_recorded = false;
    if (start->plan.is_for_program && pl_thread_at_work()) {
        pl_calibrate();
        pl_recorder.has_threads = true;
        is_recorded = pl_begin_blocking(&call, type, frame, &spawn, 1);
    }
    int result = next_pthread_create()(handle, attributes, run_thread, start);
    if (result != 0)
        free(start);
    if (is_recorded)
        pl_end_blocking(&call, true);
    return result;
}

PL_EXPORT int pthread_create(pthread_t *restrict handle, const pthread_attr_t *restrict attributes,
                             void *(*function)(void *), void *restrict argument)
{
    struct new_thread *start = describe_thread((struct new_thread){function, NULL, argument});
    return start ? create(handle, attributes, start, &type_pthread_create, PL_FRAME)
                 : next_pthread_create()(handle, attributes, function, argument);
}

/* In glibc, a C11 thread is a POSIX thread whose result is an int. */
PL_EXPORT int thrd_create(thrd_t *handle, thrd_start_t function, void *argument)
{
    struct new_thread *start = describe_thread((struct new_thread){NULL, function, argument});
    if (!start)
        return next_thrd_create()(handle, function, argument);
    int result = create(handle, NULL, start, &type_thrd_create, PL_FRAME);
    return !result ? thrd_success : result == ENOMEM ? thrd_nomem : thrd_error;
}

#define JOIN(function, manner, ...)                                      \
    struct pl_call call;                                                 \
    struct pl_op join = end_op(PL_OP_JOIN, other);                       \
    join.detail = (manner);                                              \
    if (!pl_begin_blocking(&call, &type_##function, PL_FRAME, &join, 1)) \
        return next_##function()(__VA_ARGS__);                           \
    int result;                                                          \
    pthread_cleanup_push(pl_end_cancelled, &call);                       \
    result = next_##function()(__VA_ARGS__);                             \
    pthread_cleanup_pop(0);                                              \
    pl_end_blocking(&call, result == 0);                                 \
    return result

PL_EXPORT int pthread_join(pthread_t other, void **value)
{
    JOIN(pthread_join, 0, other, value);
}

PL_EXPORT int thrd_join(thrd_t other, int *value)
{
    JOIN(thrd_join, 0, other, value);
}

PL_EXPORT int pthread_timedjoin_np(pthread_t other, void **value, const struct timespec *deadline)
{
    JOIN(pthread_timedjoin_np, PL_MAY_PASS, other, value, deadline);
}
