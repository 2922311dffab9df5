/* A master hands out tasks, and adds the results as they arrive. The first argument seeds the
 * workers' delays. With a second, the master ends by "crash" or "hang". */
#include <string.h>
#include <unistd.h>

#include "../mpi/common.h"

enum {
    TASKS = 12
};

static void lead(int workers)
{
    double sum = 0;
    int next = 0;
    for (; next < workers; next++)
        MPI_Send(&next, 1, MPI_INT, next + 1, 0, WORLD);
    for (int done = 0; done < TASKS; done++, next++) {
        double term = 0;
        MPI_Status status;
        MPI_Recv(&term, 1, MPI_DOUBLE, MPI_ANY_SOURCE, 1, WORLD, &status);
        sum = sum * 0.999 + term;
        MPI_Send(&next, 1, MPI_INT, status.MPI_SOURCE, 0, WORLD);
    }
    printf("%a\n", sum);
    fflush(stdout);
}

static void work(unsigned seed)
{
    for (int task = 0;;) {
        MPI_Recv(&task, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
        if (task >= TASKS)
            return;
        usleep((unsigned)rand_r(&seed) % 6000);
        double term = 1.0 / (task + 3) + rank_in(WORLD);
        MPI_Send(&term, 1, MPI_DOUBLE, 0, 1, WORLD);
    }
}

int main(int argc, char **argv)
{
    int size = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_size(WORLD, &size);
    int rank = rank_in(WORLD);
    if (rank == 0)
        lead(size - 1);
    else
        work((unsigned)strtol(argv[1], NULL, 10) * 7919 + (unsigned)rank * 104729);
    if (argc > 2 && rank == 0 && strcmp(argv[2], "crash") == 0)
        abort(); /* @crash */
    if (argc > 2)
        MPI_Recv(&size, 1, MPI_INT, MPI_ANY_SOURCE, 2, WORLD, MPI_STATUS_IGNORE); /* @hang */
    MPI_Finalize();
    return 0;
}
