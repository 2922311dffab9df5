/* What the exported stubs and the back ends share. Nothing here depends on an mpi.h. */
#pragma once

#include "mpi_calls.h"
#include "record/sites.h"

#pragma GCC visibility push(hidden)

#define PL_MPI_CALL_ID(name, kind, traits) PL_MPI_CALL_##name,
enum {
    PL_MPI_CALLS(PL_MPI_CALL_ID) PL_MPI_CALL_COUNT
};

typedef void (*pl_function)(void);

extern const struct pl_call_type pl_mpi_call_types[PL_MPI_CALL_COUNT];

/* The MPI library's own functions. */
extern pl_function pl_mpi_real[PL_MPI_CALL_COUNT];

/* A function or variable of the program's MPI library, as the program sees it, or NULL. */
void *pl_mpi_symbol(const char *name);

/* Each looks up what its back end needs, and returns its wrappers, or NULL if that fails. */
const pl_function *pl_openmpi_connect(void);
const pl_function *pl_mpich_connect(void);

/* Called by a stub at its first use. Returns where it is to jump. */
pl_function pl_mpi_bind(uint32_t stub);

#pragma GCC visibility pop
