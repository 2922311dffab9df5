/* The functions behind parlens_flow.h that make calls and read their results. */
#include "flow/checks.h"
#include "flow/execution.h"
#include "flow/failures.h"
#include "flow/handles.h"
#include "flow/objects.h"
#include "flow/parlens_flow.h"
#include "flow/placement.h"
#include "flow/standstill.h"
#include "flow/windows.h"
#include "flow/workers.h"

/* No failure may come between this and `leave`. */
#define TELL_TOOL(visit, entry, name) \
    struct pl_flow_visit visit;       \
    if (pl_flow.tool)                 \
    pl_flow.tool->enter(&(visit), entry, __builtin_frame_address(0), name)

static void leave(struct pl_flow_visit *visit, bool is_brief, const struct pl_flow_need *need)
{
    pl_leave_runtime(is_brief);
    if (pl_flow.tool)
        pl_flow.tool->leave(visit, need);
}

static void drop_if_last(uintptr_t handle)
{
    if (handle & PARLENS_LAST_USE && pl_handle_value(handle))
        pl_handle_drop(handle);
}

/* Calls */

struct object_name {
    uint64_t name;
    int rank;
};

static struct object_name check_object(const struct pl_place *place, const void *given)
{
    struct object_name object = {0};
    if (given)
        memcpy(&object, given, sizeof object);
    if (!object.name || pl_owner_of(object.name) >= pl_flow.ranks || object.rank < 0 ||
        object.rank >= pl_flow.ranks)
        pl_fail_for("the object of %s (called at %s:%d) did not come from parlens_new",
                    place->routine->function->name, place->file, place->line);
    return object;
}

/* `rank` is -1 to leave the choice to the runtime. */
PL_HOT uintptr_t submit(struct parlens_site *site, int rank,
                        const struct parlens_argument *arguments)
{
    struct pl_value *futures[PARLENS_MOST_PARAMETERS];
    pl_lock_rank();
    struct pl_place *place = pl_place_of(site);
    const struct parlens_function *function = place->routine->function;
    for (int i = 0; i < function->parameter_count; i++)
        futures[i] = arguments[i].value ? NULL
                                        : pl_check_future(arguments[i].future,
                                                          &function->parameters[i], NULL, place, i);
    struct object_name object =
        function->guard ? check_object(place, arguments->value) : (struct object_name){0, rank};
    struct pl_value *result = pl_value_create(function->result, NULL);
    TELL_TOOL(visit, PL_FLOW_CALL, result->name);
    uintptr_t handle = pl_handle_create(&pl_caller->handles, result);
    struct pl_job *job = pl_job_create(place, futures, arguments);
    job->result = pl_value_share(result);
    job->caller = pl_caller->name;
    job->object = object.name;
    pl_caller->makes_calls = true;
    pl_borrow(job);
    for (int i = 0; i < function->parameter_count; i++)
        drop_if_last(arguments[i].future);
    if (object.rank >= 0)
        pl_commit(job, object.rank);
    else
        pl_place(job, pl_caller->job);
    bool has_waited = pl_await_room(pl_caller->name, object.name);
    leave(&visit, !has_waited, NULL);
    return handle;
}

uintptr_t parlens_submit(struct parlens_site *site, int is_placed, int rank,
                         const struct parlens_argument *arguments)
{
    PL_ENTER("parlens_call");
    return submit(site, is_placed ? parlens_wrap_rank(rank) : -1, arguments);
}

void parlens_delete_object(struct parlens_site *site, uint64_t name, int rank)
{
    PL_ENTER("parlens_delete");
    const struct object_name object = {name, rank};
    const struct parlens_argument arguments[PARLENS_MOST_PARAMETERS] = {{&object}};
    parlens_drop_handle(submit(site, -1, arguments));
}

static void wake_reader(struct pl_waiter *waiter)
{
    pl_resume((struct pl_sleeper *)waiter);
}

