/* Functions with probes around MPI and inside OpenMP. Rank 1 has three times the work. */
#include <mpi.h>

#include "common.h"

static NAMED void cell(void)
{
    sink++;
}

static NAMED void sweep(void)
{
#pragma omp parallel for num_threads(2)
    for (int i = 0; i < 100; i++)
        cell();
    sink++;
}

static NAMED void assemble(int rank)
{
    spin(rank ? 0.03 : 0.01);
}

static NAMED void exchange(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
    sink++;
}

int main(int argc, char **argv)
{
    int rank;
    int level;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0; step < 10; step++) {
        sweep();
        assemble(rank);
        exchange();
    }
    MPI_Finalize();
    return 0;
}
