/* The ranks agree on the next pivot while they apply the last. */
#include <mpi.h>

#include "kernel.h"

int main(int argc, char **argv)
{
    int rank;
    int ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int order = read_order(argc, argv);
    struct block block = make_block(order, ranks, rank);
    struct triangle triangle = make_triangle(rank ? 0 : order);
    double *two_rows = allocate(2 * row_length(order, 0), sizeof *two_rows);
    const double *pivot = NULL;
    for (int column = 0; column < order; column++) {
        double *next = rank ? two_rows + (size_t)(column % 2) * row_length(order, 0)
                            : row_in(&triangle, column);
        if (pivot)
            remove_pivot(&block, pivot);
        find_candidate(&block, pivot, column, next);
        struct {
            double size;
            int number;
        } best = {next[0] < 0 ? -1 : fabs(next[1]), (int)next[0]};
        MPI_Request request;
        MPI_Iallreduce(MPI_IN_PLACE, &best, 1, MPI_DOUBLE_INT, MPI_MAXLOC, MPI_COMM_WORLD,
                       &request);
        if (pivot)
            eliminate(&block, pivot, column - 1, 1, block.count);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Bcast(next, (int)row_length(order, column), MPI_DOUBLE, best.number % ranks,
                  MPI_COMM_WORLD);
        pivot = next;
    }
    if (!rank) {
        substitute_back(&triangle, two_rows);
        print_solution(two_rows, order);
    }
    free(two_rows);
    free(triangle.entries);
    free_block(&block);
    MPI_Finalize();
}
