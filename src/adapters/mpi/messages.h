/* The actions of sends and receives. A transfer with MPI_PROC_NULL is timed, and has no operation.
 */
#pragma once

#include "adapters/mpi/requests.h"

/* Whether a receive that returned `result` took a message. One that was too long is taken too. */
bool pl_mpi_took_message(int result) PL_PER_MPI(took_message);

PL_HOT uint8_t pl_mpi_form_flag(const struct pl_mpi_wrapper *wrapper)
{
    return wrapper->form == PL_MPI_BLOCKING ? 0 : PL_NONBLOCKING;
}

/* These two return the number of operations, 0 or 1. */
PL_HOT size_t pl_mpi_describe_send(const struct pl_mpi_wrapper *wrapper,
                                   const struct pl_mpi_comm *comm, const struct pl_mpi_side *side,
                                   struct pl_op *op)
{
    int32_t peer = pl_mpi_peer(comm, side->rank);
    if (peer == PL_NO_PEER)
        return 0;
    unsigned mode = wrapper->variant == PL_MPI_SYNCHRONOUS ? PL_SYNCHRONOUS
                    : wrapper->variant == PL_MPI_BUFFERED  ? PL_BUFFERED
                                                           : 0;
    pl_set_op(op, PL_OP_HEAD(PL_OP_SEND, mode | pl_mpi_form_flag(wrapper)), comm->facts.number,
              peer, side->tag, pl_mpi_bytes(side->count, side->type));
    return 1;
}

PL_HOT size_t pl_mpi_describe_receive(const struct pl_mpi_wrapper *wrapper,
                                      const struct pl_mpi_comm *comm,
                                      const struct pl_mpi_side *side, struct pl_op *op)
{
    int32_t peer = comm && side->rank == MPI_ANY_SOURCE ? PL_ANY : pl_mpi_peer(comm, side->rank);
    if (peer == PL_NO_PEER)
        return 0;
    pl_set_op(op, PL_OP_HEAD(PL_OP_RECEIVE, pl_mpi_form_flag(wrapper)), comm->facts.number, peer,
              side->tag == MPI_ANY_TAG ? PL_ANY : side->tag, pl_mpi_bytes(side->count, side->type));
    return 1;
}

/* `peer` is the one that was asked for. */
PL_HOT void pl_mpi_describe_received(const struct pl_mpi_comm *comm, int32_t peer,
                                     const MPI_Status *status, struct pl_op *op)
{
    pl_set_op(op, PL_OP_HEAD(PL_OP_RECEIVED, 0), 0,
              peer == PL_ANY ? pl_mpi_peer(comm, status->MPI_SOURCE) : peer, status->MPI_TAG,
              pl_mpi_status_bytes(status));
}

/* The entry for a request that does `op`, but for its name. */
PL_HOT struct pl_mpi_request pl_mpi_request_for(const struct pl_op *op, struct pl_mpi_comm *comm)
{
    struct pl_mpi_request request = {.receives = op->code == PL_OP_RECEIVE, .peer = op->peer};
    if (request.receives && op->peer == PL_ANY) {
        comm->users++;
        request.any_of = comm;
    }
    return request;
}

/* Records the making of a persistent request, each start of which does `ops`. */
int pl_mpi_prepare(const struct pl_mpi_wrapper *wrapper, const struct pl_mpi_args *args,
                   struct pl_call *call, struct pl_mpi_comm *comm, const struct pl_op *ops,
                   size_t count) PL_PER_MPI(prepare);

/* Ends a call that was entered with `op`, and that made a request for it unless it failed. */
PL_HOT int pl_mpi_leave_posted(struct pl_call *call, int result, const MPI_Request *handle,
                               struct pl_mpi_comm *comm, const struct pl_op *op)
{
    struct pl_request_name name = pl_name_request(call);
    if (PL_LIKELY(result == MPI_SUCCESS)) {
        struct pl_mpi_request request = pl_mpi_request_for(op, comm);
        request.name = name;
        pl_mpi_request_add(pl_mpi_request_key(*handle), request);
    }
    return pl_mpi_leave(call, result);
}

