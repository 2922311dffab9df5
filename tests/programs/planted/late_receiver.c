/* Rank 0 is stuck in a large send until rank 1 has done work that does not need it. */
#include "planted.h"

static double block[1 << 14];

static NAMED void prepare(void)
{
    work(10); /* @fault late_partner prepare */
}

static NAMED void go_on(void)
{
    work(10);
}

static void step(int number)
{
    (void)number;
    if (rank == 0) {
        MPI_Send(block, sizeof block, MPI_BYTE, 1, 0, WORLD);
        go_on();
    } else {
        if (!fixed)
            prepare();
        MPI_Recv(block, sizeof block, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
        if (fixed)
            prepare();
    }
    agree();
}
