/* The main() of the planted faults in MPI's messages and collectives. See work.h. */
#pragma once

#include "work.h"

#include <mpi.h>

#define WORLD MPI_COMM_WORLD

static int rank, ranks;

static inline void agree(void)
{
    double residual = 1;
    double sum;
    MPI_Allreduce(&residual, &sum, 1, MPI_DOUBLE, MPI_SUM, WORLD);
}

static void step(int number);

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &ranks);
    read_options(argc, argv);
    double start = MPI_Wtime();
    for (int number = 0; number < steps; number++)
        step(number);
    printf("seconds %.6f\n", MPI_Wtime() - start);
    MPI_Finalize();
    return 0;
}
