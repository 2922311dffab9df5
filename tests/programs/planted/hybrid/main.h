/* The main() of the planted faults that mix MPI with another model, on two ranks. See work.h. */
#pragma once

#include "../work.h"

#include <mpi.h>

#define WORLD MPI_COMM_WORLD

static int rank;

/* The other model starts after MPI, and stops before it. */
static void start_model(void);
static void stop_model(void);
static void step(int number);

int main(int argc, char **argv)
{
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(WORLD, &rank);
    read_options(argc, argv);
    start_model();
    MPI_Barrier(WORLD);
    double start = milliseconds_on(CLOCK_MONOTONIC);
    for (int number = 0; number < steps; number++)
        step(number);
    print_seconds_since(start);
    stop_model();
    int finalized;
    MPI_Finalized(&finalized); /* Open MPI's shmem_finalize ends MPI too */
    if (!finalized)
        MPI_Finalize();
    return 0;
}
