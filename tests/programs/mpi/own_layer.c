/* A user's own profiling layer, which counts sends. */
#include "common.h"

static int sends;

int MPI_Send(const void *buffer, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm)
{
    sends++;
    return PMPI_Send(buffer, count, type, peer, tag, comm);
}

int MPI_Finalize(void)
{
    printf("sends=%d\n", sends);
    return PMPI_Finalize();
}
