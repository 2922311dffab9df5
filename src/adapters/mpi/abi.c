#include "adapters/mpi/abi.h"

#include "record/replay_script.h"

struct pl_mpi_library pl_mpi;

const pl_function *pl_mpi_connect(void) PL_PER_MPI(connect);

const pl_function *pl_mpi_connect(void)
{
    bool complete = true;
#define FIND_QUERY(name) complete &= (pl_mpi.name = pl_mpi_symbol("PMPI_" #name)) != NULL;
    PL_MPI_QUERIES(FIND_QUERY)
#ifdef OPEN_MPI
    pl_mpi.world = pl_mpi_symbol("ompi_mpi_comm_world");
    pl_mpi.self = pl_mpi_symbol("ompi_mpi_comm_self");
    pl_mpi.no_comm = pl_mpi_symbol("ompi_mpi_comm_null");
    pl_mpi.no_type = pl_mpi_symbol("ompi_mpi_datatype_null");
    pl_mpi.no_request = pl_mpi_symbol("ompi_request_null");
    pl_mpi.no_group = pl_mpi_symbol("ompi_mpi_group_null");
    pl_mpi.no_op = pl_mpi_symbol("ompi_mpi_op_no_op");
#else
    pl_mpi.world = MPI_COMM_WORLD;
    pl_mpi.self = MPI_COMM_SELF;
    pl_mpi.no_comm = MPI_COMM_NULL;
    pl_mpi.no_type = MPI_DATATYPE_NULL;
    pl_mpi.no_request = MPI_REQUEST_NULL;
    pl_mpi.no_group = MPI_GROUP_NULL;
    pl_mpi.no_op = MPI_NO_OP;
#endif
    pl_mpi.Type_get_envelope_c = pl_mpi_symbol("PMPI_Type_get_envelope_c");
    pl_mpi_find_reductions();
    return !complete ? NULL : pl_replay_is_wanted() ? pl_mpi_replaying_wrappers : pl_mpi_wrappers;
}

_Atomic uint64_t pl_mpi_type_sizes[1 << PL_MPI_TYPE_BITS];

static bool is_predefined(MPI_Datatype type)
{
#ifdef OPEN_MPI
    int unused[3];
    int combiner = MPI_UNDEFINED;
    pl_mpi.Type_get_envelope(type, &unused[0], &unused[1], &unused[2], &combiner);
    return combiner == MPI_COMBINER_NAMED;
#else
    /* Asking would raise an error for a type made with large counts. */
    return (unsigned)type >> 30 == 1;
#endif
}

uint64_t pl_mpi_ask_size(MPI_Datatype type)
{
    MPI_Count size = 0;
    if (!pl_mpi_is_type(type))
        return 0;
    pl_mpi.Type_size_x(type, &size);
    size = PL_MAX(size, 0);
    _Atomic uint64_t *place = pl_mpi_size_place(type);
    uint64_t word = PL_MPI_HANDLE_BITS(type) << 16;
    if (atomic_load_explicit(place, memory_order_relaxed) != word)
        atomic_store_explicit(
            place, word | (size < UINT16_MAX && is_predefined(type) ? (uint64_t)size : 0),
            memory_order_relaxed);
    return (uint64_t)size;
}
