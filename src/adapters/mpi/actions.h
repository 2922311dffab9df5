/* Every action that calls.txt names. */
#pragma once

#include "adapters/mpi/completion.h"
#include "adapters/mpi/messages.h"
#include "adapters/mpi/one_sided.h"
#include "adapters/mpi/probes.h"
#include "adapters/mpi/replay.h"

PL_MPI_ACTION(collective) PL_PER_MPI(collective);
PL_MPI_ACTION(init) PL_PER_MPI(init);
PL_MPI_ACTION(finalize) PL_PER_MPI(finalize);
PL_MPI_ACTION(new_comm) PL_PER_MPI(new_comm);
PL_MPI_ACTION(free_comm) PL_PER_MPI(free_comm);
PL_MPI_ACTION(open_object) PL_PER_MPI(open_object);
PL_MPI_ACTION(meet_at_object) PL_PER_MPI(meet_at_object);
PL_MPI_ACTION(use_file) PL_PER_MPI(use_file);

/* A collective over the communicator, with no root and no data. */
struct pl_op pl_mpi_collective_op(const struct pl_mpi_comm *comm, enum pl_shape shape,
                                  unsigned flags) PL_PER_MPI(collective_op);

/* The two halves of `timed`, which are not inlined: they serve some two hundred calls. */
bool pl_mpi_begin_timed(struct pl_call *call, const struct pl_call_type *type, const void *frame,
                        bool unmatched) PL_PER_MPI(begin_timed);
int pl_mpi_end_timed(struct pl_call *call, int result) PL_PER_MPI(end_timed);

PL_HOT PL_MPI_ACTION(timed)
{
    struct pl_call call;
    if (!pl_mpi_begin_timed(&call, wrapper->type, args->frame,
                            wrapper->variant == PL_MPI_UNMATCHED))
        return wrapper->invoke(args);
    return pl_mpi_end_timed(&call, wrapper->invoke(args));
}
