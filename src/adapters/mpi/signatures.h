/* The signatures of datatypes, and the codes of reductions. Safe from any thread. */
#pragma once

#include "adapters/mpi/wrapper.h"
#include "format/signature.h"

enum {
    PL_MPI_SIGNATURE_BITS = 10
};

/* Each word is a handle, and 16 bits of index into the signatures, whose first is never used. */
extern _Atomic uint64_t pl_mpi_known_types[1 << PL_MPI_SIGNATURE_BITS] PL_PER_MPI(known_types);
extern uint64_t pl_mpi_signatures[UINT16_MAX + 1] PL_PER_MPI(signatures);

uint64_t pl_mpi_ask_signature(MPI_Datatype type) PL_PER_MPI(ask_signature);
enum pl_reduction_code pl_mpi_reduction_of(MPI_Op op) PL_PER_MPI(reduction_of);

/* It is not recorded: a freed handle may come back as another type. */
PL_MPI_ACTION(free_type) PL_PER_MPI(free_type);

PL_HOT _Atomic uint64_t *pl_mpi_signature_place(MPI_Datatype type)
{
    return &pl_mpi_known_types[PL_MPI_HANDLE_BITS(type) * PL_GOLDEN_RATIO >>
                               (64 - PL_MPI_SIGNATURE_BITS)];
}

PL_HOT uint64_t pl_mpi_signature_of(MPI_Datatype type)
{
    uint64_t index = atomic_load_explicit(pl_mpi_signature_place(type), memory_order_acquire) ^
                     PL_MPI_HANDLE_BITS(type) << 16;
    return PL_LIKELY(index && index <= UINT16_MAX) ? pl_mpi_signatures[index]
                                                   : pl_mpi_ask_signature(type);
}
