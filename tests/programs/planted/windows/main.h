/* The main() of the planted faults in MPI's one-sided calls, on two ranks. See work.h. */
#pragma once

#include "../work.h"

#include <mpi.h>

#define WORLD MPI_COMM_WORLD

enum {
    CELLS = 8
};

static int rank;
static MPI_Win window;    /* CELLS doubles on each rank */
static MPI_Group partner; /* the other rank alone */

static inline void put_edge(int target)
{
    static const double edge[CELLS];
    MPI_Put(edge, CELLS, MPI_DOUBLE, target, 0, CELLS, MPI_DOUBLE, window);
}

static void step(int number);

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    read_options(argc, argv);
    double *cells;
    MPI_Win_allocate(CELLS * sizeof *cells, sizeof *cells, MPI_INFO_NULL, WORLD, &cells, &window);
    MPI_Group both;
    MPI_Comm_group(WORLD, &both);
    MPI_Group_excl(both, 1, &rank, &partner);
    MPI_Barrier(WORLD);
    double start = milliseconds_on(CLOCK_MONOTONIC);
    for (int number = 0; number < steps; number++)
        step(number);
    print_seconds_since(start);
    MPI_Group_free(&partner);
    MPI_Group_free(&both);
    MPI_Win_free(&window);
    MPI_Finalize();
    return 0;
}
