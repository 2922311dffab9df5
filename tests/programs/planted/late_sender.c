/* Rank 0 does work of its own before it sends what rank 1 needs to start. */
#include "planted.h"

static NAMED void keep_books(void)
{
    work(10); /* @fault late_partner keep_books */
}

static NAMED void use_boundary(void)
{
    work(10);
}

static void step(int number)
{
    double boundary = number;
    if (rank == 0) {
        if (!fixed)
            keep_books();
        MPI_Send(&boundary, 1, MPI_DOUBLE, 1, 0, WORLD);
        if (fixed)
            keep_books();
    } else {
        MPI_Recv(&boundary, 1, MPI_DOUBLE, 0, 0, WORLD, MPI_STATUS_IGNORE);
        use_boundary();
    }
    agree();
}
