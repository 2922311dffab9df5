/* The actions of one-sided transfers, and of the epochs in which they happen. */
#pragma once

#include "adapters/mpi/messages.h"
#include "adapters/mpi/shared_objects.h"

PL_MPI_ACTION(epoch) PL_PER_MPI(epoch);
PL_MPI_ACTION(test_epoch) PL_PER_MPI(test_epoch);
PL_MPI_ACTION(passive) PL_PER_MPI(passive);

/* Bytes are those at the target, which every such call names. */
PL_HOT PL_MPI_ACTION(access)
{
    struct pl_call call;
    if (!pl_call_begin(&call, wrapper->type, args->frame))
        return wrapper->invoke(args);
    const struct pl_mpi_object *window = pl_mpi_window_of(args->window);
    int32_t peer = window ? pl_mpi_peer(window->members, args->sent.rank) : PL_NO_PEER;
    bool fetches = wrapper->variant == PL_MPI_FETCHES || wrapper->variant == PL_MPI_FETCHES_ONE;
    unsigned manner = PL_DEFERRED | (fetches ? PL_FETCHES : 0) |
                      (fetches && args->op == pl_mpi.no_op ? PL_READS_ONLY : 0);
    struct pl_op op;
    if (peer != PL_NO_PEER)
        pl_set_op(&op,
                  PL_OP_HEAD(PL_OP_PUT + (wrapper->type->kind - PL_KIND_PUT),
                             args->requests ? PL_NONBLOCKING : 0) |
                      manner << 16,
                  window->members->facts.number, peer, (int32_t)window->number,
                  pl_mpi_bytes(wrapper->variant == PL_MPI_FETCHES_ONE ? 1 : args->sent.count,
                               args->sent.type));
    pl_call_enter(&call, &op, peer != PL_NO_PEER);
    int result = wrapper->invoke(args);
    pl_call_stop(&call);
    return args->requests && peer != PL_NO_PEER
               ? pl_mpi_leave_posted(&call, result, args->requests, window->members, &op)
               : pl_mpi_leave(&call, result);
}
