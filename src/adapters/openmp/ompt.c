/* Regions, barriers, loops and tasks on libomp and Intel's runtime, through OMPT. */
#include <dlfcn.h>
#include <stdlib.h>
#include <sys/auxv.h>

#include "adapters/openmp/ompt_abi.h"
#include "adapters/openmp/runtime.h"
#include "adapters/openmp/teams.h"
#include "record/modules.h"

/* What a task's word points to. */
struct record {
    struct pl_omp_task task;
    struct pl_omp_ticket ticket;
    uintptr_t limit; /* where the runtime notes none */
    bool is_running;
};

static pl_ompt_get_task_info *get_task_info;
static PL_TLS bool next_loop_is_dynamic;
static PL_TLS const struct pl_ompt_data *taskwait_with_data;

/* The regions that this thread has opened, and that have not ended. */
static PL_TLS struct {
    size_t level;
    struct pl_omp_team *latest; /* of those that are recorded */
} opened;

static struct record *new_record(void)
{
    PL_KEEP_ERRNO;
    return calloc(1, sizeof(struct record));
}

static void drop_record(struct pl_ompt_data *data)
{
    PL_KEEP_ERRNO;
    free(data->own);
    data->own = NULL;
}

/* Where the runtime notes its frame that calls the task's code; or NULL. */
static const uintptr_t *limit_of(const struct pl_ompt_data *task)
{
    struct pl_ompt_data *found = NULL;
    struct pl_ompt_frame *frame = NULL;
    get_task_info(0, NULL, &found, &frame, NULL, NULL);
    return found == task && frame ? &frame->exit_frame : NULL;
}

static uintptr_t take_body(void)
{
    uintptr_t body = pl_omp_next_body;
    pl_omp_next_body = 0;
    return body;
}

static void on_parallel_begin(struct pl_ompt_data *task, const struct pl_ompt_frame *frame,
                              struct pl_ompt_data *region, unsigned threads, int flags,
                              const void *code)
{
    (void)task, (void)frame, (void)threads, (void)flags;
    uintptr_t body = take_body();
    pl_omp_runtime_of((uintptr_t)code); /* so that the workers need not ask the loader */
    struct pl_thread *thread = pl_thread_at_work();
    struct pl_omp_team *team = region->own =
        thread ? pl_omp_open_team(thread, PL_FRAME, body) : NULL;
    opened.level++;
    if (!team)
        return;
    team->code = code;
    team->level = opened.level;
    team->opened_before = opened.latest;
    opened.latest = team;
}

/* libomp may already have given the region's word to another thread's region. */
static void on_parallel_end(struct pl_ompt_data *region, struct pl_ompt_data *task, int flags,
                            const void *code)
{
    (void)region, (void)task, (void)flags, (void)code;
    struct pl_omp_team *team = opened.latest;
    if (team && team->level == opened.level) {
        opened.latest = team->opened_before;
        pl_omp_close_team(team);
    }
    opened.level--;
}

/* A part of a region lasts from its begin to its last barrier. The runtime reports its end only
 * when the worker wakes again, and with a copy of the task's word, so that word is not used. */
static void end_part(void)
{
    struct pl_omp_task *part = pl_omp_current_task();
    pl_omp_end_part(part);
    drop_record(&(struct pl_ompt_data){part});
}

static bool is_in_part(const struct pl_ompt_data *task)
{
    const struct pl_omp_task *current = pl_omp_current_task();
    return current && current->team && task && task->own == current;
}

static void on_implicit_task(int endpoint, struct pl_ompt_data *region, struct pl_ompt_data *task,
                             unsigned threads, unsigned index, int flags)
{
    (void)threads;
    if (endpoint == pl_ompt_scope_end) {
        if (is_in_part(task))
            end_part();
        return;
    }
    struct record *record = task->own = region && region->own ? new_record() : NULL;
    if (!record)
        return;
    /* The opener's stack is its path. In a region of one thread, the runtime's frame is gone. */
    const uintptr_t *limit = index ? limit_of(task) : NULL;
    /* The head of a team in a league runs its code from the frame that has called this. */
    record->limit = (uintptr_t)PL_FRAME;
    if (index && flags & pl_ompt_task_initial)
        limit = &record->limit;
    if (!pl_omp_begin_part(&record->task, region->own, limit))
        drop_record(task);
}

/* Before OpenMP 5.1, only its address in the code tells a region's last barrier from a loop's. */
static bool ends_part(int kind, const struct pl_ompt_data *task, const void *code)
{
    return is_in_part(task) && (kind == pl_ompt_sync_region_barrier_implicit_parallel ||
                                kind == pl_ompt_sync_region_barrier_teams ||
                                (kind == pl_ompt_sync_region_barrier_implicit &&
                                 (!code || code == pl_omp_current_task()->team->code)));
}

