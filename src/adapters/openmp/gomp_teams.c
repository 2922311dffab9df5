/* Regions, barriers and loops on libgomp, which has no interface for tools. The program's body of a
 * region is called through a function of ours. */
#include "adapters/openmp/runtime.h"
#include "adapters/openmp/teams.h"

struct launch {
    uintptr_t first_word; /* of the data, where the runtime looks for task reductions */
    void (*body)(void *);
    void *data;
    struct pl_omp_team *team;
    struct pl_omp_runtime *runtime;
};

static void run_part(void *argument)
{
    const struct launch launch = *(struct launch *)argument;
    const uintptr_t limit = (uintptr_t)PL_FRAME;
    struct pl_omp_task part = {0};
    bool is_recorded = pl_omp_begin_part(&part, launch.team, &limit);
    pl_omp_latest_runtime = launch.runtime;
    launch.body(launch.data);
    if (is_recorded)
        pl_omp_end_part(&part);
}

enum sort {
    PLAIN,
    DYNAMIC,
    REDUCING
};

static uintptr_t run_region(struct pl_omp_runtime *runtime, pl_omp_real real, const void *frame,
                            enum sort sort, const uintptr_t *words)
{
    struct pl_thread *thread = runtime->has_tool_interface ? NULL : pl_thread_at_work();
    struct launch launch = {sort == REDUCING ? *(const uintptr_t *)words[1] : 0,
                            (void (*)(void *))words[0], (void *)words[1],
                            thread ? pl_omp_open_team(thread, frame, words[0]) : NULL, runtime};
    if (launch.team)
        launch.team->is_dynamic = sort == DYNAMIC;
    pl_omp_next_body = runtime->has_tool_interface ? words[0] : 0;
    uintptr_t result = PL_OMP_INVOKE(real, launch.team ? (uintptr_t)run_part : words[0],
                                     launch.team ? (uintptr_t)&launch : words[1], words[2],
                                     words[3], words[4], words[5], words[6], words[7]);
    if (launch.team)
        pl_omp_close_team(launch.team);
    return result;
}

/* Words beyond a function's own are read and passed on, which does no harm. */
#define EIGHT_WORDS                                                                            \
    uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, uintptr_t f, uintptr_t g, \
        uintptr_t h

#define REGION(name, sort)                                                     \
    PL_OMP_WRAPPER(name, EIGHT_WORDS)                                          \
    {                                                                          \
        struct pl_omp_runtime *runtime = pl_omp_runtime_of(a);                 \
        return run_region(runtime, PL_OMP_REAL(runtime, name), PL_FRAME, sort, \
                          (const uintptr_t[]){a, b, c, d, e, f, g, h});        \
    }

REGION(GOMP_parallel, PLAIN)
REGION(GOMP_parallel_reductions, REDUCING)
REGION(GOMP_parallel_sections, DYNAMIC)
REGION(GOMP_parallel_loop_static, PLAIN)
REGION(GOMP_parallel_loop_dynamic, DYNAMIC)
REGION(GOMP_parallel_loop_guided, DYNAMIC)
REGION(GOMP_parallel_loop_runtime, DYNAMIC)
REGION(GOMP_parallel_loop_nonmonotonic_dynamic, DYNAMIC)
REGION(GOMP_parallel_loop_nonmonotonic_guided, DYNAMIC)
REGION(GOMP_parallel_loop_nonmonotonic_runtime, DYNAMIC)
REGION(GOMP_parallel_loop_maybe_nonmonotonic_runtime, DYNAMIC)

/* What gcc emitted before version 4.9. */
PL_OMP_WRAPPER(GOMP_parallel_start, uintptr_t body, uintptr_t data, uintptr_t threads)
{
    struct pl_omp_runtime *runtime = pl_omp_runtime_of(body);
    if (!runtime->has_tool_interface)
        pl_count_loss(PL_LOSS_UNSEEN_REGIONS);
    return PL_OMP_INVOKE(PL_OMP_REAL(runtime, GOMP_parallel_start), body, data, threads);
}

