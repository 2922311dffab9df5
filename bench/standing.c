/* Every rank makes so many calls. Then all wait in a barrier for rank 17, which stays until the
 * file "go" exists. It makes the file "ready" when the others have come. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (long calls = strtol(argv[1], NULL, 10); calls > 0; calls--)
        MPI_Send(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
    FILE *ready = rank == 17 ? fopen("ready", "w") : NULL;
    while (ready && access("go", F_OK) != 0)
        usleep(10000);
    if (ready)
        fclose(ready);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
