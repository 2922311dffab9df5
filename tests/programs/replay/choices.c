/* Rank 0 prints the outcome of every kind of call that timing decides, with ranks 1 and 2 as the
 * senders. The argument is the sender that is the slower. */
#include <string.h>

#include "../mpi/common.h"

#define ANY MPI_ANY_SOURCE
#define POLL(call, succeeded)          \
    do {                               \
        long polls = 0;                \
        for (call; !(succeeded); call) \
            polls++;                   \
        printf(" (%ld polls)", polls); \
    } while (0)

static MPI_Comm comm;
static MPI_Status status;
static int rank, slower, flag, values[2];

static void show(void)
{
    printf(" %d/%d", status.MPI_SOURCE, status.MPI_TAG);
}

static void receive(void)
{
    MPI_Recv(values, 1, MPI_INT, ANY, MPI_ANY_TAG, comm, &status);
    show();
}

static void receive_probed(void)
{
    MPI_Recv(values, 1, MPI_INT, status.MPI_SOURCE, status.MPI_TAG, comm, &status);
    show();
}

static void exchange(void)
{
    MPI_Sendrecv(&rank, 1, MPI_INT, MPI_PROC_NULL, 0, values, 1, MPI_INT, ANY, MPI_ANY_TAG, comm,
                 &status);
    show();
}

static void replace(void)
{
    MPI_Sendrecv_replace(values, 1, MPI_INT, MPI_PROC_NULL, 0, ANY, MPI_ANY_TAG, comm, &status);
    show();
}

static void probe(void)
{
    MPI_Probe(ANY, MPI_ANY_TAG, comm, &status);
    receive_probed();
}

static void iprobe(void)
{
    POLL(MPI_Iprobe(ANY, MPI_ANY_TAG, comm, &flag, &status), flag);
    receive_probed();
}

static void mprobe(void)
{
    MPI_Message message;
    MPI_Mprobe(ANY, MPI_ANY_TAG, comm, &message, MPI_STATUS_IGNORE);
    MPI_Mrecv(values, 1, MPI_INT, &message, &status);
    show();
}

static void improbe(void)
{
    MPI_Message message;
    POLL(MPI_Improbe(ANY, MPI_ANY_TAG, comm, &flag, &message, &status), flag);
    MPI_Mrecv(values, 1, MPI_INT, &message, &status);
    show();
}

static MPI_Request post(void)
{
    MPI_Request request;
    MPI_Irecv(values, 1, MPI_INT, ANY, MPI_ANY_TAG, comm, &request);
    return request;
}

static void irecv(void)
{
    MPI_Request request = post();
    MPI_Wait(&request, &status);
    show();
}

static void test(void)
{
    MPI_Request request = post();
    POLL(MPI_Test(&request, &flag, &status), flag);
    show();
}

static void get_status(void)
{
    MPI_Request request = post();
    POLL(MPI_Request_get_status(request, &flag, &status), flag);
    MPI_Wait(&request, &status);
    show();
}

/* These take both messages. Between the receives lie a null request and an inactive one. */

static MPI_Request requests[4];
static int count, indices[4];

static void post_both(void)
{
    MPI_Irecv(&values[0], 1, MPI_INT, 1, MPI_ANY_TAG, comm, &requests[0]);
    MPI_Irecv(&values[1], 1, MPI_INT, 2, 2, comm, &requests[3]);
}

static void testall(void)
{
    post_both();
    POLL(MPI_Testall(4, requests, &flag, MPI_STATUSES_IGNORE), flag);
}

static void waitany(void)
{
    post_both();
    do {
        MPI_Waitany(4, requests, indices, &status);
        printf(" %d", indices[0]);
    } while (indices[0] != MPI_UNDEFINED);
}

static void testany(void)
{
    post_both();
    do {
        POLL(MPI_Testany(4, requests, indices, &flag, MPI_STATUS_IGNORE), flag);
        printf(" %d", indices[0]);
    } while (indices[0] != MPI_UNDEFINED);
}

static void waitsome(void)
{
    post_both();
    do {
        MPI_Waitsome(4, requests, &count, indices, MPI_STATUSES_IGNORE);
        printf(" %d from %d", count, indices[0]);
    } while (count != MPI_UNDEFINED);
}

