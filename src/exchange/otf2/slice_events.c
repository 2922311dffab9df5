/* The standard events of regions, metrics, threads and files. */
#include <math.h>

#include "exchange/otf2/reader.h"

/* Leaves the callback unless this is the second pass over another tool's events. */
#define TAKE(thread)                                                           \
    struct pl_otf2_thread *thread = pl_reach_event(context, ticks);            \
    if (thread->is_looking_ahead || pl_take_own_operation(thread, attributes)) \
    return OTF2_CALLBACK_SUCCESS

/* The tags that keep names apart. */
enum {
    TEAM = -1,
    THREAD = 1,
    TASK = 2
};

static OTF2_CallbackCode operate(struct pl_otf2_thread *thread, const char *name, enum pl_kind kind,
                                 struct pl_op op)
{
    pl_nest_operate(&thread->nest, thread->time, thread->time, name, kind | PL_LOCAL, &op, 1);
    return OTF2_CALLBACK_SUCCESS;
}

PL_ON_EVENT(Enter, OTF2_RegionRef region)
{
    TAKE(thread);
    uint32_t routine = pl_routine_at(thread->catalogue, region);
    if (routine == PL_NONE)
        routine = pl_routine_named(thread->catalogue->draft, "(undefined region)");
    pl_nest_enter(&thread->nest, thread->time, routine, pl_line_in(thread->catalogue, attributes));
    return OTF2_CALLBACK_SUCCESS;
}

PL_ON_EVENT(Leave, OTF2_RegionRef region)
{
    TAKE(thread);
    const struct pl_routine *call = pl_nest_call(&thread->nest);
    if (call && call->model.kind_and_traits == PL_KIND_STARTUP)
        thread->process->work_began = thread->time;
    pl_nest_leave(&thread->nest, thread->time, pl_routine_at(thread->catalogue, region));
    return OTF2_CALLBACK_SUCCESS;
}

PL_ON_EVENT(ProgramBegin, OTF2_StringRef name, uint32_t count, const OTF2_StringRef *arguments)
{
    TAKE(thread);
    struct pl_draft *draft = thread->catalogue->draft;
    pl_buffer command = {0};
    pl_buffer_printf(&command, "%s", pl_string_at(thread->catalogue, name));
    pl_define_property(draft, "executable", pl_buffer_text(&command));
    for (uint32_t i = 0; i < count && command.count < PL_MAX_TEXT; i++)
        pl_buffer_printf(&command, " %s", pl_string_at(thread->catalogue, arguments[i]));
    free(draft->command);
    draft->command = pl_buffer_finish(&command);
    return OTF2_CALLBACK_SUCCESS;
}

PL_ON_EVENT(ProgramEnd, int64_t status)
{
    TAKE(thread);
    if (status > 0 && status <= UINT8_MAX)
        thread->catalogue->draft->status = (int)status;
    return OTF2_CALLBACK_SUCCESS;
}

/* Counters that only grow give their gains to the call or gap; any other metric is a value. */
PL_ON_EVENT(Metric, OTF2_MetricRef id, uint8_t count, const OTF2_Type *types,
            const OTF2_MetricValue *values)
{
    TAKE(thread);
    struct pl_catalogue *catalogue = thread->catalogue;
    const struct pl_entry *metric = pl_look_up(catalogue, PL_METRIC, id);
    if (metric && metric->a)
        metric = pl_look_up(catalogue, PL_METRIC, metric->a - 1);
    uint64_t gains[PL_MAX_COUNTERS] = {0};
    for (size_t i = 0; metric && i < PL_MIN(count, metric->members.count); i++) {
        const struct pl_entry *member = pl_look_up(catalogue, PL_MEMBER, metric->members.at[i]);
        const char *name = member ? pl_string_at(catalogue, member->name) : "";
        if (member && member->meaning) {
            uint64_t *last = &thread->counters[member->meaning - 1];
            gains[member->meaning - 1] = pl_excess(values[i].unsigned_int, *last);
            *last = values[i].unsigned_int;
        } else if (*name) {
            double value = types[i] == OTF2_TYPE_DOUBLE  ? values[i].floating_point
                           : types[i] == OTF2_TYPE_INT64 ? (double)values[i].signed_int
                                                         : (double)values[i].unsigned_int;
            value *= pow(member->b == OTF2_BASE_BINARY ? 2 : 10, (double)(int64_t)member->c);
            pl_nest_set_counter(&thread->nest, thread->time, pl_draft_text(catalogue->draft, name),
                                isfinite(value) ? value : 0);
        }
    }
    pl_nest_count(&thread->nest, gains);
    return OTF2_CALLBACK_SUCCESS;
}

