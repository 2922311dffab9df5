/* Each rank sends each neighbour just the entries that that needs. */
#include <mpi.h>

#include "kernel.h"

static double sum_over_ranks(double part)
{
    MPI_Allreduce(MPI_IN_PLACE, &part, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return part;
}

int main(int argc, char **argv)
{
    int rank;
    int ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    check_usage(argc, argv);
    struct block block = read_block(argv[1], ranks, rank);
    int *needed = allocate((size_t)ranks, sizeof *needed);
    int *owed = allocate((size_t)ranks, sizeof *owed);
    int *starts = allocate((size_t)ranks + 1, sizeof *starts);
    MPI_Request *requests = allocate(2 * (size_t)ranks, sizeof(MPI_Request));
    MPI_Status *statuses = allocate(2 * (size_t)ranks, sizeof *statuses);
    for (int other = 0; other < ranks; other++)
        needed[other] = count_ghosts(&block, other);
    MPI_Alltoall(needed, 1, MPI_INT, owed, 1, MPI_INT, MPI_COMM_WORLD);
    starts[0] = 0;
    for (int other = 0; other < ranks; other++)
        starts[other + 1] = starts[other] + owed[other];
    int *rows = allocate((size_t)starts[ranks], sizeof *rows);
    double *picked = allocate((size_t)starts[ranks], sizeof *picked);
    MPI_Alltoallv(block.ghosts, needed, block.ghost_starts, MPI_INT, rows, owed, starts, MPI_INT,
                  MPI_COMM_WORLD);

    int iterations = 0;
    for (; goes_on(block.order, iterations, block.squared_residual); iterations++) {
        int count = 0;
        pick(&block, rows, (size_t)starts[ranks], picked);
        for (int other = 0; other < ranks; other++) {
            if (needed[other])
                MPI_Irecv(ghosts_from(&block, other), needed[other], MPI_DOUBLE, other, 0,
                          MPI_COMM_WORLD, &requests[count++]);
            if (owed[other])
                MPI_Isend(picked + starts[other], owed[other], MPI_DOUBLE, other, 0, MPI_COMM_WORLD,
                          &requests[count++]);
        }
        MPI_Waitall(count, requests, statuses);
        turn(&block, sum_over_ranks(advance(&block, sum_over_ranks(multiply(&block)))));
    }
    double sum = sum_over_ranks(finish_block(&block));
    if (!rank)
        print_result(iterations, sum);
    free(needed);
    free(owed);
    free(starts);
    free(requests);
    free(statuses);
    free(rows);
    free(picked);
    MPI_Finalize();
}
