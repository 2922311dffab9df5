/* What an OpenMP thread is running: its part of a region, or a task within that.
 *
 * A task runs in the midst of a call such as a barrier. Calls do not nest in a stream, so that call
 * is left for the task, and resumed after it. */
#pragma once

#include "record/context.h"
#include "record/held.h"

enum {
    PL_OMP_MOST_DEPENDENCES = 12
};

/* What a task's maker knows of it, and its runner needs. */
struct pl_omp_ticket {
    const struct pl_context *context; /* NULL if its making was not recorded */
    uint64_t number;
    uint32_t stream;
    uint8_t sort;   /* a pl_spawned */
    bool is_inline; /* it runs at once, and is only tallied */
    uint8_t dependence_count;
    uint16_t reads;            /* a bit for each dependence */
    uintptr_t siblings, group; /* the names under which it finishes; the second may be 0 */
    uintptr_t dependences[PL_OMP_MOST_DEPENDENCES]; /* last, as only those in use are copied */
};

struct pl_omp_team;

/* Its address names its children, and the next addresses its task groups. */
struct pl_omp_task {
    struct pl_thread *thread;
    struct pl_omp_task *outer;
    struct pl_origin outer_origin;
    struct pl_omp_team *team;           /* of a part of a region */
    const struct pl_omp_ticket *ticket; /* of a task proper */
    struct pl_site *interrupted;
    struct pl_op awaited; /* by that call */
    uint32_t open_groups;
    bool has_children;
};

/* NULL outside regions and tasks. */
struct pl_omp_task *pl_omp_current_task(void);

/* The calling thread, if it is at work or in a call of this adapter. */
PL_HOT struct pl_thread *pl_omp_thread(void)
{
    struct pl_thread *thread = pl_this_thread;
    return thread && pl_holds_call(thread) ? thread : pl_thread_at_work();
}

/* gcc gives a call to the runtime the line of some earlier statement, and may make it a jump. But
 * the `body` that it passes starts on the directive's line, and is named after its function. */
PL_HOT struct pl_site *pl_omp_site_of_directive(struct pl_thread *thread,
                                                const struct pl_call_type *type, const void *frame,
                                                uintptr_t body)
{
    struct pl_site *site = pl_site_here(thread, type, frame);
    return site && body ? pl_site_in_callback(thread, site, frame, body) : site;
}

/* Where gcc's code runs on libomp, this takes the body from the wrapper to the tool's callback. */
extern PL_TLS __attribute__((visibility("hidden"))) uintptr_t pl_omp_next_body;

/* `origin.context` may be NULL, to keep the thread's. */
void pl_omp_push_task(struct pl_omp_task *task, struct pl_thread *thread, struct pl_origin origin);
void pl_omp_pop_task(struct pl_omp_task *task);

/* Enters a call in which tasks may run. `awaited` may have code 0. */
void pl_omp_hold(struct pl_thread *thread, struct pl_site *site, struct pl_op awaited);

/* Fills all but the dependences, for a thread at work. Unless the task is inline, its call is held
 * afterwards. With `waits`, the call lasts until the tasks have finished. `body` may be 0. */
void pl_omp_make_task(struct pl_thread *thread, const void *frame, uintptr_t body,
                      struct pl_omp_ticket *ticket, bool waits);
/* For a runtime that makes each of a loop's tasks as if the program had. */
void pl_omp_count_taskloop(struct pl_thread *thread, const void *frame);
void pl_omp_add_dependence(struct pl_omp_ticket *ticket, uintptr_t address, bool only_reads);

/* `limit` is as in pl_origin, or NULL. False if it is not recorded, and need not be ended. */
bool pl_omp_begin_task(struct pl_omp_task *task, const struct pl_omp_ticket *ticket,
                       const uintptr_t *limit);

/* A task that is not finished goes on later, perhaps on another thread. */
void pl_omp_end_task(struct pl_omp_task *task, bool is_finished);

/* For a thread at work. Those that wait hold a call, unless there is nothing to wait for. */
void pl_omp_await_children(struct pl_thread *thread, const void *frame);
void pl_omp_await_data(struct pl_thread *thread, const void *frame, uintptr_t address);
void pl_omp_open_group(void);
void pl_omp_await_group(struct pl_thread *thread, const void *frame);
