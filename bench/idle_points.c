/* Prints the nanoseconds that a named point and an MPI call take, and that two clock reads do. */
#include <mpi.h>
#include <parlens.h>
#include <stdio.h>
#include <x86intrin.h>

enum {
    TIMES = 2000000
};

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    double start = MPI_Wtime();
    for (int i = 0; i < TIMES; i++)
        parlens_point("the main loop");
    double named = MPI_Wtime();
    for (int i = 0; i < TIMES; i++)
        MPI_Send(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD); /* @point */
    double on_line = MPI_Wtime();
    for (int i = 0; i < TIMES; i++)
        MPI_Send(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
    double elsewhere = MPI_Wtime();
    for (int i = 0; i < 2 * TIMES; i++)
        __rdtsc();
    double each = 1e9 / TIMES;
    printf("%g %g %g %g\n", (named - start) * each, (on_line - named) * each,
           (elsewhere - on_line) * each, (MPI_Wtime() - elsewhere) * each);
    MPI_Finalize();
    return 0;
}
