/* The imbalance begins half way through, and shows as waiting in a halo exchange. */
#include "planted.h"

static NAMED void move_particles(int number)
{
    double share = 2 * number < steps || fixed ? 1 : rank ? 0.3 : 1.7;
    work(16 * share); /* @fault imbalance move_particles */
}

static void step(int number)
{
    double edges[2] = {0};
    MPI_Request requests[2];
    MPI_Status statuses[2];
    move_particles(number);
    MPI_Irecv(&edges[0], 1, MPI_DOUBLE, !rank, 0, WORLD, &requests[0]);
    MPI_Isend(&edges[1], 1, MPI_DOUBLE, !rank, 0, WORLD, &requests[1]);
    MPI_Waitall(2, requests, statuses);
}
