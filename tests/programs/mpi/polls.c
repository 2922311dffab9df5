/* One rank polls in vain from two sites, first idly and then between pieces of work. */
#include "common.h"

static double worked;

static void work(void)
{
    double start = now();
    for (volatile int i = 0; i < 100000; i++)
        continue;
    worked += now() - start;
}

int main(void)
{
    MPI_Init(NULL, NULL);
    MPI_Request request;
    int value = 0;
    int found = 0;
    MPI_Irecv(&value, 1, MPI_INT, 0, 0, WORLD, &request);
    for (int i = 0; i < 50000; i++) {
        MPI_Test(&request, &found, MPI_STATUS_IGNORE);      // @test
        MPI_Iprobe(0, 1, WORLD, &found, MPI_STATUS_IGNORE); // @probe
    }
    MPI_Barrier(WORLD);
    for (int i = 0; i < 2000; i++) {
        work();
        MPI_Test(&request, &found, MPI_STATUS_IGNORE); // @busy
    }
    MPI_Send(&found, 1, MPI_INT, 0, 0, WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    printf("%f\n", worked);
    MPI_Finalize();
}
