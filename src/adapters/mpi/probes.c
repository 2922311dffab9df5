#include "adapters/mpi/probes.h"

int pl_mpi_leave_probed(struct pl_call *call, int result, const struct pl_mpi_comm *comm,
                        const MPI_Status *status, const MPI_Message *message)
{
    if (result != MPI_SUCCESS || !comm)
        return pl_mpi_leave(call, result);
    struct pl_op found;
    pl_mpi_describe_received(comm, PL_ANY, status, &found);
    if (found.peer == PL_NO_PEER)
        return pl_mpi_leave(call, result);
    found.group = comm->facts.number;
    struct pl_op ops[2] = {found, found};
    ops[0].code = PL_OP_PROBED;
    /* A matched probe takes the message out of the queue, just as posting a receive would. */
    ops[1].code = PL_OP_RECEIVE;
    ops[1].flags = PL_NONBLOCKING;
    if (message)
        pl_mpi_request_add(pl_mpi_message_key(*message),
                           (struct pl_mpi_request){.name = pl_name_request(call),
                                                   .receives = true,
                                                   .peer = found.peer});
    pl_call_leave(call, ops, message ? 2 : 1);
    return result;
}

PL_MPI_ACTION(receive_matched)
{
    struct pl_call call;
    if (!pl_call_begin(&call, wrapper->type, args->frame))
        return wrapper->invoke(args);
    struct pl_mpi_request request = {0};
    bool known = args->message && pl_mpi_request_take(pl_mpi_message_key(*args->message),
                                                      UINT64_MAX, true, &request);
    MPI_Status own;
    MPI_Status *given = args->statuses;
    MPI_Status *status = args->statuses = given == MPI_STATUS_IGNORE ? &own : given;
    struct pl_op room = {.code = PL_OP_ROOM,
                         .tag = (int32_t)(call.thread->requests + 1 - request.name.number),
                         .bytes = pl_mpi_bytes(args->received.count, args->received.type)};
    room.extra = room.bytes ? pl_mpi_signature_of(args->received.type) : 0;
    pl_call_enter(&call, &room, known && request.name.stream == call.thread->stream);
    int result = wrapper->invoke(args);
    pl_call_stop(&call);
    args->statuses = given;
    if (!known || !pl_mpi_took_message(result))
        return pl_mpi_leave(&call, result);
    if (wrapper->form == PL_MPI_NONBLOCKING) {
        pl_mpi_request_add(pl_mpi_request_key(*args->requests), request);
        return pl_mpi_leave(&call, result);
    }
    struct pl_op received;
    pl_mpi_describe_received(NULL, request.peer, status, &received);
    pl_refer_to_request(&call, request.name, &received);
    pl_call_leave(&call, &received, 1);
    return result;
}
