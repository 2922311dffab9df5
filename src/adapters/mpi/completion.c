#include "adapters/mpi/completion.h"

#include <pthread.h>
#include <stdlib.h>

#include "adapters/mpi/replay.h"

static pthread_key_t arrays_key;

static void create_arrays_key(void)
{
    pthread_key_create(&arrays_key, free);
}

void pl_mpi_batch_enlarge(struct pl_mpi_batch *batch)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static PL_TLS size_t capacity;
    PL_KEEP_ERRNO;
    pthread_once(&once, create_arrays_key);
    MPI_Request *arrays = pthread_getspecific(arrays_key);
    if (!arrays || batch->count > capacity) {
        free(arrays);
        capacity = 2 * batch->count;
        arrays = malloc(capacity * (sizeof(MPI_Request) + sizeof(MPI_Status)));
        pthread_setspecific(arrays_key, arrays);
    }
    if (!arrays) {
        pl_process_stop(ENOMEM);
        batch->count = 0;
        return;
    }
    batch->handles = arrays;
    batch->statuses = (MPI_Status *)(arrays + capacity);
}

static size_t describe_end(const struct pl_call *call, const struct pl_mpi_request *request,
                           struct pl_op end, struct pl_op *ops)
{
    if (request->inactive)
        return 0;
    ops[0] = end;
    pl_refer_to_request(call, request->name, &ops[0]);
    if (!request->also_sends)
        return 1;
    ops[1] = (struct pl_op){.code = PL_OP_COMPLETED, .flags = end.flags};
    pl_refer_to_request(
        call, (struct pl_request_name){request->name.number - 1, request->name.stream}, &ops[1]);
    return 2;
}

/* Ends a request whose outcome is not known. A receive still takes a message. */
static size_t describe_detached(const struct pl_call *call, const struct pl_mpi_request *request,
                                struct pl_op *ops)
{
    unsigned flags = PL_DETACHED | (request->cancelled && request->receives ? PL_CANCELLED : 0);
    size_t count = describe_end(
        call, request, (struct pl_op){.code = PL_OP_COMPLETED, .flags = (uint8_t)flags}, ops);
    pl_mpi_request_deinit(request->recipe, request->any_of);
    return count;
}

static bool is_persistent(const struct pl_mpi_request *request)
{
    return request && request->recipe && request->recipe->persistent;
}

static struct pl_op describe_arrival(const struct pl_mpi_request *request, const MPI_Status *status)
{
#ifndef OPEN_MPI
    /* The status that MPICH 4.0 gives for MPI_Isendrecv is left over from some earlier request, so
     * what was posted is all we know. */
    if (request->recipe && !is_persistent(request)) {
        const struct pl_op *posted = request->recipe->ops;
        if (posted->peer == PL_ANY || posted->tag == PL_ANY)
            return (struct pl_op){.code = PL_OP_COMPLETED, .flags = PL_DETACHED};
        return (struct pl_op){.code = PL_OP_RECEIVED,
                              .peer = posted->peer,
                              .tag = posted->tag,
                              .bytes = posted->bytes};
    }
#endif
    struct pl_op arrival;
    pl_mpi_describe_received(request->any_of, request->peer, status, &arrival);
    return arrival;
}

size_t pl_mpi_describe_special_end(const struct pl_call *call, const struct pl_mpi_request *request,
                                   const MPI_Status *status, struct pl_op *ops)
{
    int cancelled = 0;
    if (request->cancelled && !request->inactive)
        pl_mpi.Test_cancelled(status, &cancelled);
    struct pl_op end = {.code = PL_OP_COMPLETED, .flags = cancelled ? PL_CANCELLED : 0};
    if (request->receives && !cancelled && !request->inactive)
        end = describe_arrival(request, status);
    size_t count = describe_end(call, request, end, ops);
    if (!is_persistent(request))
        pl_mpi_request_deinit(request->recipe, request->any_of);
    return count;
}

/* The status of a request that a failed call has ended with a known outcome, or NULL. */
static const MPI_Status *status_despite(struct pl_mpi_failure failure,
                                        const struct pl_mpi_batch *batch, size_t index)
{
    if (failure.variant == PL_MPI_ONE || failure.variant == PL_MPI_ANY)
        return pl_mpi_took_message(failure.result) &&
                       (failure.variant == PL_MPI_ONE || (size_t)*failure.indices == index)
                   ? batch->statuses
                   : NULL;
    int error_class = MPI_SUCCESS;
    pl_mpi.Error_class(failure.result, &error_class);
    if (error_class != MPI_ERR_IN_STATUS)
        return NULL;
    const MPI_Status *status = failure.variant == PL_MPI_ALL ? &batch->statuses[index] : NULL;
    for (int i = 0; !status && i < *failure.done_count; i++)
        if ((size_t)failure.indices[i] == index)
            status = &batch->statuses[i];
    return status && pl_mpi_took_message(status->MPI_ERROR) ? status : NULL;
}

