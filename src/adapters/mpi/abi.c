#include "adapters/mpi/abi.h"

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
#else
    pl_mpi.world = MPI_COMM_WORLD;
    pl_mpi.self = MPI_COMM_SELF;
    pl_mpi.no_comm = MPI_COMM_NULL;
    pl_mpi.no_type = MPI_DATATYPE_NULL;
    pl_mpi.no_request = MPI_REQUEST_NULL;
#endif
    return complete ? pl_mpi_wrappers : NULL;
}