PL_HOT PL_MPI_ACTION(send)
{
    struct pl_call call;
    if (!pl_call_begin(&call, wrapper->type, args->frame))
        return wrapper->invoke(args);
    struct pl_mpi_comm *comm = pl_mpi_comm_of(args->comm);
    struct pl_op op;
    size_t count = pl_mpi_describe_send(wrapper, comm, &args->sent, &op);
    if (wrapper->form == PL_MPI_PERSISTENT)
        return pl_mpi_prepare(wrapper, args, &call, comm, &op, count);
    pl_call_enter(&call, &op, count);
    int result = wrapper->invoke(args);
    pl_call_stop(&call);
    if (wrapper->form == PL_MPI_NONBLOCKING && count)
        return pl_mpi_leave_posted(&call, result, args->requests, comm, &op);
    return pl_mpi_leave(&call, result);
}

/* Makes the real call of a blocking receive that has been entered, and ends it. */
PL_HOT int pl_mpi_receive_now(const struct pl_mpi_wrapper *wrapper, struct pl_mpi_args *args,
                              struct pl_call *call, const struct pl_mpi_comm *comm,
                              const struct pl_op *posted)
{
    MPI_Status own;
    MPI_Status *given = args->statuses;
    MPI_Status *status = args->statuses = given == MPI_STATUS_IGNORE ? &own : given;
    int result = wrapper->invoke(args);
    pl_call_stop(call);
    args->statuses = given;
    if (!posted || (PL_UNLIKELY(result != MPI_SUCCESS) && !pl_mpi_took_message(result)))
        return pl_mpi_leave(call, result);
    struct pl_op received;
    pl_mpi_describe_received(comm, posted->peer, status, &received);
    pl_call_leave(call, &received, 1);
    return result;
}

PL_HOT PL_MPI_ACTION(receive)
{
    struct pl_call call;
    if (!pl_call_begin(&call, wrapper->type, args->frame))
        return wrapper->invoke(args);
    struct pl_mpi_comm *comm = pl_mpi_comm_of(args->comm);
    struct pl_op op;
    size_t count = pl_mpi_describe_receive(wrapper, comm, &args->received, &op);
    if (wrapper->form == PL_MPI_PERSISTENT)
        return pl_mpi_prepare(wrapper, args, &call, comm, &op, count);
    pl_call_enter(&call, &op, count);
    if (wrapper->form == PL_MPI_BLOCKING)
        return pl_mpi_receive_now(wrapper, args, &call, comm, count ? &op : NULL);
    int result = wrapper->invoke(args);
    pl_call_stop(&call);
    return count ? pl_mpi_leave_posted(&call, result, args->requests, comm, &op)
                 : pl_mpi_leave(&call, result);
}

/* Ends MPI_Isendrecv. */
int pl_mpi_leave_exchanging(struct pl_call *call, int result, const MPI_Request *handle,
                            struct pl_mpi_comm *comm, const struct pl_op *ops, size_t count)
    PL_PER_MPI(leave_exchanging);

PL_HOT PL_MPI_ACTION(exchange)
{
    struct pl_call call;
    if (!pl_call_begin(&call, wrapper->type, args->frame))
        return wrapper->invoke(args);
    struct pl_mpi_comm *comm = pl_mpi_comm_of(args->comm);
    struct pl_op ops[2];
    size_t sends = pl_mpi_describe_send(wrapper, comm, &args->sent, ops);
    size_t receives = pl_mpi_describe_receive(wrapper, comm, &args->received, ops + sends);
    pl_call_enter(&call, ops, sends + receives);
    if (wrapper->form == PL_MPI_BLOCKING)
        return pl_mpi_receive_now(wrapper, args, &call, comm, receives ? ops + sends : NULL);
    int result = wrapper->invoke(args);
    pl_call_stop(&call);
    return pl_mpi_leave_exchanging(&call, result, args->requests, comm, ops, sends + receives);
}
