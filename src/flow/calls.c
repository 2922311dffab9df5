#include "flow/calls.h"

#include "flow/objects.h"
#include "flow/placement.h"
#include "flow/rank.h"

static struct pl_list jobs;

static size_t aligned(size_t size)
{
    return (size + 15) & ~(size_t)15;
}

struct pl_job *pl_job_create(struct pl_place *place, struct pl_value *const *futures,
                             const struct parlens_argument *arguments)
{
    const struct parlens_function *function = place->routine->function;
    size_t count = (size_t)function->parameter_count;
    size_t inputs = 0;
    size_t copied = 0;
    for (size_t i = 0; i < count; i++) {
        inputs += futures[i] != NULL;
        copied += futures[i] ? 0 : aligned(function->parameters[i].size);
    }
    size_t head =
        aligned(sizeof(struct pl_job) + inputs * sizeof(struct pl_input) + count * sizeof(void *));
    struct pl_job *job = pl_resize(NULL, 1, head + copied);
    *job = (struct pl_job){
        .place = place, .size = head + copied, .arguments = (const void **)(job->inputs + inputs)};
    char *bytes = (char *)job + head;
    for (size_t i = 0; i < count; i++) {
        if (futures[i]) {
            job->inputs[job->input_count++] =
                (struct pl_input){.job = job, pl_value_share(futures[i]), .parameter = (int)i};
            job->arguments[i] = NULL;
        } else {
            job->arguments[i] = memcpy(bytes, arguments[i].value, function->parameters[i].size);
            bytes += aligned(function->parameters[i].size);
        }
    }
    pl_list_append(&jobs, &job->alive);
    return job;
}

void pl_job_destroy(struct pl_job *job)
{
    PL_EACH_INPUT (input, job)
        pl_value_release(input->value);
    pl_value_release(job->result);
    pl_list_remove(&jobs, &job->alive);
    free(job);
}

const struct pl_list *pl_all_jobs(void)
{
    return &jobs;
}

static void take_inputs(struct pl_job *job)
{
    PL_EACH_INPUT (input, job) {
        struct pl_blob *data = input->value->data;
        bool is_array = pl_function_of(job)->parameters[input->parameter].is_array;
        input->elements = data->bytes;
        job->arguments[input->parameter] = is_array ? &input->elements : input->elements;
        if (pl_is_failure(data) && !job->failure)
            job->failure = data;
    }
    pl_count_arrival(job, false);
    if (job->object)
        pl_method_has_inputs(job);
    else
        pl_make_ready(job);
}

static void input_arrives(struct pl_waiter *waiter)
{
    struct pl_job *job = ((struct pl_input *)waiter)->job;
    if (!--job->missing)
        take_inputs(job);
}

static void admit(struct pl_job *job)
{
    job->stage = PL_ARRIVING;
    job->missing = 0;
    pl_count_arrival(job, true);
    PL_EACH_INPUT (input, job) {
        if (input->value->data)
            continue;
        job->missing++;
        input->waiter.wake = input_arrives;
        pl_await_data(input->value, &input->waiter);
    }
    if (job->object)
        pl_line_up(job);
    if (!job->missing)
        take_inputs(job);
}

static void send_job(const struct pl_job *job, int rank)
{
    const struct parlens_function *function = pl_function_of(job);
    uint32_t number = pl_place_for(job->place, rank);
    pl_buffer *out = PL_WRITE(rank, PL_CALL, number, job->result->name, job->caller, job->object,
                              job->is_awaited, job->is_dealt);
    const struct pl_input *input = job->inputs;
    for (int i = 0; i < function->parameter_count; i++) {
        pl_buffer_varint(out, job->arguments[i] ? 0 : input++->value->name);
        if (job->arguments[i])
            pl_buffer_add(out, job->arguments[i], function->parameters[i].size);
    }
}

void pl_commit(struct pl_job *job, int rank)
{
    job->result->debt->unplaced = NULL;
    job->is_awaited = true;
    PL_EACH_INPUT (input, job) {
        struct pl_debt *debt = input->value->debt;
        job->is_awaited &= input->value->is_done;
        if (debt && debt->heir == job)
            debt->heir = NULL;
    }
    if (rank != pl_flow.rank) {
        send_job(job, rank);
        pl_count_gift(job, rank);
    }
    pl_value_placed(job->result, rank);
    PL_EACH_INPUT (input, job)
        pl_bring(input->value, rank);
    if (rank == pl_flow.rank)
        admit(job);
    else
        pl_job_destroy(job);
}

void pl_read_call(int sender, struct pl_cursor *in)
{
    struct pl_place *place = pl_place_from(sender, pl_cursor_varint(in));
    const struct parlens_function *function = place->routine->function;
    uint64_t name = pl_cursor_varint(in);
    uint64_t caller = pl_cursor_varint(in);
    uint64_t object = pl_cursor_varint(in);
    bool is_awaited = pl_cursor_varint(in);
    bool is_dealt = pl_cursor_varint(in);
    struct pl_value *futures[PARLENS_MOST_PARAMETERS] = {0};
    struct parlens_argument arguments[PARLENS_MOST_PARAMETERS] = {0};
    for (int i = 0; i < function->parameter_count; i++) {
        uint64_t future = pl_cursor_varint(in);
        futures[i] = future ? pl_value_named(future) : NULL;
        arguments[i].value = futures[i] ? NULL : pl_cursor_take(in, function->parameters[i].size);
    }
    if (in->failed)
        return;
    struct pl_job *job = pl_job_create(place, futures, arguments);
    job->result = pl_value_share(pl_value_named(name));
    job->caller = caller;
    job->object = object;
    job->is_awaited = is_awaited;
    job->is_dealt = is_dealt;
    if (is_awaited)
        pl_count_taking(sender);
    admit(job);
}