/* Teams */

PL_ON_EVENT(ThreadFork, OTF2_Paradigm model PL_UNUSED, uint32_t size PL_UNUSED)
{
    TAKE(thread);
    thread->forked_at = thread->time;
    return OTF2_CALLBACK_SUCCESS;
}

PL_ON_EVENT(ThreadJoin, OTF2_Paradigm model PL_UNUSED)
{
    TAKE(thread);
    return OTF2_CALLBACK_SUCCESS;
}

/* A worker's paths go on from where its team was opened, if that thread has been read. */
static uint32_t find_opening(const struct pl_otf2_process *process, uint32_t team, int64_t time)
{
    uint32_t low = 0;
    for (uint32_t high = process->forks.count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (PL_SPILL_AT(process->forks, middle)->time <= time)
            low = middle + 1;
        else
            high = middle;
    }
    const struct pl_otf2_fork *fork = low ? PL_SPILL_AT(process->forks, low - 1) : NULL;
    return fork && fork->team == team ? fork->path : PL_NONE;
}

PL_ON_EVENT(ThreadTeamBegin, OTF2_CommRef team)
{
    ((struct pl_otf2_thread *)context)->starts_in_team |= !((struct pl_otf2_thread *)context)->used;
    TAKE(thread);
    struct pl_nest *nest = &thread->nest;
    struct pl_otf2_process *process = thread->process;
    bool opens = thread->forked_at >= 0;
    struct pl_op op = {.code = opens ? PL_OP_SPAWN : PL_OP_RUN,
                       .detail = PL_SPAWNED_TEAM,
                       .tag = TEAM,
                       .extra = team};
    int64_t start = opens ? thread->forked_at : nest->open.count ? thread->time : nest->scribe.time;
    pl_nest_operate(nest, start, thread->time, opens ? "omp parallel" : "omp idle",
                    (opens ? PL_KIND_FORK : PL_KIND_WAIT) | PL_LOCAL, &op, 1);
    uint32_t forks = process->forks.count;
    if (!opens && !nest->open.count)
        nest->base = find_opening(process, team, thread->time);
    else if (opens && (!forks || PL_SPILL_AT(process->forks, forks - 1)->time <= start))
        *PL_SPILL_APPEND(&process->spill, process->forks) =
            (struct pl_otf2_fork){start, team, pl_nest_path(nest)};
    PL_PUSH(thread->teams, nest->team);
    nest->team = team;
    thread->forked_at = -1;
    return OTF2_CALLBACK_SUCCESS;
}

PL_ON_EVENT(ThreadTeamEnd, OTF2_CommRef team PL_UNUSED)
{
    TAKE(thread);
    if (thread->teams.count)
        thread->nest.team = thread->teams.at[--thread->teams.count];
    if (!thread->nest.open.count)
        thread->nest.base = PL_NONE;
    return OTF2_CALLBACK_SUCCESS;
}

/* Locks, tasks and threads */

PL_ON_EVENT(ThreadAcquireLock, OTF2_Paradigm model, uint32_t lock, uint32_t order PL_UNUSED)
{
    TAKE(thread);
    return operate(thread, "(lock)", PL_KIND_LOCK,
                   (struct pl_op){.code = PL_OP_ACQUIRE, .tag = model, .extra = lock});
}

PL_ON_EVENT(ThreadReleaseLock, OTF2_Paradigm model, uint32_t lock, uint32_t order PL_UNUSED)
{
    TAKE(thread);
    return operate(thread, "(unlock)", PL_KIND_LOCK,
                   (struct pl_op){.code = PL_OP_RELEASE, .tag = model, .extra = lock});
}

static struct pl_op task_op(enum pl_op_code code, uint32_t team, uint32_t maker,
                            uint32_t generation)
{
    return (struct pl_op){.code = (uint8_t)code,
                          .detail = PL_SPAWNED_TASK,
                          .peer = (int32_t)(team & INT32_MAX),
                          .tag = TASK,
                          .extra = pl_pair(maker, generation)};
}

PL_ON_EVENT(ThreadTaskCreate, OTF2_CommRef team, uint32_t maker, uint32_t generation)
{
    TAKE(thread);
    return operate(thread, "omp task", PL_KIND_TASK, task_op(PL_OP_SPAWN, team, maker, generation));
}

/* Generation 0 is a thread's own part of the region. */
PL_ON_EVENT(ThreadTaskSwitch, OTF2_CommRef team, uint32_t maker, uint32_t generation)
{
    TAKE(thread);
    if (generation && pl_nest_call(&thread->nest))
        operate(thread, NULL, PL_KIND_TASK, task_op(PL_OP_RUN, team, maker, generation));
    return OTF2_CALLBACK_SUCCESS;
}