static void leave_construct(void)
{
    struct pl_thread *thread = pl_this_thread;
    if (thread && pl_holds_call(thread) && pl_omp_is_in_construct(thread))
        pl_let_go(thread, NULL, 0);
}

static void on_sync_region(int kind, int endpoint, struct pl_ompt_data *region,
                           struct pl_ompt_data *task, const void *code)
{
    (void)region;
    if (kind == pl_ompt_sync_region_reduction)
        return;
    if (endpoint == pl_ompt_scope_end) {
        leave_construct();
        return;
    }
    struct pl_thread *thread = pl_thread_at_work();
    if (!thread) {
        /* Measuring may have stopped within the part. libomp 14 aborts in a later wait for a
         * dependence if a worker's word is still set in its last barrier. */
        if (task && !code && kind == pl_ompt_sync_region_barrier_implicit)
            task->own = NULL;
        return;
    }
    if (ends_part(kind, task, code)) {
        end_part();
        task->own = NULL;
    } else if (kind == pl_ompt_sync_region_taskwait) {
        pl_omp_await_children(thread, PL_FRAME);
    } else if (kind == pl_ompt_sync_region_taskgroup) {
        pl_omp_open_group();
    } else {
        pl_omp_enter_barrier(thread, PL_FRAME);
    }
}

/* A task group's region is all of the group; this is its end. */
static void on_sync_region_wait(int kind, int endpoint, struct pl_ompt_data *region,
                                struct pl_ompt_data *task, const void *code)
{
    (void)region, (void)task, (void)code;
    if (kind != pl_ompt_sync_region_taskgroup || endpoint != pl_ompt_scope_begin)
        return;
    struct pl_thread *thread = pl_thread_at_work();
    if (thread)
        pl_omp_await_group(thread, PL_FRAME);
}

static void on_work(int kind, int endpoint, struct pl_ompt_data *region, struct pl_ompt_data *task,
                    uint64_t count, const void *code)
{
    (void)region, (void)task, (void)count, (void)code;
    struct pl_thread *thread = endpoint == pl_ompt_scope_begin ? pl_thread_at_work() : NULL;
    if (thread && kind == pl_ompt_work_taskloop)
        pl_omp_count_taskloop(thread, PL_FRAME);
    if (!thread || kind == pl_ompt_work_taskloop || kind == pl_ompt_work_distribute)
        return;
    bool is_single = kind == pl_ompt_work_single_executor || kind == pl_ompt_work_single_other;
    pl_omp_share_work(thread,
                      is_single                       ? &pl_omp_single
                      : kind == pl_ompt_work_sections ? &pl_omp_sections
                                                      : &pl_omp_loop,
                      PL_FRAME, next_loop_is_dynamic);
}

static void on_task_create(struct pl_ompt_data *maker, const struct pl_ompt_frame *frame,
                           struct pl_ompt_data *task, int flags, int has_dependences,
                           const void *code)
{
    (void)maker, (void)frame, (void)code;
    uintptr_t body = flags & pl_ompt_task_explicit ? take_body() : 0;
    taskwait_with_data = flags & pl_ompt_task_taskwait ? task : NULL;
    struct pl_thread *thread = flags & pl_ompt_task_explicit ? pl_thread_at_work() : NULL;
    struct record *record = task->own = thread ? new_record() : NULL;
    if (!record)
        return;
    record->ticket.sort = PL_SPAWNED_TASK;
    record->ticket.is_inline = flags & pl_ompt_task_undeferred && !has_dependences;
    pl_omp_make_task(thread, PL_FRAME, body, &record->ticket, false);
    pl_leave_then(thread, 0, NULL, 0);
    pl_set_wrapper(thread, NULL);
}

static void on_dependences(struct pl_ompt_data *task, const struct pl_ompt_dependence *dependences,
                           int count)
{
    struct pl_thread *thread = task == taskwait_with_data && count ? pl_thread_at_work() : NULL;
    taskwait_with_data = NULL;
    if (thread)
        pl_omp_await_data(thread, PL_FRAME, dependences[0].address);
    struct record *record = task->own;
    for (int i = 0; record && record->ticket.context && i < count; i++)
        pl_omp_add_dependence(&record->ticket, dependences[i].address,
                              dependences[i].type == pl_ompt_dependence_type_in);
}