/* Returns with the lock, and the data here. */
PL_HOT struct pl_value *await(uintptr_t future, const struct parlens_type *type, const char *use)
{
    pl_lock_rank();
    struct pl_value *value = pl_value_share(pl_check_future(future, type, use, NULL, 0));
    TELL_TOOL(visit, PL_FLOW_GET, 0);
    bool waits = !value->data;
    if (waits) {
        struct pl_sleeper sleeper = {{.wake = wake_reader}, .awaited = value};
        if (value->debt && value->debt->unplaced)
            pl_hasten(value->debt->unplaced);
        pl_bring(value, pl_flow.rank);
        pl_await_data(value, &sleeper.waiter);
        pl_suspend(&sleeper);
        pl_end_main_if_deadlocked();
    }
    struct pl_flow_need need = pl_use(value);
    pl_value_release(value);
    if (waits || pl_flow.tool) {
        leave(&visit, !waits, &need);
        pl_lock_rank();
    }
    return pl_check_future(future, type, use, NULL, 0);
}

void parlens_read(uintptr_t future, struct parlens_type type, void *out)
{
    PL_ENTER("parlens_get");
    const struct pl_blob *data = await(future, &type, "parlens_get")->data;
    if (pl_is_failure(data))
        pl_fail_with(data);
    if (type.is_array) {
        *(const void **)out = data->bytes;
    } else {
        memcpy(out, data->bytes, type.size);
        drop_if_last(future);
    }
    pl_unlock_rank();
}

const char *parlens_read_error(uintptr_t future)
{
    PL_ENTER("parlens_error");
    const struct pl_blob *data = await(future, NULL, "parlens_error")->data;
    if (pl_is_failure(data))
        pl_notice_failure(data);
    pl_unlock_rank();
    return pl_is_failure(data) ? pl_failure_text(data) : NULL;
}

void parlens_give_reply(struct parlens_argument result)
{
    PL_ENTER("parlens_reply");
    pl_lock_rank();
    const struct pl_job *job = pl_caller->job;
    if (!job || pl_caller->has_replied)
        pl_fail_for(job ? "it gave its result twice" : "a body was called without parlens_call");
    struct pl_value *future = result.value
                                  ? NULL
                                  : pl_check_future(result.future, &pl_function_of(job)->result,
                                                    "parlens_reply or parlens_forward", NULL, 0);
    if (!future)
        pl_check_reply(result.value);
    TELL_TOOL(visit, PL_FLOW_REPLY, job->result->name);
    if (future)
        pl_reply_with_future(future);
    else
        pl_reply_with_value(result.value);
    drop_if_last(result.future);
    leave(&visit, future, NULL);
}

void parlens_fail(const char *format, ...)
{
    pl_check_caller("parlens_fail");
    va_list arguments;
    va_start(arguments, format);
    char *reason = pl_format_list(format, arguments);
    va_end(arguments);
    pl_lock_rank();
    pl_fail_because(reason);
}

/* Places */

static void check_start(const char *function)
{
    if (!pl_flow.ranks)
        pl_check_caller(function);
}

int parlens_rank(void)
{
    check_start("parlens_rank");
    return pl_flow.rank;
}

int parlens_ranks(void)
{
    check_start("parlens_ranks");
    return pl_flow.ranks;
}

int parlens_threads(void)
{
    check_start("parlens_threads");
    return pl_flow.all_threads;
}

int parlens_wrap_rank(int rank)
{
    check_start("parlens_new");
    return (rank % pl_flow.ranks + pl_flow.ranks) % pl_flow.ranks;
}

/* Each rank in turn, for as many objects as it has threads. */
int parlens_next_rank(void)
{
    static int step;
    static int placed;
    PL_ENTER("parlens_new");
    pl_lock_rank();
    int rank = (pl_flow.rank + step) % pl_flow.ranks;
    if (++placed == pl_flow.threads_of[rank]) {
        step = (step + 1) % pl_flow.ranks;
        placed = 0;
    }
    pl_unlock_rank();
    return rank;
}

/* They are counted apart from other names, so that those of deleted objects lie close together. */
uint64_t parlens_new_name(void)
{
    static uint64_t count = 1ULL << (PL_FLOW_RANK_SHIFT - 1);
    PL_ENTER("parlens_new");
    pl_lock_rank();
    uint64_t name = (uint64_t)pl_flow.rank << PL_FLOW_RANK_SHIFT | ++count;
    pl_unlock_rank();
    return name;
}
