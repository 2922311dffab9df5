/* Two ranks. In each case rank 1 is late, and rank 0 waits for it. Each rank prints when it reached
 * its call, on the clock that they share, so the true wait is known however busy the machine is. */
#include "common.h"

enum {
    DELAY_MS = 250,
    LARGE = 1 << 18
};

static int rank;
static int data[LARGE];
static double reached;

/* Returns whether this is the rank that waits. */
static int arrive(void)
{
    if (rank == 1)
        nap(DELAY_MS);
    reached = now();
    return rank == 0;
}

static void report(const char *name)
{
    double times[2];
    MPI_Allgather(&reached, 1, MPI_DOUBLE, times, 1, MPI_DOUBLE, WORLD);
    if (rank == 0)
        printf("%s %f\n", name, times[1] - times[0]);
}

static void send_one(void)
{
    MPI_Send(data, 1, MPI_INT, 0, 0, WORLD);
}

static void receive_large(void)
{
    MPI_Recv(data, LARGE, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
}

static void late_senders(void)
{
    MPI_Request requests[2];
    if (arrive())
        MPI_Recv(data, 1, MPI_INT, 1, 0, WORLD, MPI_STATUS_IGNORE); // @recv
    else
        send_one();
    report("recv");

    if (arrive()) {
        MPI_Irecv(data, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, requests);
        MPI_Wait(requests, MPI_STATUS_IGNORE); // @wait
    } else {
        send_one();
    }
    report("wait");

    if (rank == 1)
        send_one();
    if (arrive()) {
        for (int i = 0; i < 2; i++)
            MPI_Irecv(data + i, 1, MPI_INT, 1, 0, WORLD, &requests[i]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE); // @waitall
    } else {
        send_one();
    }
    report("waitall");

    if (arrive()) {
        MPI_Irecv(data, 1, MPI_INT, 1, 0, WORLD, requests);
        for (int done = 0; !done;)
            MPI_Test(requests, &done, MPI_STATUS_IGNORE); // @test
    } else {
        send_one();
    }
    report("test");

    if (arrive()) {
        MPI_Probe(1, 0, WORLD, MPI_STATUS_IGNORE); // @probe
        MPI_Recv(data, 1, MPI_INT, 1, 0, WORLD, MPI_STATUS_IGNORE);
    } else {
        send_one();
    }
    report("probe");
}

static void late_receivers(void)
{
    MPI_Request request;
    if (arrive())
        MPI_Ssend(data, 1, MPI_INT, 1, 0, WORLD); // @ssend
    else
        receive_large();
    report("ssend");

    if (arrive()) {
        MPI_Isend(data, LARGE, MPI_INT, 1, 0, WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE); // @large
    } else {
        receive_large();
    }
    report("large");

    if (arrive())
        MPI_Send(data, 1, MPI_INT, 1, 0, WORLD); // @eager
    else
        receive_large();
    report("eager");
}

static void collectives(void)
{
    MPI_Request request;
    arrive();
    MPI_Barrier(WORLD); // @barrier
    report("barrier");
    arrive();
    MPI_Allreduce(data, data + 1, 1, MPI_INT, MPI_SUM, WORLD); // @allreduce
    report("allreduce");
    arrive();
    MPI_Ialltoall(data, 1, MPI_INT, data + 2, 1, MPI_INT, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE); // @ialltoall
    report("ialltoall");
    arrive();
    MPI_Bcast(data, 1, MPI_INT, 1, WORLD); // @bcast
    report("bcast");
    arrive();
    MPI_Reduce(data, data + 1, 1, MPI_INT, MPI_SUM, 0, WORLD); // @reduce
    report("reduce");
}

int main(void)
{
    MPI_Init(NULL, NULL);
    rank = rank_in(WORLD);
    MPI_Barrier(WORLD);
    late_senders();
    late_receivers();
    collectives();
    MPI_Finalize();
}