static void on_task_schedule(struct pl_ompt_data *prior, int status, struct pl_ompt_data *next)
{
    if (status == pl_ompt_taskwait_complete)
        leave_construct();
    if (status == pl_ompt_task_early_fulfill || status == pl_ompt_task_late_fulfill ||
        status == pl_ompt_taskwait_complete)
        return;
    struct record *left = prior ? prior->own : NULL;
    struct record *taken = next ? next->own : NULL;
    bool is_finished = status == pl_ompt_task_complete || status == pl_ompt_task_cancel ||
                       status == pl_ompt_task_detach;
    bool is_current = left && left->is_running && &left->task == pl_omp_current_task();
    /* An untied task that makes way goes back to whatever ran it. */
    bool goes_back = is_current && !(taken && taken->ticket.context && !taken->is_running);
    if (is_current && (is_finished || goes_back)) {
        pl_omp_end_task(&left->task, is_finished);
        left->is_running = false;
    } else if (!is_finished && taken && taken->ticket.context && !taken->is_running) {
        taken->is_running = pl_omp_begin_task(&taken->task, &taken->ticket, limit_of(next));
    }
    if (is_finished && left && !left->is_running && !left->task.team)
        drop_record(prior);
}

static void note_runtime_code(uintptr_t address)
{
    PL_KEEP_ERRNO;
    PL_BUSY;
    struct pl_module module;
    /* A runtime that is linked into the program cannot be told from it. */
    if (!pl_module_at(address, &module) ||
        getauxval(AT_ENTRY) - module.start < module.end - module.start)
        return;
    pl_recorder.runtime_code = module.start;
    pl_recorder.runtime_code_size = module.end - module.start;
}

static int initialize(pl_ompt_lookup *lookup, int device, struct pl_ompt_data *data)
{
    (void)device, (void)data;
    pl_ompt_set_callback *set = (pl_ompt_set_callback *)lookup("ompt_set_callback");
    get_task_info = (pl_ompt_get_task_info *)lookup("ompt_get_task_info");
    if (!set || !get_task_info)
        return 0;
#define SET(event) set(pl_ompt_callback_##event, (pl_ompt_function)on_##event)
    SET(parallel_begin);
    SET(parallel_end);
    SET(implicit_task);
    SET(sync_region);
    SET(sync_region_wait);
    SET(work);
    SET(task_create);
    SET(dependences);
    SET(task_schedule);
    return 1;
}

static void finalize(struct pl_ompt_data *data)
{
    (void)data;
}

/* A runtime serves one tool. One that the user has asked for keeps its place. */
PL_EXPORT struct pl_ompt_tool *ompt_start_tool(unsigned version, const char *runtime);
PL_EXPORT struct pl_ompt_tool *ompt_start_tool(unsigned version, const char *runtime)
{
    static struct pl_ompt_tool tool = {initialize, finalize};
    static atomic_bool is_taken;
    PL_KEEP_ERRNO;
    __typeof__(ompt_start_tool) *other = pl_next_function("ompt_start_tool");
    struct pl_ompt_tool *others = other ? other(version, runtime) : NULL;
    dlerror();
    const char *libraries = getenv("OMP_TOOL_LIBRARIES");
    if (!pl_process_ready())
        return others;
    if (!others && !(libraries && *libraries) && !atomic_exchange(&is_taken, true)) {
        note_runtime_code(PL_OMP_CALLER);
        return &tool;
    }
    pl_count_loss(PL_LOSS_UNSEEN_REGIONS);
    return others;
}

/* Before OpenMP 5.2, the tool interface does not give a loop's schedule. */
static bool is_dynamic(uintptr_t schedule)
{
    enum {
        DYNAMIC = 35,
        RUNTIME = 37,
        ORDERED = 32
    };
    unsigned sort = (uint8_t)schedule;
    sort -= sort >= DYNAMIC + ORDERED ? ORDERED : 0;
    return sort >= DYNAMIC && sort <= RUNTIME;
}

#define DISPATCH(name)                                                                       \
    PL_OMP_WRAPPER(name, uintptr_t place, uintptr_t thread, uintptr_t schedule, uintptr_t a, \
                   uintptr_t b, uintptr_t c, uintptr_t d)                                    \
    {                                                                                        \
        next_loop_is_dynamic = is_dynamic(schedule);                                         \
        PL_OMP_INVOKE(PL_OMP_REAL(pl_omp_runtime_of(PL_OMP_CALLER), name), place, thread,    \
                      schedule, a, b, c, d);                                                 \
        next_loop_is_dynamic = false;                                                        \
        return 0;                                                                            \
    }

/* NOLINTBEGIN(*-reserved-identifier): libomp's names */
DISPATCH(__kmpc_dispatch_init_4)
DISPATCH(__kmpc_dispatch_init_4u)
DISPATCH(__kmpc_dispatch_init_8)
DISPATCH(__kmpc_dispatch_init_8u)
/* NOLINTEND(*-reserved-identifier) */
