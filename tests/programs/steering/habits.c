/* Jobs that are hard to stop. Each runs until `done` is set, or a file of that name exists. */
#include <mpi.h>
#include <parlens.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int done, step;
double dial = 1;
static int rank;
static char large[1 << 20];

static int is_done(void)
{
    int any = done || access("done", F_OK) == 0;
    usleep(1000);                                                           /* @sleep */
    MPI_Allreduce(MPI_IN_PLACE, &any, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD); /* @allreduce */
    return any;
}

/* Rank 1 cannot reach its point until rank 0's send, which is only started, has made progress. */
static void overlap(void)
{
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank == 0)
        MPI_Isend(large, sizeof large, MPI_CHAR, 1, 0, MPI_COMM_WORLD, &request);
    else
        MPI_Recv(large, sizeof large, MPI_CHAR, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    parlens_point("step");
    MPI_Wait(&request, MPI_STATUS_IGNORE); // NOLINT(clang-analyzer-optin.mpi.MPI-Checker)
}

/* Rank 1 needs what rank 0 sends after the same visit. */
static void pipeline(void)
{
    if (rank == 1)
        MPI_Recv(large, 1, MPI_CHAR, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    parlens_point("step");
    if (rank == 0)
        MPI_Send(large, 1, MPI_CHAR, 1, 0, MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    double sum = 0;
    for (step = 1;; step++) {
        if (strcmp(argv[1], "overlap") == 0)
            overlap();
        else if (strcmp(argv[1], "pipeline") == 0)
            pipeline();
        else if (strcmp(argv[1], "elsewhere") == 0)
            parlens_point(rank ? "there" : "here");
        else if (strcmp(argv[1], "lonely") != 0 || rank == 0)
            parlens_point("step");
        sum += dial;
        if (is_done())
            break;
    }
    double sums[] = {sum, -sum};
    MPI_Allreduce(MPI_IN_PLACE, sums, 2, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    if (rank == 0)
        puts(sums[0] == -sums[1] ? "the ranks agree" : "the ranks differ");
    MPI_Finalize();
    return 0;
}
