/* Before MPI_Init, gives the sampler more than a ring of records: deep stacks that differ. */
#include <mpi.h>

#include "common.h"

static NAMED int descend(int depth, unsigned turns)
{
    volatile int result = 0;
    if (depth == 0) {
        for (int i = 0; i < 20000; i++)
            result++;
    } else if (turns & 1) {
        result = descend(depth - 1, turns >> 1) + 1;
    } else {
        result = descend(depth - 1, turns >> 1) * 3 % 7;
    }
    return result;
}

static NAMED void prepare(void)
{
    for (unsigned turns = 0; seconds_on(CLOCK_THREAD_CPUTIME_ID) < 0.8; turns++)
        descend(turns & 1 ? 100 : 0, turns >> 1 & 3);
}

int main(int argc, char **argv)
{
    prepare();
    MPI_Init(&argc, &argv);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
