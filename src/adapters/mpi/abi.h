/* What differs between the MPIs. The back end is compiled once for each, with PL_MPI_NAME set to
 * openmpi or mpich, and both copies are linked into the one library. */
#pragma once

#include <mpi.h>
#include <stdatomic.h>

#include "adapters/mpi/dispatch.h"
#include "base/hash.h"
#include "format/signature.h"

#define PL_MPI_QUOTE(word) #word
#define PL_MPI_LABEL(mpi, name) "pl_" PL_MPI_QUOTE(mpi) "_" #name

/* Gives a back end's global a link name of its own for each MPI. */
#define PL_PER_MPI(name) \
    __asm__(PL_MPI_LABEL(PL_MPI_NAME, name)) __attribute__((visibility("hidden")))

/* The local queries that the recorder makes. It never communicates. */
/* clang-format off */
#define PL_MPI_QUERIES(X)                                                                        \
    X(Cart_shift) X(Cartdim_get) X(Comm_group) X(Comm_rank) X(Comm_remote_group) X(Comm_size)    \
    X(Comm_test_inter) X(Dist_graph_neighbors) X(Dist_graph_neighbors_count) X(Error_class)      \
    X(Get_library_version) X(Graph_neighbors) X(Graph_neighbors_count) X(Group_free)             \
    X(Group_size) X(Group_translate_ranks) X(Query_thread) X(Test_cancelled) X(Topo_test)        \
    X(Type_get_envelope) X(Type_size_x) X(Initialized) X(Finalized) X(Type_get_contents) \
    X(Type_get_name) X(Iprobe) X(Is_thread_main)
/* clang-format on */

#define PL_MPI_QUERY_FIELD(name) __typeof__(PMPI_##name) *name;

struct pl_mpi_library {
    PL_MPI_QUERIES(PL_MPI_QUERY_FIELD)
    MPI_Comm world, self, no_comm;
    MPI_Datatype no_type;
    MPI_Request no_request;
    MPI_Group no_group;
    /* NULL before MPI 4. */
    int (*Type_get_envelope_c)(MPI_Datatype, MPI_Count *, MPI_Count *, MPI_Count *, MPI_Count *,
                               int *);
    MPI_Op no_op, reductions[PL_REDUCTION_OWN];
    _Atomic uint64_t comm_epoch; /* rises whenever a handle changes its meaning */
    bool threads;                /* calls may come from several threads at once */
};

extern struct pl_mpi_library pl_mpi PL_PER_MPI(library);
extern const pl_function pl_mpi_wrappers[PL_MPI_CALL_COUNT] PL_PER_MPI(wrappers);
extern const pl_function
    pl_mpi_replaying_wrappers[PL_MPI_CALL_COUNT] PL_PER_MPI(replaying_wrappers);
void pl_mpi_find_reductions(void) PL_PER_MPI(find_reductions);

/* A handle, which is a pointer or an int, as a number. */
#define PL_MPI_HANDLE_BITS(handle) ((uint64_t)(intptr_t)(handle))

/* The checks keep a query from raising an error that the program's own call should raise. */
#ifdef OPEN_MPI

PL_HOT bool pl_mpi_is_type(MPI_Datatype type)
{
    return type && type != pl_mpi.no_type;
}

PL_HOT bool pl_mpi_is_comm(MPI_Comm comm)
{
    return comm && comm != pl_mpi.no_comm;
}

PL_HOT uint64_t pl_mpi_status_bytes(const MPI_Status *status)
{
    return status->_ucount;
}

#else

/* A handle's top two bits say where the object lives, 0 for nowhere; the next four, its kind. */
PL_HOT bool pl_mpich_handle_is(int handle, int null)
{
    return (unsigned)handle >> 30 && (handle & 0x3c000000) == null;
}

PL_HOT bool pl_mpi_is_type(MPI_Datatype type)
{
    return pl_mpich_handle_is(type, MPI_DATATYPE_NULL);
}

PL_HOT bool pl_mpi_is_comm(MPI_Comm comm)
{
    return pl_mpich_handle_is(comm, MPI_COMM_NULL);
}

PL_HOT uint64_t pl_mpi_status_bytes(const MPI_Status *status)
{
    return (uint64_t)((uint32_t)status->count_hi_and_cancelled >> 1) << 32 |
           (uint32_t)status->count_lo;
}

#endif

/* Predefined types never change, so their sizes are kept: each word is a handle and 16 bits of
 * size. For any other type the size there is 0, and the library is asked each time. */
enum {
    PL_MPI_TYPE_BITS = 6
};

extern _Atomic uint64_t pl_mpi_type_sizes[1 << PL_MPI_TYPE_BITS] PL_PER_MPI(type_sizes);
uint64_t pl_mpi_ask_size(MPI_Datatype type) PL_PER_MPI(ask_size);

PL_HOT _Atomic uint64_t *pl_mpi_size_place(MPI_Datatype type)
{
    return &pl_mpi_type_sizes[PL_MPI_HANDLE_BITS(type) * PL_GOLDEN_RATIO >>
                              (64 - PL_MPI_TYPE_BITS)];
}

/* 0 unless the type is predefined, and has been asked about. */
PL_HOT uint64_t pl_mpi_kept_size(MPI_Datatype type)
{
    uint64_t size = atomic_load_explicit(pl_mpi_size_place(type), memory_order_relaxed) ^
                    PL_MPI_HANDLE_BITS(type) << 16;
    return size <= UINT16_MAX ? size : 0;
}

PL_HOT uint64_t pl_mpi_bytes(MPI_Count count, MPI_Datatype type)
{
    if (count <= 0)
        return 0;
    uint64_t size = pl_mpi_kept_size(type);
    return (uint64_t)count * (PL_LIKELY(size) ? size : pl_mpi_ask_size(type));
}