/* The thread that is to do the work of a single returns 0 at once, and meets the others later. */
static uintptr_t meet(const struct pl_omp_runtime *runtime, pl_omp_real real, const void *frame,
                      uintptr_t argument, bool may_pass)
{
    static const struct pl_op unmet = {.code = PL_OP_UNMET};
    struct pl_thread *thread = runtime->has_tool_interface ? NULL : pl_thread_at_work();
    if (thread)
        pl_omp_enter_barrier(thread, frame);
    uintptr_t result = PL_OMP_INVOKE(real, argument);
    if (thread && thread == pl_this_thread)
        pl_let_go(thread, &unmet, may_pass && !result);
    return result;
}

#define BARRIER(name, may_pass)                                                         \
    PL_OMP_WRAPPER(name, uintptr_t argument)                                            \
    {                                                                                   \
        struct pl_omp_runtime *runtime = pl_omp_runtime_of(PL_OMP_CALLER);              \
        return meet(runtime, PL_OMP_REAL(runtime, name), PL_FRAME, argument, may_pass); \
    }

BARRIER(GOMP_barrier, false)
BARRIER(GOMP_barrier_cancel, false)
BARRIER(GOMP_loop_end, false)
BARRIER(GOMP_loop_end_cancel, false)
BARRIER(GOMP_sections_end, false)
BARRIER(GOMP_sections_end_cancel, false)
BARRIER(GOMP_single_copy_start, true)
BARRIER(GOMP_single_copy_end, false)

/* gcc computes static schedules in line. Fetching the further parts of a loop is not wrapped. */
#define SHARING(name, type, is_dynamic)                                                      \
    PL_OMP_WRAPPER(name, EIGHT_WORDS, uintptr_t i, uintptr_t j)                              \
    {                                                                                        \
        struct pl_omp_runtime *runtime = pl_omp_runtime_of(PL_OMP_CALLER);                   \
        struct pl_thread *thread = runtime->has_tool_interface ? NULL : pl_thread_at_work(); \
        if (thread)                                                                          \
            pl_omp_share_work(thread, &(type), PL_FRAME, is_dynamic);                        \
        return PL_OMP_REAL(runtime, name)(a, b, c, d, e, f, g, h, i, j);                     \
    }

/* Loops with task reductions or scans pass their schedule. */
static bool is_dynamic_schedule(uintptr_t schedule)
{
    enum {
        STATIC = 1
    };
    return (uint8_t)schedule != STATIC;
}

SHARING(GOMP_loop_start, pl_omp_loop, is_dynamic_schedule(d))
SHARING(GOMP_loop_ull_start, pl_omp_loop, is_dynamic_schedule(e))

#define LOOP(schedule, is_dynamic)                                 \
    SHARING(GOMP_loop_##schedule##_start, pl_omp_loop, is_dynamic) \
    SHARING(GOMP_loop_ull_##schedule##_start, pl_omp_loop, is_dynamic)

LOOP(dynamic, true)
LOOP(guided, true)
LOOP(runtime, true)
LOOP(nonmonotonic_dynamic, true)
LOOP(nonmonotonic_guided, true)
LOOP(nonmonotonic_runtime, true)
LOOP(maybe_nonmonotonic_runtime, true)
LOOP(ordered_static, false)
LOOP(ordered_dynamic, true)
LOOP(ordered_guided, true)
LOOP(ordered_runtime, true)
LOOP(doacross_static, false)
LOOP(doacross_dynamic, true)
LOOP(doacross_guided, true)
LOOP(doacross_runtime, true)
SHARING(GOMP_sections_start, pl_omp_sections, true)
SHARING(GOMP_sections2_start, pl_omp_sections, true)
SHARING(GOMP_single_start, pl_omp_single, false)
