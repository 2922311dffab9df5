/* A job with something for every view: two phases, an imbalance, a counter, messages of two sizes,
 * a race, and text that would be markup: </script><img src=x onerror="window.injected = 1">
 *
 * With an argument, it takes further steps for as long as no file of that name exists. */
#include "../../../src/api/parlens.h"
#include "../planted/work.h"

#include <mpi.h>
#include <unistd.h>

enum {
    STEPS = 20,
    HALO = 4096
};

static int rank, ranks;

NAMED static void assemble(void)
{
    work(rank == 1 ? 12 : 2); /* @assemble */
}

NAMED static void exchange(void)
{
    static char out[HALO];
    static char in[HALO];
    MPI_Request requests[2];
    MPI_Irecv(in, HALO, MPI_CHAR, (rank + ranks - 1) % ranks, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(out, HALO, MPI_CHAR, (rank + 1) % ranks, 0, MPI_COMM_WORLD, &requests[1]); /* @halo */
    MPI_Waitall(2, requests, (MPI_Status[2]){0});                                        /* @wait */
}

NAMED static void collect(void)
{
    int value = rank;
    if (rank)
        MPI_Send(&value, 1, MPI_INT, 0, 1, MPI_COMM_WORLD); /* @result */
    for (int other = 1; !rank && other < ranks; other++)
        MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    parlens_phase("solve");
    for (int step = 1, goes_on = 1; goes_on; step++) {
        assemble();
        parlens_counter_add("cells", 100 * (rank + 1));
        exchange();
        goes_on = step < STEPS || (argc > 1 && access(argv[1], F_OK) != 0);
        MPI_Bcast(&goes_on, 1, MPI_INT, 1, MPI_COMM_WORLD);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    parlens_phase("output");
    parlens_region_begin("<img src=x onerror='window.injected = 1'>");
    work(20);
    parlens_region_end("<img src=x onerror='window.injected = 1'>");
    collect();
    return MPI_Finalize();
}
