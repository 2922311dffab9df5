/* An edge is exchanged one cell at a time. */
#include "planted.h"

enum {
    CELLS = 15000
};

static double edge[CELLS], halo[CELLS];

static NAMED void exchange(void)
{
    int count = fixed ? CELLS : 1;
    for (int i = 0; i < CELLS; i += count)
        /* The next line: @fault small_messages exchange */
        MPI_Sendrecv(&edge[i], count, MPI_DOUBLE, !rank, 0, &halo[i], count, MPI_DOUBLE, !rank, 0,
                     WORLD, MPI_STATUS_IGNORE);
}

static void step(int number)
{
    (void)number;
    work(10);
    exchange();
}
