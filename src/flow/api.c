/* The functions behind parlens_flow.h. They keep errno. */
#include <errno.h>
#include <stdio.h>

#include "flow/execution.h"
#include "flow/failures.h"
#include "flow/handles.h"
#include "flow/objects.h"
#include "flow/parlens_flow.h"
#include "flow/placement.h"
#include "flow/standstill.h"
#include "flow/windows.h"
#include "flow/workers.h"

static void restore_errno(const int *number)
{
    errno = *number;
}

static int check_caller(const char *function)
{
    if (pl_is_in_guard())
        pl_give_up("a guard used %s; it may only look at its object and arguments", function);
    if (!pl_caller)
        pl_give_up("%s was used %s", function,
                   !pl_flow.ranks        ? "before parlens_start"
                   : pl_flow.is_stopping ? "after the program's end"
                                         : "on a thread that is neither main nor running a call");
    return errno;
}

#define ENTER(function) const int kept_errno PL_CLEANUP(restore_errno) = check_caller(function)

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

/* Checks */

struct type_name {
    char text[96];
};

static struct type_name name_type(struct parlens_type type)
{
    struct type_name name;
    snprintf(name.text, sizeof name.text, "%s%s of %u bytes%s",
             type.is_array ? "an array, with " : "",
             type.sort == 'i'   ? "an integer"
             : type.sort == 'f' ? "a real number"
             : type.sort == 'c' ? "a complex number"
                                : "a structure",
             type.size, type.is_array ? " in each element" : "");
    return name;
}