void pl_mpi_leave_batch_failed(struct pl_call *call, const struct pl_mpi_batch *batch,
                               struct pl_mpi_failure failure)
{
    struct pl_mpi_ops ops;
    pl_mpi_ops_init(&ops, call, true);
    for (size_t i = 0; i < batch->count; i++) {
        const MPI_Status *status = status_despite(failure, batch, i);
        uint64_t key = pl_mpi_request_key(batch->handles[i]);
        struct pl_mpi_request request;
        if (status)
            pl_mpi_end_request(&ops, batch, i, status);
        /* Open MPI frees even a persistent request that fails. */
        bool may_remain = !status || is_persistent(pl_mpi_request_find(key));
        if (may_remain && failure.handles_now[i] == pl_mpi.no_request &&
            pl_mpi_request_take(key, batch->as_of, true, &request)) {
            struct pl_op *room = pl_mpi_ops_room(&ops, 2);
            ops.count += describe_detached(call, &request, room);
        }
    }
    pl_call_leave(call, ops.at, ops.count);
}

PL_MPI_ACTION(start)
{
    struct pl_call call;
    if (!pl_call_begin(&call, wrapper->type, args->frame))
        return wrapper->invoke(args);
    struct pl_mpi_ops ops;
    pl_mpi_ops_init(&ops, &call, false);
    int count = !args->requests ? 0 : wrapper->variant == PL_MPI_ONE ? 1 : args->request_count;
    for (int i = 0; i < count; i++) {
        struct pl_mpi_request *request = pl_mpi_request_find(pl_mpi_request_key(args->requests[i]));
        if (!is_persistent(request))
            continue;
        for (size_t j = 0; j < request->recipe->count; j++)
            pl_mpi_ops_add(&ops, request->recipe->ops[j]);
        request->name = pl_name_request(&call);
        request->inactive = false;
    }
    /* Open MPI gives a request a new handle when its last send is still under way. */
    struct pl_mpi_batch batch;
    pl_mpi_batch_init(&batch, wrapper, args);
    pl_mpi_ops_flush(&ops);
    int result = wrapper->invoke(args);
    pl_call_stop(&call);
    for (size_t i = 0; i < batch.count; i++) {
        struct pl_mpi_request request;
        if (batch.handles[i] != args->requests[i] &&
            pl_mpi_request_take(pl_mpi_request_key(batch.handles[i]), batch.as_of, true, &request))
            pl_mpi_request_add(pl_mpi_request_key(args->requests[i]), request);
    }
    return pl_mpi_leave(&call, result);
}

PL_MPI_ACTION(cancel)
{
    struct pl_call call;
    if (!pl_call_begin(&call, wrapper->type, args->frame))
        return wrapper->invoke(args);
    pl_mpi_requests_lock();
    struct pl_mpi_request *request =
        args->requests ? *pl_mpi_request_link(pl_mpi_request_key(*args->requests), UINT64_MAX)
                       : NULL;
    if (request)
        request->cancelled = true;
    pl_mpi_requests_unlock();
    pl_call_enter(&call, NULL, 0);
    int result = pl_mpi_replay_takes_cancel(args->requests) ? MPI_SUCCESS : wrapper->invoke(args);
    pl_call_stop(&call);
    return pl_mpi_leave(&call, result);
}

PL_MPI_ACTION(free_request)
{
    struct pl_call call;
    if (!pl_call_begin(&call, wrapper->type, args->frame))
        return wrapper->invoke(args);
    struct pl_mpi_request request;
    struct pl_op ops[2];
    size_t count = 0;
    if (args->requests &&
        pl_mpi_request_take(pl_mpi_request_key(*args->requests), UINT64_MAX, true, &request))
        count = describe_detached(&call, &request, ops);
    pl_call_enter(&call, NULL, 0);
    int result = wrapper->invoke(args);
    pl_call_stop(&call);
    pl_call_leave(&call, ops, count);
    return result;
}
