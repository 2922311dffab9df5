/* Two ranks do the same work, but rank 0 makes a call every microsecond or so. Measuring slows that
 * rank, and the other then waits for it. Prints the seconds that the steps took. */
#include <mpi.h>
#include <stdio.h>

enum {
    STEPS = 200,
    PIECES = 3000,
    OPERATIONS = 300
};

static volatile double sink;

/* A chain of dependent operations, whose speed other work on the machine affects least. */
static __attribute__((noinline)) void work(void)
{
    double value = sink;
    for (int i = 0; i < OPERATIONS; i++)
        value = value * 0.5 + 1;
    sink = value;
}

static __attribute__((noinline)) void steps(int rank)
{
    for (int step = 0; step < STEPS; step++) {
        for (int piece = 0; piece < PIECES; piece++) {
            work();
            if (rank == 0)
                MPI_Send(&rank, 0, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
        }
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

int main(int argc, char **argv)
{
    int rank = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    double start = MPI_Wtime();
    steps(rank);
    printf("seconds %.6f\n", MPI_Wtime() - start);
    MPI_Finalize();
    return 0;
}
