/* The actions of sends and receives. A transfer with MPI_PROC_NULL is timed, and has no operation.
 */
#pragma once

#include "adapters/mpi/requests.h"
#include "adapters/mpi/signatures.h"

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
    op->extra = op->bytes ? pl_mpi_signature_of(side->type) : 0;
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
    op->extra = op->bytes ? pl_mpi_signature_of(side->type) : 0;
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

/* Most calls have the arguments of their site's last. Comparing those costs a third of describing
 * them again. */
struct pl_mpi_repeat {
    uint64_t words[8];
    size_t count;
};

PL_HOT void pl_mpi_repeat_add(struct pl_mpi_repeat *repeat, const struct pl_mpi_side *side)
{
    repeat->words[repeat->count++] = PL_MPI_HANDLE_BITS(side->type);
    repeat->words[repeat->count++] = (uint64_t)side->count;
    repeat->words[repeat->count++] = pl_pair((uint32_t)side->rank, (uint32_t)side->tag);
}

/* Whether the same arguments will always mean the same operation. */
PL_HOT bool pl_mpi_side_lasts(const struct pl_mpi_side *side)
{
    return side->rank != MPI_ANY_SOURCE && (side->count <= 0 || pl_mpi_kept_size(side->type));
}

/* What a point-to-point call does: perhaps a send, and then perhaps a receive. */
struct pl_mpi_transfer {
    struct pl_mpi_comm *comm; /* may be NULL, unless a receive is from any rank */
    size_t count;
    struct pl_op ops[2];
};

PL_HOT void pl_mpi_describe_transfer(const struct pl_mpi_wrapper *wrapper,
                                     const struct pl_mpi_args *args, bool sends, bool receives,
                                     struct pl_mpi_transfer *out)
{
    out->comm = pl_mpi_comm_of(args->comm);
    out->count = sends ? pl_mpi_describe_send(wrapper, out->comm, &args->sent, out->ops) : 0;
    if (receives)
        out->count +=
            pl_mpi_describe_receive(wrapper, out->comm, &args->received, out->ops + out->count);
}

/* Enters the call, and returns its last operation, valid until the real call, or NULL. `comm` is
 * set as in pl_mpi_transfer. */
PL_HOT const struct pl_op *pl_mpi_enter_transfer(const struct pl_mpi_wrapper *wrapper,
                                                 const struct pl_mpi_args *args,
                                                 struct pl_call *call, bool sends, bool receives,
                                                 struct pl_mpi_comm **comm)
{
    struct pl_site *site = call->site;
    struct pl_mpi_repeat repeat = {
        {atomic_load_explicit(&pl_mpi.comm_epoch, memory_order_relaxed) + 1,
         PL_MPI_HANDLE_BITS(args->comm)},
        2};
    if (sends)
        pl_mpi_repeat_add(&repeat, &args->sent);
    if (receives)
        pl_mpi_repeat_add(&repeat, &args->received);
    uint64_t differences = 0;
#pragma GCC unroll 8
    for (size_t i = 0; i < repeat.count; i++)
        differences |= repeat.words[i] ^ site->arguments[i];
    *comm = NULL;
    if (PL_LIKELY(!differences)) {
        pl_call_enter_again(call);
    } else {
        struct pl_mpi_transfer transfer;
        pl_mpi_describe_transfer(wrapper, args, sends, receives, &transfer);
        pl_call_enter(call, transfer.ops, transfer.count);
        *comm = transfer.comm;
#pragma GCC unroll 8
        for (size_t i = 0; i < repeat.count; i++)
            site->arguments[i] = repeat.words[i];
        if (!transfer.comm || transfer.comm->has_outsiders ||
            (sends && !pl_mpi_side_lasts(&args->sent)) ||
            (receives && !pl_mpi_side_lasts(&args->received)))
            site->arguments[0] = 0;
    }
    return site->entering.count ? &site->entering.ops[site->entering.count - 1] : NULL;
}

/* Makes the real call of a blocking receive that has been entered, and ends it. */
PL_HOT int pl_mpi_receive_now(const struct pl_mpi_wrapper *wrapper, struct pl_mpi_args *args,
                              struct pl_call *call, const struct pl_mpi_comm *comm,
                              const struct pl_op *posted)
{
    MPI_Status own;
    MPI_Status *given = args->statuses;
    MPI_Status *status = args->statuses = given == MPI_STATUS_IGNORE ? &own : given;
    int32_t peer = posted ? posted->peer : PL_NO_PEER;
    int result = wrapper->invoke(args);
    pl_call_stop(call);
    args->statuses = given;
    if (peer == PL_NO_PEER || (PL_UNLIKELY(result != MPI_SUCCESS) && !pl_mpi_took_message(result)))
        return pl_mpi_leave(call, result);
    struct pl_op received;
    pl_mpi_describe_received(comm, peer, status, &received);
    pl_call_leave(call, &received, 1);
    return result;
}

/* Ends MPI_Isendrecv. */
int pl_mpi_leave_exchanging(struct pl_call *call, int result, const MPI_Request *handle,
                            struct pl_mpi_comm *comm, const struct pl_op *ops, size_t count)
    PL_PER_MPI(leave_exchanging);

PL_HOT int pl_mpi_transfer(const struct pl_mpi_wrapper *wrapper, struct pl_mpi_args *args,
                           bool sends, bool receives)
{
    struct pl_call call;
    if (!pl_call_begin(&call, wrapper->type, args->frame))
        return wrapper->invoke(args);
    if (wrapper->form == PL_MPI_PERSISTENT ||
        (wrapper->form == PL_MPI_NONBLOCKING && sends && receives)) {
        struct pl_mpi_transfer all;
        pl_mpi_describe_transfer(wrapper, args, sends, receives, &all);
        if (wrapper->form == PL_MPI_PERSISTENT)
            return pl_mpi_prepare(wrapper, args, &call, all.comm, all.ops, all.count);
        pl_call_enter(&call, all.ops, all.count);
        int result = wrapper->invoke(args);
        pl_call_stop(&call);
        return pl_mpi_leave_exchanging(&call, result, args->requests, all.comm, all.ops, all.count);
    }
    struct pl_mpi_comm *comm;
    const struct pl_op *last = pl_mpi_enter_transfer(wrapper, args, &call, sends, receives, &comm);
    if (receives && wrapper->form == PL_MPI_BLOCKING)
        return pl_mpi_receive_now(wrapper, args, &call, comm,
                                  last && last->code == PL_OP_RECEIVE ? last : NULL);
    struct pl_op posted = {.code = receives ? PL_OP_RECEIVE : PL_OP_SEND,
                           .peer = last ? last->peer : 0};
    int result = wrapper->invoke(args);
    pl_call_stop(&call);
    if (wrapper->form == PL_MPI_NONBLOCKING && last)
        return pl_mpi_leave_posted(&call, result, args->requests, comm, &posted);
    return pl_mpi_leave(&call, result);
}

PL_HOT PL_MPI_ACTION(send)
{
    return pl_mpi_transfer(wrapper, args, true, false);
}

PL_HOT PL_MPI_ACTION(receive)
{
    return pl_mpi_transfer(wrapper, args, false, true);
}

PL_HOT PL_MPI_ACTION(exchange)
{
    return pl_mpi_transfer(wrapper, args, true, true);
}
