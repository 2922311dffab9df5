/* The work is proportional to the letters, so an equal share of the bytes balances it. */
#include <mpi.h>

#include "kernel.h"

int main(int argc, char **argv)
{
    int rank;
    int ranks;
    size_t size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    char *query = read_query(argc, argv);
    char *library = read_file(argv[2], &size);
    size_t start = parcel_start(library, size, ranks, rank);
    size_t end = parcel_start(library, size, ranks, rank + 1);
    struct hits own = search(query, library + start, end - start, (long)start);
    struct hits *all = allocate((size_t)ranks, sizeof *all);
    MPI_Gather(&own, sizeof own, MPI_BYTE, all, sizeof own, MPI_BYTE, 0, MPI_COMM_WORLD);
    for (int other = 1; !rank && other < ranks; other++)
        merge_hits(&own, &all[other]);
    if (!rank)
        print_hits(&own, library);
    free(all);
    free(query);
    free(library);
    MPI_Finalize();
}
