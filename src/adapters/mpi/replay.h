/* Forces the recorded outcomes on the calls whose outcome is a matter of timing. In a replay, the
 * stubs jump to wrappers that come here. The ordinary action still records what the program asked
 * for; only the real call is made differently. */
#pragma once

#include "adapters/mpi/wrapper.h"

typedef int pl_mpi_action(const struct pl_mpi_wrapper *wrapper, struct pl_mpi_args *args);

int pl_mpi_replay(pl_mpi_action *action, const struct pl_mpi_wrapper *wrapper,
                  struct pl_mpi_args *args) PL_PER_MPI(replay);

/* Before a type or communicator is freed, which a forced receive may need for its substitute. */
void pl_mpi_replay_forget(MPI_Datatype type, MPI_Comm comm) PL_PER_MPI(replay_forget);

/* Whether MPI_Cancel must leave the request alone: because it came too late in the recorded run, or
 * because the request's substitute has been cancelled instead. */
bool pl_mpi_replay_takes_cancel(const MPI_Request *request) PL_PER_MPI(replay_takes_cancel);
