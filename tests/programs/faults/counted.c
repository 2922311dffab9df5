/* Two ranks exchange messages for ever. After each call, a rank raises its count in the file
 * `counts`, which outlasts any kill. */
#include <fcntl.h>
#include <mpi.h>
#include <sys/mman.h>

#include "common.h"

int main(int argc, char **argv)
{
    int rank;
    int found;
    char bytes[64] = {0};
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    volatile long *counts =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, open("counts", O_RDWR), 0);
    CHECK(counts != MAP_FAILED);
    volatile long *count = counts + 64L * rank;
    announce(rank);
    for (int round = 0;; round = (round + 1) % 1000) {
        MPI_Request request;
        MPI_Irecv(bytes, 32, MPI_BYTE, !rank, round, MPI_COMM_WORLD, &request);
        ++*count;
        MPI_Send(bytes + 32, round % 32, MPI_BYTE, !rank, round, MPI_COMM_WORLD);
        ++*count;
        MPI_Iprobe(!rank, 1000, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
        ++*count;
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        ++*count;
        MPI_Allreduce(MPI_IN_PLACE, &found, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        ++*count;
    }
}
