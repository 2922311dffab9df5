/* Passes a number round the ranks, which print what they know of GREETING. With an argument, rank 0
 * is killed at the end. */
#include <signal.h>

#include "common.h"

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int size = 0;
    int value = 0;
    int rank = rank_in(WORLD);
    MPI_Comm_size(WORLD, &size);
    for (int round = 0; round < 20; round++) {
        if (rank == 0)
            MPI_Send(&round, 1, MPI_INT, 1, 0, WORLD);
        MPI_Recv(&value, 1, MPI_INT, (rank + size - 1) % size, 0, WORLD, MPI_STATUS_IGNORE);
        if (rank != 0)
            MPI_Send(&value, 1, MPI_INT, (rank + 1) % size, 0, WORLD);
        CHECK(value == round);
    }
    MPI_Barrier(WORLD);
    if (argc > 1 && rank == 0)
        raise(SIGKILL);
    const char *greeting = getenv("GREETING");
    printf("%s\n", greeting ? greeting : "none");
    MPI_Finalize();
}
