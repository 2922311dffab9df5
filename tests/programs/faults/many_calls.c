/* Each rank sends itself as many messages as the argument says, and checks them. With a second
 * argument, it stops after the first thousand until the file "go" exists. */
#include <mpi.h>

#include "common.h"

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    long rounds = strtol(argv[1], NULL, 10);
    long sum = 0;
    for (long round = 0; round < rounds; round++) {
        long echo = -1;
        if (argc > 2 && round == 1000) {
            announce(rank);
            await_file("go");
        }
        /* The tag varies, so that the trace does not shrink to nothing. */
        int tag = (int)(round * 7919 % 30011);
        MPI_Sendrecv(&round, 1, MPI_LONG, rank, tag, &echo, 1, MPI_LONG, rank, tag, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
        sum += echo;
    }
    CHECK(sum == rounds * (rounds - 1) / 2);
    MPI_Finalize();
    puts("ok");
    return 0;
}
