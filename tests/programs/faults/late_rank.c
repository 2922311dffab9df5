/* Rank 0 computes while rank 1 waits for its messages. The argument is the number of rounds. */
#include <mpi.h>

#include "common.h"

static NAMED void compute(void)
{
    WORK(0.03); /* @compute */
}

int main(int argc, char **argv)
{
    int rank;
    char cells[100] = "";
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (long round = strtol(argv[1], NULL, 10); round > 0; round--) {
        if (rank == 0) {
            compute();
            MPI_Send(cells, sizeof cells, MPI_CHAR, 1, 0, MPI_COMM_WORLD);
        } else {
            MPI_Recv(cells, sizeof cells, MPI_CHAR, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