PL_ON_EVENT(ThreadTaskComplete, OTF2_CommRef team PL_UNUSED, uint32_t maker PL_UNUSED,
            uint32_t generation PL_UNUSED)
{
    TAKE(thread);
    return OTF2_CALLBACK_SUCCESS;
}

/* eztrace does not say which thread it is. */
#define ON_THREAD_EVENT(what, code_, name, kind)                                    \
    PL_ON_EVENT(what, OTF2_CommRef contingent, uint64_t number)                     \
    {                                                                               \
        TAKE(thread);                                                               \
        if (contingent != OTF2_UNDEFINED_COMM && number != OTF2_UNDEFINED_UINT64)   \
            operate(thread, name, kind,                                             \
                    (struct pl_op){.code = code_, .tag = THREAD, .extra = number}); \
        return OTF2_CALLBACK_SUCCESS;                                               \
    }

ON_THREAD_EVENT(ThreadCreate, PL_OP_SPAWN, "(create)", PL_KIND_FORK)
ON_THREAD_EVENT(ThreadBegin, PL_OP_RUN, "(thread start)", PL_KIND_FORK)
ON_THREAD_EVENT(ThreadWait, PL_OP_JOIN, "(join)", PL_KIND_JOIN)
ON_THREAD_EVENT(ThreadEnd, PL_OP_FINISH, "(thread end)", PL_KIND_JOIN)

/* Files */

PL_ON_EVENT(IoOperationBegin, OTF2_IoHandleRef handle PL_UNUSED, OTF2_IoOperationMode mode,
            OTF2_IoOperationFlag flags PL_UNUSED, uint64_t bytes PL_UNUSED, uint64_t id PL_UNUSED)
{
    TAKE(thread);
    thread->is_writing = mode != OTF2_IO_OPERATION_MODE_READ;
    return OTF2_CALLBACK_SUCCESS;
}

/* What a library does with the file inside its own call is not counted again. */
PL_ON_EVENT(IoOperationComplete, OTF2_IoHandleRef id, uint64_t bytes, uint64_t match PL_UNUSED)
{
    TAKE(thread);
    struct pl_catalogue *catalogue = thread->catalogue;
    struct pl_map *files = &thread->process->files;
    const struct pl_entry *handle = pl_look_up(catalogue, PL_IO_HANDLE, id);
    const struct pl_entry *file = handle ? pl_look_up(catalogue, PL_IO_FILE, handle->a) : NULL;
    if (!handle || bytes == OTF2_UNDEFINED_UINT64 ||
        (thread->nest.call && thread->nest.call != thread->nest.open.count))
        return OTF2_CALLBACK_SUCCESS;
    uint32_t name = (file ? file : handle)->name;
    uint32_t number = pl_map_get(files, name, 0);
    if (number == PL_NONE) {
        pl_map_set(files, name, 0, number = (uint32_t)files->count + 1);
        PL_ADD_RECORD(
            &catalogue->draft->definitions,
            pl_put_object(out, &(struct pl_object_facts){number}, pl_string_at(catalogue, name)));
    }
    return operate(thread, "(file)", PL_KIND_IO,
                   (struct pl_op){.code = PL_OP_FILE,
                                  .tag = (int32_t)number,
                                  .bytes = thread->is_writing ? 0 : bytes,
                                  .extra = thread->is_writing ? bytes : 0});
}

void pl_use_slice_events(OTF2_EvtReaderCallbacks *callbacks)
{
    PL_USE_EVENT(Enter), PL_USE_EVENT(Leave), PL_USE_EVENT(Metric);
    PL_USE_EVENT(ProgramBegin), PL_USE_EVENT(ProgramEnd);
    PL_USE_EVENT(ThreadFork), PL_USE_EVENT(ThreadJoin);
    PL_USE_EVENT(ThreadTeamBegin), PL_USE_EVENT(ThreadTeamEnd);
    PL_USE_EVENT(ThreadAcquireLock), PL_USE_EVENT(ThreadReleaseLock);
    PL_USE_EVENT(ThreadTaskCreate), PL_USE_EVENT(ThreadTaskSwitch),
        PL_USE_EVENT(ThreadTaskComplete);
    PL_USE_EVENT(ThreadCreate), PL_USE_EVENT(ThreadBegin);
    PL_USE_EVENT(ThreadWait), PL_USE_EVENT(ThreadEnd);
    PL_USE_EVENT(IoOperationBegin), PL_USE_EVENT(IoOperationComplete);
}
