#include "flow/execution.h"

#include <stdio.h>

#include "flow/failures.h"
#include "flow/handles.h"
#include "flow/objects.h"
#include "flow/placement.h"
#include "flow/workers.h"

/* What is written may wait for a call of this length, and travel with what that writes. */
enum {
    BATCHED_NS = 5000
};

PL_FLOW_TLS struct pl_caller *pl_caller;

void pl_leave_runtime(bool is_brief)
{
    pl_settle();
    pl_wake_helpers();
    pl_unlock_rank();
    if (pl_flow.ranks == 1)
        return;
    if (!is_brief && pl_wire_has_unsent())
        pl_tend_wire();
    else
        pl_tend_wire_if_due(pl_rough_ns());
}

static struct pl_outcome note_reply(struct pl_caller *caller)
{
    int64_t ns = pl_rough_ns() - caller->started;
    struct pl_outcome outcome = {PL_MAX(ns, 0), caller->makes_calls};
    pl_learn_time(caller->job->place->routine, outcome.ns, outcome.makes_calls);
    caller->has_replied = true;
    return outcome;
}

/* NULL if it is not the runtime's. */
static struct pl_blob *take_array(const struct pl_job *job, const void *elements)
{
    struct pl_blob *blob = pl_blob_of(elements);
    if (!elements)
        return pl_blob_create(0, pl_function_of(job)->result.size);
    if (blob && blob->handle)
        blob->maker = job->result->name;
    if (blob)
        blob->handle = 0;
    return blob ? pl_blob_share(blob) : NULL;
}

static struct pl_blob *make_room_for_result(const struct pl_job *job)
{
    struct parlens_type type = pl_function_of(job)->result;
    struct pl_blob *blob = pl_blob_create(type.size, type.size);
    blob->maker = job->result->name;
    blob->bytes[0] = 0; /* all of a void result */
    return blob;
}

static const char FOREIGN_ARRAY[] = "its result is not the start of an array from parlens_array";

void pl_check_reply(const void *value)
{
    const void *const *array = value;
    if (pl_function_of(pl_caller->job)->result.is_array && *array && !pl_blob_of(*array))
        pl_fail_for(FOREIGN_ARRAY);
}

void pl_reply_with_value(const void *value)
{
    const struct pl_job *job = pl_caller->job;
    bool is_array = pl_function_of(job)->result.is_array;
    struct pl_blob *data =
        is_array ? take_array(job, *(const void *const *)value) : make_room_for_result(job);
    if (!is_array)
        memcpy(data->bytes, value, data->size);
    pl_value_made(job->result, data, note_reply(pl_caller));
}

void pl_reply_with_future(struct pl_value *future)
{
    pl_value_forwarded(pl_caller->job->result, future, note_reply(pl_caller));
}

static _Noreturn void escape(struct pl_blob *failure)
{
    pl_caller->failure = failure;
    pl_unlock_rank();
    _longjmp(*pl_caller->escape, 1);
}

static _Noreturn void end_main(const char *text)
{
    fflush(stdout);
    fprintf(stderr, "parlens-flow: %s\n", text);
    pl_unlock_rank();
    exit(1);
}

void pl_fail_for(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *reason = pl_format_list(format, arguments);
    va_end(arguments);
    pl_fail_because(reason);
}

void pl_fail_because(char *reason)
{
    if (!pl_caller->job)
        end_main(reason);
    struct pl_blob *failure = pl_failure_create(pl_caller->job->place, reason);
    free(reason);
    escape(failure);
}

void pl_fail_with(const struct pl_blob *cause)
{
    if (pl_caller->job)
        escape(pl_failure_follow(pl_caller->job->place, "stopped", cause));
    pl_notice_failure(cause);
    end_main(pl_failure_text(cause));
}

/* NULL if the body is to run. */
static struct pl_blob *find_obstacle(const struct pl_job *job)
{
    const struct pl_object *object = job->home;
    if (pl_flow.is_cancelled)
        return pl_failure_of_cancelled();
    if (object && object->is_deleted)
        return pl_failure_create(job->place, "its object has been deleted");
    const struct pl_blob *cause = job->failure ? job->failure : object ? object->failure : NULL;
    return cause ? pl_failure_follow(job->place, "did not run", cause) : NULL;
}

static size_t list_needs(struct pl_job *job, struct pl_flow_need *out)
{
    size_t count = 0;
    PL_EACH_INPUT (input, job)
        out[count++] = pl_use(input->value);
    if (job->object)
        out[count++] = (struct pl_flow_need){job->object, .from = -1};
    return count;
}

/* Apart, so that no variable of its caller is at the mercy of the long jump. */
__attribute__((noinline)) static void run_body(struct pl_caller *caller, void *result)
{
    const struct pl_job *job = caller->job;
    jmp_buf escape;
    caller->escape = &escape;
    if (!_setjmp(escape))
        pl_function_of(job)->enter(job->home ? job->home->state : NULL, job->arguments, result);
    caller->escape = NULL;
}

void pl_release_spared(struct pl_caller *caller)
{
    PL_EACH (blob, caller->spared)
        pl_blob_release(*blob);
    PL_RELEASE(caller->spared);
}

static void conclude(struct pl_caller *caller, struct pl_blob *scalar, const void *array)
{
    struct pl_job *job = caller->job;
    struct pl_blob *data = NULL;
    if (!caller->has_replied && !caller->failure &&
        !(data = scalar ? pl_blob_share(scalar) : take_array(job, array)))
        caller->failure = pl_failure_create(job->place, FOREIGN_ARRAY);
    if (!caller->has_replied)
        pl_value_made(job->result, data ? data : pl_blob_share(caller->failure),
                      note_reply(caller));
    pl_handles_drop_since(&caller->handles, 0);
    pl_release_spared(caller);
    if (job->object)
        pl_method_ends(job, caller->failure);
    pl_blob_release(caller->failure);
    pl_blob_release(scalar);
    pl_job_destroy(job);
}

void pl_execute(struct pl_job *job)
{
    const struct parlens_function *function = pl_function_of(job);
    const struct pl_flow_tool *tool = pl_flow.tool;
    uint64_t name = job->result->name;
    struct pl_caller caller = {job->object ? job->object : name, job,
                               .failure = find_obstacle(job)};
    struct pl_flow_need needs[PARLENS_MOST_PARAMETERS];
    size_t need_count = tool ? list_needs(job, needs) : 0;
    job->stage = PL_RUNNING;
    pl_flow.counts.calls++;
    pl_leave_runtime(pl_is_brief(job->place->routine, BATCHED_NS));

    struct pl_blob *scalar = function->result.is_array ? NULL : make_room_for_result(job);
    const void *array = NULL;
    if (tool)
        tool->begin_call(function->body, name, job->is_dealt, needs, need_count);
    pl_caller = &caller;
    caller.started = pl_rough_ns();
    if (!caller.failure)
        run_body(&caller, scalar ? (void *)scalar->bytes : &array);
    pl_caller = NULL;
    if (tool)
        tool->end_call(function->body, caller.has_replied ? 0 : name, job->object);

    pl_lock_rank();
    conclude(&caller, scalar, array);
}
