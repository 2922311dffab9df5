/* Rank 1 crashes, with an argument inside MPI, while the others wait for it. */
#include <mpi.h>

#include "../faults/common.h"

static int *volatile nowhere;

int main(int argc, char **argv)
{
    int rank = 0;
    int values[4];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    announce(rank);
    if (rank == 1)
        await_file("go");
    if (rank == 1 && argc > 1)
        MPI_Send((void *)8, 4, MPI_INT, 0, 0, MPI_COMM_WORLD); /* @in_mpi */
    if (rank == 1)
        *nowhere = 1;                                                      /* @own_code */
    MPI_Recv(values, 4, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* @waits */
    MPI_Finalize();
    return 0;
}
