/* Usage: detours SCENARIO SENDER. Rank 0 prints what it gets from any rank. Given another sender
 * than in the recorded run, a replay diverges. */
#include <string.h>

#include "../mpi/common.h"

#define ANY MPI_ANY_SOURCE
#define IS(name) (strcmp(scenario, name) == 0)

enum {
    MESSAGES = 7,
    LARGE = 100000
};

static const char *scenario;
static int rank, sender, flag, large[LARGE];
static MPI_Status status;

static void send(int value, int tag)
{
    MPI_Ssend(&value, 1, MPI_INT, 0, tag, WORLD); /* @send */
}

/* All are posted before any rank can diverge, and each is ended in another way. */
static void receive_many(void)
{
    int values[MESSAGES + 1];
    MPI_Request requests[MESSAGES + 1];
    MPI_Datatype type;
    MPI_Type_contiguous(1, MPI_INT, &type);
    MPI_Type_commit(&type);
    for (int i = 0; i <= MESSAGES; i++)
        MPI_Irecv(&values[i], 1, type, ANY, 0, WORLD, &requests[i]);
    MPI_Type_free(&type);
    MPI_Barrier(WORLD);
    MPI_Recv(&flag, 1, MPI_INT, 2, 1, WORLD, &status);
    MPI_Wait(&requests[6], &status);
    for (flag = 0; !flag;) {
        MPI_Request copy = requests[5];
        MPI_Test(&copy, &flag, &status);
    }
    for (flag = 0; !flag;)
        MPI_Request_get_status(requests[4], &flag, &status);
    CHECK(status.MPI_SOURCE == sender);
    MPI_Waitall(2, &requests[3], MPI_STATUSES_IGNORE);
    for (int i = 0; i < 3; i++)
        MPI_Waitany(3, requests, &flag, &status);
    MPI_Cancel(&requests[MESSAGES]);
    MPI_Wait(&requests[MESSAGES], &status);
    MPI_Test_cancelled(&status, &flag);
    CHECK(flag);
    for (int i = 0; i < MESSAGES; i++)
        CHECK(values[i] == i);
    printf("%d\n", sender);
}

static void requests(void)
{
    if (rank == 0) {
        receive_many();
        return;
    }
    MPI_Barrier(WORLD);
    for (int i = 0; rank == sender && i < MESSAGES; i++)
        send(i, 0);
    if (rank == 2)
        send(0, 1);
}

static void exchange(void)
{
    int value = 0;
    large[LARGE - 1] = rank ? 0 : 42;
    if (rank == sender)
        send(rank, 0);
    if (rank == 1)
        MPI_Recv(large, LARGE, MPI_INT, 0, 1, WORLD, &status);
    CHECK(rank != 1 || large[LARGE - 1] == 42);
    if (rank)
        return;
    if (IS("replace"))
        MPI_Sendrecv_replace(large, LARGE, MPI_INT, 1, 1, ANY, 0, WORLD, &status);
    else
        MPI_Sendrecv(large, LARGE, MPI_INT, 1, 1, &value, 1, MPI_INT, ANY, 0, WORLD, &status);
    printf("%d\n", IS("replace") ? large[0] : value);
}

/* Here the receiver changes, and asks for the other tag first. */
static void other_tag(void)
{
    if (rank) {
        send(rank, rank);
        return;
    }
    MPI_Probe(ANY, sender, WORLD, &status); /* @probe */
    printf("%d\n", status.MPI_TAG);
    for (int i = 1; i <= 2; i++)
        MPI_Recv(&flag, 1, MPI_INT, i, i, WORLD, &status);
}

static void one_message(void)
{
    int value = 0;
    if (rank == sender)
        send(rank, 0);
    if (rank)
        return;
    while (IS("iprobe") && !flag)
        MPI_Iprobe(ANY, 0, WORLD, &flag, &status);
    MPI_Recv(&value, 1, MPI_INT, ANY, 0, WORLD, &status);
    printf("%d\n", value);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    rank = rank_in(WORLD);
    scenario = argv[1];
    sender = (int)strtol(argv[2], NULL, 10);
    if (IS("requests"))
        requests();
    else if (IS("exchange") || IS("replace"))
        exchange();
    else if (IS("other_tag"))
        other_tag();
    else
        one_message();
    MPI_Finalize(); /* @finalize */
    return 0;
}
