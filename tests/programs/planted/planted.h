/* What the programs with a planted fault share. Each is started as
 *
 *     PROGRAM faulty|fixed STEPS
 *
 * and prints the seconds that its steps took. The line to change is marked with the finding that it
 * should get, and the function that holds it. */
#pragma once

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define WORLD MPI_COMM_WORLD
#define NAMED __attribute__((noinline))

static int rank, ranks, fixed, steps;
static volatile double sink;

static inline double milliseconds_on(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

/* By the clock, so that it takes the same time on any machine. */
static inline void work_on(clockid_t clock, double milliseconds)
{
    for (double end = milliseconds_on(clock) + milliseconds; milliseconds_on(clock) < end;)
        for (int i = 0; i < 500; i++)
            sink = sink * 0.5 + 1;
}

static inline void work(double milliseconds)
{
    work_on(CLOCK_MONOTONIC, milliseconds);
}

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
    fixed = argc > 1 && strcmp(argv[1], "fixed") == 0;
    steps = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 20;
    double start = MPI_Wtime();
    for (int number = 0; number < steps; number++)
        step(number);
    printf("seconds %.6f\n", MPI_Wtime() - start);
    MPI_Finalize();
    return 0;
}