static void testsome(void)
{
    MPI_Status statuses[4];
    post_both();
    do {
        POLL(MPI_Testsome(4, requests, &count, indices, statuses), count);
        for (int i = 0; i < count; i++)
            printf(" %d=%d", indices[i], statuses[i].MPI_SOURCE);
    } while (count != MPI_UNDEFINED);
}

static void test_nothing(void)
{
    MPI_Testall(0, NULL, &flag, MPI_STATUSES_IGNORE);
    CHECK(flag);
    MPI_Test(&requests[1], &flag, &status);
    CHECK(flag);
    MPI_Test(&requests[2], &flag, &status);
    CHECK(flag);
    MPI_Testsome(0, NULL, &count, indices, MPI_STATUSES_IGNORE);
    CHECK(count == MPI_UNDEFINED);
    iprobe();
}

/* The faster sender's message is there when its receive is cancelled, and the slower's is not. */
static void cancel(void)
{
    MPI_Request both[2];
    for (int i = 0; i < 2; i++)
        MPI_Irecv(&values[i], 1, MPI_INT, i + 1, i + 1, comm, &both[i]);
    nap(5);
    MPI_Iprobe(ANY, 99, comm, &flag, &status);
    for (int i = 0; i < 2; i++)
        MPI_Cancel(&both[i]);
    for (int i = 0; i < 2; i++) {
        MPI_Wait(&both[i], &status);
        MPI_Test_cancelled(&status, &flag);
        printf(" %s", flag ? "cancelled" : "received");
        if (flag)
            MPI_Recv(&values[i], 1, MPI_INT, i + 1, i + 1, comm, &status);
        CHECK(values[i] == i + 1);
    }
}

static void play(const char *name, void (*take)(void), int times, MPI_Comm among, int target)
{
    comm = among;
    MPI_Barrier(WORLD);
    if (rank) {
        nap(rank == slower ? 10 : 0);
        int tag = rank;
        MPI_Send(&rank, 1, MPI_INT, target, tag, comm);
        return;
    }
    printf("%s:", name);
    while (times--)
        take();
    printf("\n");
}

static void test_epoch(void)
{
    MPI_Win window;
    MPI_Group all;
    MPI_Group others;
    int *memory;
    MPI_Win_allocate(sizeof(int), sizeof(int), MPI_INFO_NULL, WORLD, (void *)&memory, &window);
    MPI_Comm_group(WORLD, &all);
    (rank ? MPI_Group_incl : MPI_Group_excl)(all, 1, (int[]){0}, &others);
    if (rank) {
        MPI_Win_start(others, 0, window);
        nap(slower);
        MPI_Win_complete(window);
    } else {
        printf("epoch:");
        MPI_Win_post(others, 0, window);
        POLL(MPI_Win_test(window, &flag), flag);
        printf("\n");
    }
    MPI_Win_free(&window);
}

#define EACH(take) play(#take, take, 2, WORLD, 0)
#define BOTH(take) play(#take, take, 1, WORLD, 0)

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    rank = rank_in(WORLD);
    slower = (int)strtol(argv[1], NULL, 10);
    requests[1] = MPI_REQUEST_NULL;
    MPI_Recv_init(values, 1, MPI_INT, 1, 99, WORLD, &requests[2]);
    EACH(receive);
    EACH(exchange);
    EACH(replace);
    EACH(probe);
    EACH(iprobe);
    EACH(mprobe);
    EACH(improbe);
    EACH(irecv);
    EACH(test);
    EACH(get_status);
    EACH(test_nothing);
    BOTH(testall);
    BOTH(waitany);
    BOTH(testany);
    BOTH(waitsome);
    BOTH(testsome);
    BOTH(cancel);
    MPI_Comm reversed;
    MPI_Comm side;
    MPI_Comm between;
    MPI_Comm_split(WORLD, 0, -rank, &reversed);
    play("split", irecv, 2, reversed, 2);
    MPI_Comm_split(WORLD, rank > 0, -rank, &side);
    MPI_Intercomm_create(side, 0, WORLD, rank ? 0 : 2, 50, &between);
    play("inter", receive, 2, between, 0);
    test_epoch();
    MPI_Request_free(&requests[2]);
    MPI_Finalize();
    return 0;
}
