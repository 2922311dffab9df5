/* The part of OpenMP 5's tool interface that is used here, so that building needs no omp-tools.h.
 * A test compares the numbers with that header. */
#pragma once

#include <stdint.h>

/* clang-format off */
#define PL_OMPT_NUMBERS(X)                                                                       \
    X(callback_parallel_begin, 3) X(callback_parallel_end, 4) X(callback_task_create, 5)         \
    X(callback_task_schedule, 6) X(callback_implicit_task, 7) X(callback_dependences, 18)        \
    X(callback_work, 20) X(callback_sync_region, 23) X(scope_begin, 1) X(scope_end, 2)           \
    X(sync_region_barrier_implicit, 2) X(sync_region_taskwait, 5) X(sync_region_taskgroup, 6)    \
    X(sync_region_reduction, 7) X(sync_region_barrier_implicit_parallel, 9)                      \
    X(callback_sync_region_wait, 16) X(work_sections, 2) X(work_single_executor, 3)              \
    X(work_single_other, 4) X(work_distribute, 6) X(work_taskloop, 7) X(task_initial, 1)         \
    X(task_explicit, 4) X(task_undeferred, 0x08000000) X(task_complete, 1) X(task_cancel, 3)     \
    X(task_detach, 4) X(task_early_fulfill, 5) X(task_late_fulfill, 6) X(dependence_type_in, 1)  \
    X(task_taskwait, 0x10) X(taskwait_complete, 8) X(sync_region_barrier_teams, 10)
/* clang-format on */

#define PL_OMPT_NUMBER(name, value) pl_ompt_##name = (value),
enum {
    PL_OMPT_NUMBERS(PL_OMPT_NUMBER)
};

/* The tool's own word for a region or task. */
struct pl_ompt_data {
    void *own;
};

struct pl_ompt_frame {
    uintptr_t exit_frame, enter_frame;
};

struct pl_ompt_dependence {
    uintptr_t address;
    int type;
};

typedef void (*pl_ompt_function)(void);
typedef pl_ompt_function pl_ompt_lookup(const char *name);
typedef int pl_ompt_set_callback(int event, pl_ompt_function callback);
typedef int pl_ompt_get_task_info(int ancestor, int *flags, struct pl_ompt_data **task,
                                  struct pl_ompt_frame **frame, struct pl_ompt_data **region,
                                  int *thread);

struct pl_ompt_tool {
    int (*initialize)(pl_ompt_lookup *lookup, int device, struct pl_ompt_data *data);
    void (*finalize)(struct pl_ompt_data *data);
    struct pl_ompt_data data;
};
