/* The actions that start, wait for, test, cancel and free requests. */
#pragma once

#include "adapters/mpi/messages.h"
#include "record/poll.h"

PL_MPI_ACTION(start) PL_PER_MPI(start);
PL_MPI_ACTION(cancel) PL_PER_MPI(cancel);
PL_MPI_ACTION(free_request) PL_PER_MPI(free_request);

enum {
    PL_MPI_FEW_REQUESTS = 16
};

/* What a completing call destroys or would not give: the handles, and room for statuses. */
struct pl_mpi_batch {
    size_t count;
    uint64_t as_of;
    MPI_Request *handles;
    MPI_Status *statuses;
    MPI_Request few_handles[PL_MPI_FEW_REQUESTS];
    MPI_Status few_statuses[PL_MPI_FEW_REQUESTS];
};

/* Points the batch at the thread's larger arrays, or empties it if there is no memory. */
void pl_mpi_batch_enlarge(struct pl_mpi_batch *batch) PL_PER_MPI(batch_enlarge);

/* The operations for a request that is not a plain send, receive or collective. Returns how many.
 */
size_t pl_mpi_describe_special_end(const struct pl_call *call, const struct pl_mpi_request *request,
                                   const MPI_Status *status, struct pl_op *ops)
    PL_PER_MPI(describe_special_end);

/* What a completing call that returned an error has left in its arguments. */
struct pl_mpi_failure {
    int result;
    enum pl_mpi_variant variant;
    const MPI_Request *handles_now;
    const int *indices, *done_count;
};

/* After an error, ends the requests that are over all the same. */
void pl_mpi_leave_batch_failed(struct pl_call *call, const struct pl_mpi_batch *batch,
                               struct pl_mpi_failure failure) PL_PER_MPI(leave_batch_failed);

PL_HOT void pl_mpi_batch_init(struct pl_mpi_batch *batch, const struct pl_mpi_wrapper *wrapper,
                              struct pl_mpi_args *args)
{
    int count = wrapper->variant == PL_MPI_ONE ? 1 : args->request_count;
    batch->count = args->requests && count > 0 ? (size_t)count : 0;
    batch->as_of = pl_mpi_requests_now();
    batch->handles = batch->few_handles;
    batch->statuses = batch->few_statuses;
    if (PL_UNLIKELY(batch->count > PL_MPI_FEW_REQUESTS)) {
        pl_mpi_batch_enlarge(batch);
        if (batch->count)
            memcpy(batch->handles, args->requests, batch->count * sizeof(MPI_Request));
    } else {
        /* Volatile, or the compiler makes a slow string instruction of so short a copy. */
        for (size_t i = 0; i < batch->count; i++)
            batch->few_handles[i] = ((volatile MPI_Request *)args->requests)[i];
    }
    if (wrapper->replays)
        args->batch = batch;
    if (args->statuses != MPI_STATUS_IGNORE)
        batch->statuses = args->statuses;
    else if (batch->count)
        args->statuses = batch->statuses;
}

PL_HOT void pl_mpi_end_request(struct pl_mpi_ops *ops, const struct pl_mpi_batch *batch,
                               size_t index, const MPI_Status *status)
{
    if (index >= batch->count)
        return;
    uint64_t key = pl_mpi_request_key(batch->handles[index]);
    struct pl_op *op = pl_mpi_ops_room(ops, 2);
    pl_mpi_requests_lock();
    struct pl_mpi_request **link = pl_mpi_request_link(key, batch->as_of);
    const struct pl_mpi_request *request = *link;
    bool is_plain = request && !request->recipe && !request->any_of && !request->cancelled;
    if (PL_LIKELY(is_plain)) {
        if (request->receives)
            pl_mpi_describe_received(NULL, request->peer, status, op);
        else
            pl_set_op(op, PL_OP_HEAD(PL_OP_COMPLETED, 0), 0, 0, 0, 0);
        pl_refer_to_request(ops->call, request->name, op);
        pl_mpi_request_remove(link);
        ops->count++;
    }
    pl_mpi_requests_unlock();
    struct pl_mpi_request special;
    if (PL_UNLIKELY(!is_plain) && pl_mpi_request_take(key, batch->as_of, false, &special))
        ops->count += pl_mpi_describe_special_end(ops->call, &special, status, op);
}

