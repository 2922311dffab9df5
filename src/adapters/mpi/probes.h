/* The actions of probes, and of receiving what a matched probe found. */
#pragma once

#include "adapters/mpi/messages.h"
#include "record/poll.h"

/* Ends a probe that found a message, or failed. `message` is NULL unless it is a matched probe. */
int pl_mpi_leave_probed(struct pl_call *call, int result, const struct pl_mpi_comm *comm,
                        const MPI_Status *status, const MPI_Message *message)
    PL_PER_MPI(leave_probed);

PL_MPI_ACTION(receive_matched) PL_PER_MPI(receive_matched);

PL_HOT size_t pl_mpi_describe_probe(const struct pl_mpi_wrapper *wrapper,
                                    const struct pl_mpi_args *args, struct pl_op *op)
{
    size_t count =
        pl_mpi_describe_receive(wrapper, pl_mpi_comm_of(args->comm), &args->received, op);
    op->code = PL_OP_PROBE;
    return count;
}

PL_HOT PL_MPI_ACTION(probe)
{
    struct pl_call call;
    bool polls = wrapper->variant == PL_MPI_POLL;
    if (polls ? !pl_poll_begin(&call, wrapper->type, args->frame)
              : !pl_call_begin(&call, wrapper->type, args->frame))
        return wrapper->invoke(args);
    struct pl_op sought = {0};
    if (!polls)
        pl_call_enter(&call, &sought, pl_mpi_describe_probe(wrapper, args, &sought));
    MPI_Status own;
    MPI_Status *given = args->statuses;
    MPI_Status *status = args->statuses = given == MPI_STATUS_IGNORE ? &own : given;
    int result = wrapper->invoke(args);
    args->statuses = given;
    if (polls && result == MPI_SUCCESS && !*args->flag) {
        pl_poll_failed(&call);
        return result;
    }
    if (polls)
        pl_poll_succeeded(&call, &sought,
                          result == MPI_SUCCESS ? pl_mpi_describe_probe(wrapper, args, &sought)
                                                : 0);
    else
        pl_call_stop(&call);
    struct pl_call ending = call;
    return pl_mpi_leave_probed(&ending, result, pl_mpi_comm_of(args->comm), status, args->message);
}