/* `place` and `parameter` say what it is for, if that is a call. `wanted` may be NULL. */
static struct pl_value *check_future(uintptr_t handle, const struct parlens_type *wanted,
                                     const char *use, const struct pl_place *place, int parameter)
{
    struct pl_value *value = pl_handle_value(handle);
    if (PL_LIKELY(value && (!wanted ||
                            (value->type.size == wanted->size && value->type.sort == wanted->sort &&
                             value->type.is_array == wanted->is_array))))
        return value;
    char what[512];
    if (place)
        snprintf(what, sizeof what, "argument %d of %s (called at %s:%d)", parameter + 1,
                 place->routine->function->name, place->file, place->line);
    else
        snprintf(what, sizeof what, "the argument of %s", use);
    if (!value)
        pl_fail_for("%s is a future that was dropped, has left its scope, or was never set", what);
    pl_fail_for("%s is a future of %s; it must be of %s", what, name_type(value->type).text,
                name_type(*wanted).text);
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
    struct object_name object;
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
                                        : check_future(arguments[i].future,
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
    ENTER("parlens_call");
    return submit(site, is_placed ? parlens_wrap_rank(rank) : -1, arguments);
}

void parlens_delete_object(struct parlens_site *site, uint64_t name, int rank)
{
    ENTER("parlens_delete");
    parlens_drop_handle(
        submit(site, -1, &(struct parlens_argument){&(struct object_name){name, rank}}));
}

static void wake_reader(struct pl_waiter *waiter)
{
    pl_resume((struct pl_sleeper *)waiter);
}

/* Returns with the lock, and the data here. */
PL_HOT struct pl_value *await(uintptr_t future, const struct parlens_type *type, const char *use)
{
    pl_lock_rank();
    struct pl_value *value = pl_value_share(check_future(future, type, use, NULL, 0));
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
    return check_future(future, type, use, NULL, 0);
}

void parlens_read(uintptr_t future, struct parlens_type type, void *out)
{
    ENTER("parlens_get");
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
    ENTER("parlens_error");
    const struct pl_blob *data = await(future, NULL, "parlens_error")->data;
    if (pl_is_failure(data))
        pl_notice_failure(data);
    pl_unlock_rank();
    return pl_is_failure(data) ? pl_failure_text(data) : NULL;
}

void parlens_give_reply(struct parlens_argument result)
{
    ENTER("parlens_reply");
    pl_lock_rank();
    const struct pl_job *job = pl_caller->job;
    if (!job || pl_caller->has_replied)
        pl_fail_for(job ? "it gave its result twice" : "a body was called without parlens_call");
    struct pl_value *future = result.value
                                  ? NULL
                                  : check_future(result.future, &pl_function_of(job)->result,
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
    check_caller("parlens_fail");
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
        check_caller(function);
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
    ENTER("parlens_new");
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
    ENTER("parlens_new");
    pl_lock_rank();
    uint64_t name = (uint64_t)pl_flow.rank << PL_FLOW_RANK_SHIFT | ++count;
    pl_unlock_rank();
    return name;
}

/* Arrays */

/* Returns with the lock, and a handle in the blob. `elements` may be NULL. */
static struct pl_blob *make_array(const void *elements, size_t count, struct parlens_type type)
{
    size_t size;
    struct pl_blob *blob = type.size && !__builtin_mul_overflow(count, type.size, &size)
                               ? pl_blob_try(size, type.size)
                               : NULL;
    if (blob && elements)
        memcpy(blob->bytes, elements, size);
    pl_lock_rank();
    if (!blob)
        pl_fail_for("there is no memory for an array of %zu elements of %u bytes", count,
                    type.size);
    blob->handle = pl_handle_create(&pl_caller->handles, pl_value_create(type, blob));
    return blob;
}

void *parlens_allocate(size_t count, size_t size)
{
    ENTER("parlens_array");
    struct pl_blob *blob = make_array(NULL, count, (struct parlens_type){(uint32_t)size});
    pl_unlock_rank();
    return blob->bytes;
}

uintptr_t parlens_copy_array(const void *elements, size_t count, struct parlens_type type)
{
    ENTER("parlens_copy");
    if (count && !elements)
        parlens_fail("parlens_copy was given NULL");
    struct pl_blob *blob = make_array(elements, count, type);
    uintptr_t handle = blob->handle;
    blob->handle = 0;
    pl_unlock_rank();
    return handle;
}

uintptr_t parlens_copy_text(const char *text)
{
    return parlens_copy_array(text, text ? strlen(text) + 1 : 1, (struct parlens_type){1, 'i', 1});
}

static struct pl_blob *check_array(const void *array, const char *function)
{
    struct pl_blob *blob = pl_blob_of(array);
    if (!blob)
        parlens_fail("%s needs the start of an array from parlens_array, from parlens_get, or "
                     "that is a parameter",
                     function);
    return blob;
}

size_t parlens_length(const void *array)
{
    const struct pl_blob *blob = check_array(array, "parlens_length");
    return blob->size / blob->element_size;
}

/* The first future of a new array is the handle that the array has had all along. */
uintptr_t parlens_share_array(const void *array, struct parlens_type type)
{
    ENTER("parlens_share");
    struct pl_blob *blob = check_array(array, "parlens_share");
    if (blob->element_size != type.size)
        parlens_fail("parlens_share was given an array of %u-byte elements as one of %u-byte ones",
                     blob->element_size, type.size);
    pl_lock_rank();
    uintptr_t handle = blob->handle;
    struct pl_value *value = pl_handle_value(handle);
    blob->handle = 0;
    if (value)
        value->type = type;
    else
        handle = pl_handle_create(&pl_caller->handles, pl_value_create(type, pl_blob_share(blob)));
    pl_unlock_rank();
    return handle;
}

/* Lifetimes */

void parlens_drop_handle(uintptr_t future)
{
    ENTER("parlens_drop");
    pl_lock_rank();
    check_future(future, NULL, "parlens_drop", NULL, 0);
    pl_handle_drop(future);
    pl_unlock_rank();
}

uintptr_t parlens_keep_handle(uintptr_t future)
{
    ENTER("parlens_keep");
    pl_lock_rank();
    check_future(future, NULL, "parlens_keep", NULL, 0);
    pl_handle_keep(future);
    pl_unlock_rank();
    return future & ~(uintptr_t)PARLENS_LAST_USE;
}

uint64_t parlens_open_scope(void)
{
    ENTER("PARLENS_SCOPE");
    pl_release_spared(pl_caller);
    pl_lock_rank();
    uint64_t mark = pl_handles_mark();
    pl_unlock_rank();
    return mark;
}

void parlens_close_scope(const uint64_t *scope)
{
    ENTER("PARLENS_SCOPE");
    pl_lock_rank();
    if (pl_caller->job && pl_function_of(pl_caller->job)->result.is_array)
        pl_handles_spare_arrays(&pl_caller->handles, *scope, &pl_caller->spared);
    pl_handles_drop_since(&pl_caller->handles, *scope);
    pl_unlock_rank();
}