PL_HOT int pl_mpi_leave_batch(struct pl_call *call, int result, const struct pl_mpi_batch *batch,
                              const struct pl_mpi_wrapper *wrapper, const struct pl_mpi_args *args)
{
    if (PL_UNLIKELY(result != MPI_SUCCESS)) {
        pl_mpi_leave_batch_failed(call, batch,
                                  (struct pl_mpi_failure){result, wrapper->variant, args->requests,
                                                          args->indices, args->done_count});
        return result;
    }
    struct pl_mpi_ops ops;
    pl_mpi_ops_init(&ops, call, true);
    bool in_order = wrapper->variant == PL_MPI_ONE || wrapper->variant == PL_MPI_ALL;
    /* MPI_UNDEFINED, as a count or an index, is negative. */
    int done = in_order                         ? (int)batch->count
               : wrapper->variant == PL_MPI_ANY ? 1
                                                : *args->done_count;
    for (int i = 0; i < done; i++) {
        int index = in_order ? i : args->indices[i];
        pl_mpi_end_request(&ops, batch, (size_t)index, &batch->statuses[i]);
        if (!in_order && index >= 0)
            pl_mpi_ops_add(&ops, (struct pl_op){.code = PL_OP_CHOSEN, .tag = index});
    }
    pl_call_leave(call, ops.at, ops.count);
    return result;
}

/* Leaves word of what the call waits for, in case it never returns. */
PL_HOT void pl_mpi_mark_awaited(const struct pl_call *call, const struct pl_mpi_batch *batch)
{
    struct pl_thread_mark *mark = &call->thread->ring.slot->mark;
    size_t count = 0;
    bool has_others = false;
    pl_mpi_requests_lock();
    for (size_t i = 0; i < batch->count; i++) {
        const struct pl_mpi_request *request =
            *pl_mpi_request_link(pl_mpi_request_key(batch->handles[i]), batch->as_of);
        if (PL_UNLIKELY(!request || count == PL_MAX_AWAITED))
            has_others |= batch->handles[i] != pl_mpi.no_request;
        else if (PL_LIKELY(!request->inactive))
            mark->awaited[count++] =
                (uint64_t)request->name.stream << PL_AWAITED_STREAM_SHIFT | request->name.number;
    }
    pl_mpi_requests_unlock();
    mark->awaited_count = (uint16_t)count;
    mark->awaits_others = has_others;
    atomic_thread_fence(memory_order_release);
    mark->awaited_since = call->thread->time;
}

PL_HOT PL_MPI_ACTION(wait)
{
    struct pl_call call;
    if (!pl_call_begin(&call, wrapper->type, args->frame))
        return wrapper->invoke(args);
    struct pl_mpi_batch batch;
    pl_mpi_batch_init(&batch, wrapper, args);
    pl_call_enter(&call, NULL, 0);
    pl_mpi_mark_awaited(&call, &batch);
    int result = wrapper->invoke(args);
    pl_call_stop(&call);
    return pl_mpi_leave_batch(&call, result, &batch, wrapper, args);
}

/* A test of null requests reports success, but has found nothing either. */
PL_HOT bool pl_mpi_test_found_nothing(const struct pl_mpi_batch *batch,
                                      const struct pl_mpi_wrapper *wrapper,
                                      const struct pl_mpi_args *args)
{
    if (wrapper->variant == PL_MPI_SOME)
        return *args->done_count <= 0;
    if (!*args->flag)
        return true;
    for (size_t i = 0; i < batch->count; i++)
        if (batch->handles[i] != pl_mpi.no_request)
            return false;
    return true;
}

PL_HOT PL_MPI_ACTION(test)
{
    struct pl_call call;
    if (!pl_poll_begin(&call, wrapper->type, args->frame))
        return wrapper->invoke(args);
    struct pl_mpi_batch batch;
    pl_mpi_batch_init(&batch, wrapper, args);
    int result = wrapper->invoke(args);
    if (result == MPI_SUCCESS && pl_mpi_test_found_nothing(&batch, wrapper, args)) {
        pl_poll_failed(&call);
        return result;
    }
    pl_poll_succeeded(&call, NULL, 0);
    return pl_mpi_leave_batch(&call, result, &batch, wrapper, args);
}

/* A poll that ends no request. */
PL_HOT PL_MPI_ACTION(poll)
{
    struct pl_call call;
    if (!pl_poll_begin(&call, wrapper->type, args->frame))
        return wrapper->invoke(args);
    int result = wrapper->invoke(args);
    if (result == MPI_SUCCESS && *args->flag <= 0) {
        pl_poll_failed(&call);
        return result;
    }
    pl_poll_succeeded(&call, NULL, 0);
    return pl_mpi_leave(&call, result);
}
