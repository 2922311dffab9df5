/* The nonblocking receives that a replay has posted otherwise than the program asked, and that are
 * still open. If the replay diverges, their senders may never send. Each is then cancelled, and a
 * substitute is posted as the program wanted it. The program keeps its handle, of which it or a
 * language binding may have copies, and the substitute stands in for that during a call. */
#pragma once

#include "adapters/mpi/wrapper.h"

/* After the receive was posted. `args` are the program's. */
void pl_mpi_note_forced_receive(const struct pl_mpi_wrapper *wrapper,
                                const struct pl_mpi_args *args, bool gets_message)
    PL_PER_MPI(note_forced_receive);

bool pl_mpi_has_forced_receives(void) PL_PER_MPI(has_forced_receives);

/* Posts a substitute for each that has no message yet. */
void pl_mpi_release_receives(void) PL_PER_MPI(release_receives);

/* The substitute of a request, or else that request. */
MPI_Request pl_mpi_substitute_of(MPI_Request request) PL_PER_MPI(substitute_of);

/* Makes the real call, with substitutes in place of its `count` requests. */
int pl_mpi_invoke_with_substitutes(const struct pl_mpi_wrapper *wrapper,
                                   const struct pl_mpi_args *args, int count)
    PL_PER_MPI(invoke_with_substitutes);

/* Lets the library make progress too. True for a null or inactive request. */
bool pl_mpi_is_complete(MPI_Request request, MPI_Status *status) PL_PER_MPI(is_complete);

#define PL_MPI_REAL(name) ((__typeof__(PMPI_##name) *)pl_mpi_real[PL_MPI_CALL_##name])

/* The same for a call that has no wrapper. */
#define PL_MPI_LOCAL(name) ((__typeof__(PMPI_##name) *)pl_mpi_symbol("PMPI_" #name))
