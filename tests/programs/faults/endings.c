/* Two ranks make a known set of calls. Rank 0 then blocks, and rank 1 ends as its argument says,
 * once the file "go" exists. */
#include <mpi.h>

#include "common.h"

static void exchange(int rank)
{
    double cells[8] = {0};
    for (int i = 0; i < 100; i++) {
        if (rank == 0)
            MPI_Send(cells, 8, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
        else
            MPI_Recv(cells, 8, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    for (int i = 0; i < 3; i++)
        MPI_Barrier(MPI_COMM_WORLD);
}

static void poll_in_vain(void)
{
    for (int i = 0, found; i < 777; i++) {
        MPI_Iprobe(MPI_ANY_SOURCE, 9, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
        CHECK(!found);
    }
}

int main(int argc, char **argv)
{
    int rank;
    int word = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    exchange(rank);
    poll_in_vain();
    announce(rank);
    if (strcmp(argv[1], "no_finalize") == 0) {
        await_file("go");
        return 0;
    }
    if (rank == 0) {
        MPI_Recv(&word, 1, MPI_INT, 1, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* @blocked */
    } else {
        if (strcmp(argv[1], "hang") == 0)
            MPI_Ssend(&word, 1, MPI_INT, 0, 2, MPI_COMM_WORLD); /* @wrong_tag */
        await_file("go");
        if (strcmp(argv[1], "abort") == 0)
            MPI_Abort(MPI_COMM_WORLD, 7); /* @abort */
        if (strcmp(argv[1], "crash") == 0)
            *(volatile int *)(size_t)argc = 0;
        MPI_Send(&word, 1, MPI_INT, 0, 1, MPI_COMM_WORLD);
    }
    MPI_Finalize();
    return 0;
}
