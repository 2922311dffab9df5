/* The receives that a replay has posted for one sender, and that are still open. If the replay
 * diverges, that sender may never send, and they are posted again as the program wanted them. */
#pragma once

#include "adapters/mpi/wrapper.h"

/* After the receive was posted. `args` are the program's. */
void pl_mpi_note_forced_receive(const struct pl_mpi_wrapper *wrapper,
                                const struct pl_mpi_args *args) PL_PER_MPI(note_forced_receive);

bool pl_mpi_has_forced_receives(void) PL_PER_MPI(has_forced_receives);

/* Replaces those among the requests that have no message yet. */
void pl_mpi_release_receives(MPI_Request *requests, size_t count) PL_PER_MPI(release_receives);

/* Lets the library make progress too. True for a null or inactive request. */
bool pl_mpi_is_complete(MPI_Request request, MPI_Status *status) PL_PER_MPI(is_complete);

#define PL_MPI_REAL(name) ((__typeof__(PMPI_##name) *)pl_mpi_real[PL_MPI_CALL_##name])
