/* Loops of several shapes. Each spins by the clock, for the milliseconds that its mark gives. */
#include <mpi.h>

#include "common.h"

static volatile int four = 4;

static NAMED void work(double seconds)
{
    spin(seconds);
}

INLINED void inner_helper(void)
{
    for (int k = 0; k < four; k++) /* @inlined */
        work(0.005);
}

static NAMED void relax(void)
{
    for (int i = 0; i < four; i++) {     /* @outer */
        for (int j = 0; j < four; j++) { /* @inner */
            work(0.01);
        }
        inner_helper();
    } /* @outer_end */
    int left = four;
    while (left--) { /* @cases */
        switch (left + four - 4) {
        case 0:
            work(0.01);
            break;
        case 1:
            sink += 3;
            work(0.011);
            break;
        case 2:
            sink ^= 5;
            work(0.009);
            break;
        case 3:
            sink -= 7;
            work(0.0101);
            break;
        case 4:
            sink *= 2;
            break;
        default:
            abort();
        }
    }
}

static NAMED void halo(int rank)
{
    double edge[100] = {0};
    for (int side = 0; side < four; side++) /* @sides */
        MPI_Sendrecv_replace(edge, 100, MPI_DOUBLE, rank, 0, rank, 0, MPI_COMM_WORLD,
                             MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0; step < four / 2; step++) { /* @steps */
        relax();
        halo(rank);
    }
    MPI_Finalize();
    return 0;
}
