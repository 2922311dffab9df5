/* Rank 0 gives each task to the worker that asks first. No fault is planted. */
#include "planted.h"

static NAMED void do_task(int task)
{
    struct timespec time = {.tv_nsec = 1000000L * (1 + task % 5)};
    nanosleep(&time, NULL);
}

static void step(int number)
{
    if (number)
        return;
    int task = 0;
    MPI_Status status;
    for (int next = 0; rank == 0 && next < steps + ranks - 1; next++) {
        MPI_Recv(&task, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, &status);
        MPI_Send(&next, 1, MPI_INT, status.MPI_SOURCE, 0, WORLD);
    }
    while (rank && task < steps) {
        do_task(task);
        MPI_Sendrecv_replace(&task, 1, MPI_INT, 0, 0, 0, 0, WORLD, &status);
    }
}
