/* Two ranks, and a function for each form of message. Rank 0 sends, unless both do. */
#include "common.h"

enum {
    MANY = 3000
};

static int rank;
static int out[100000], in[100000];

static int count_of(const MPI_Status *status)
{
    int count = 0;
    MPI_Get_count(status, MPI_INT, &count);
    return count;
}

static void blocking_modes(void)
{
    MPI_Request ready;
    if (rank == 0) {
        MPI_Send(out, 1, MPI_INT, 1, 0, WORLD);
        MPI_Bsend(out, 2, MPI_INT, 1, 0, WORLD);
        MPI_Ssend(out, 100000, MPI_INT, 1, 0, WORLD);
        MPI_Rsend(out, 4, MPI_INT, 1, 1, WORLD);
        return;
    }
    MPI_Irecv(in, 4, MPI_INT, 0, 1, WORLD, &ready);
    static int large[100000];
    for (int i = 0; i < 3; i++)
        MPI_Recv(large, 100000, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&ready, MPI_STATUS_IGNORE);
    CHECK(in[3] == 3 && large[99999] == 99999);
}

static void nonblocking_modes(void)
{
    MPI_Request requests[4];
    for (size_t i = 0; rank == 1 && i < 4; i++)
        MPI_Irecv(in + 8 * i, 8, MPI_INT, 0, (int)i, WORLD, &requests[i]);
    MPI_Barrier(WORLD);
    if (rank == 0) {
        MPI_Isend(out, 1, MPI_INT, 1, 3, WORLD, &requests[0]);
        MPI_Ibsend(out, 2, MPI_INT, 1, 2, WORLD, &requests[1]);
        MPI_Issend(out, 4, MPI_INT, 1, 1, WORLD, &requests[2]);
        MPI_Irsend(out, 8, MPI_INT, 1, 0, WORLD, &requests[3]);
    }
    MPI_Status statuses[4];
    MPI_Waitall(4, requests, statuses);
    CHECK(rank == 0 || (count_of(&statuses[0]) == 8 && statuses[3].MPI_TAG == 3));
}

static void persistent(void)
{
    MPI_Request requests[4];
    for (size_t i = 0; rank == 1 && i < 4; i++)
        MPI_Recv_init(in + 8 * i, 8, MPI_INT, i ? 0 : MPI_ANY_SOURCE, (int)i, WORLD, &requests[i]);
    if (rank == 0) {
        MPI_Send_init(out, 1, MPI_INT, 1, 0, WORLD, &requests[0]);
        MPI_Bsend_init(out, 2, MPI_INT, 1, 1, WORLD, &requests[1]);
        MPI_Ssend_init(out, 4, MPI_INT, 1, 2, WORLD, &requests[2]);
        MPI_Rsend_init(out, 8, MPI_INT, 1, 3, WORLD, &requests[3]);
    }
    for (int round = 0; round < 3; round++) {
        if (rank == 1)
            MPI_Startall(4, requests);
        MPI_Barrier(WORLD);
        for (int i = 0; rank == 0 && i < 4; i++)
            MPI_Start(&requests[i]);
        MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
    }
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE); /* inactive */
    for (int i = 0; i < 4; i++)
        MPI_Request_free(&requests[i]);
}

static void exchanges(void)
{
    MPI_Sendrecv(out, 1 + rank, MPI_INT, !rank, 0, in, 9, MPI_INT, !rank, 0, WORLD,
                 MPI_STATUS_IGNORE);
    in[0] = rank;
    MPI_Sendrecv_replace(in, 5, MPI_INT, !rank, 0, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD,
                         MPI_STATUS_IGNORE);
    CHECK(in[0] == !rank);
}

static void to_self(void)
{
    MPI_Sendrecv(out, 1, MPI_INT, rank, 0, in, 1, MPI_INT, rank, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv(out, 2, MPI_INT, 0, 0, in, 2, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
}

static void probes(void)
{
    if (rank == 0) {
        for (int tag = 0; tag < 4; tag++)
            MPI_Send(out, 1 << tag, MPI_INT, 1, tag, WORLD);
        return;
    }
    MPI_Status status;
    MPI_Message message;
    MPI_Request request;
    int found = 0;
    MPI_Probe(MPI_ANY_SOURCE, 3, WORLD, &status);
    MPI_Recv(in, count_of(&status), MPI_INT, status.MPI_SOURCE, 3, WORLD, MPI_STATUS_IGNORE);
    MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &message, MPI_STATUS_IGNORE);
    MPI_Iprobe(0, MPI_ANY_TAG, WORLD, &found, &status);
    CHECK(found && status.MPI_TAG == 1);
    MPI_Recv(in, 9, MPI_INT, 0, MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE);
    MPI_Mrecv(in, 9, MPI_INT, &message, &status);
    CHECK(count_of(&status) == 1);
    MPI_Improbe(0, 2, WORLD, &found, &message, MPI_STATUS_IGNORE);
    CHECK(found);
    MPI_Imrecv(in, 9, MPI_INT, &message, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* The first cancel succeeds, and the second comes too late. */
static void cancels(void)
{
    MPI_Request request;
    MPI_Status status;
    int cancelled = 0;
    if (rank == 1) {
        MPI_Irecv(in, 9, MPI_INT, 0, 0, WORLD, &request);
        MPI_Cancel(&request);
        MPI_Wait(&request, &status);
        MPI_Test_cancelled(&status, &cancelled);
        CHECK(cancelled);
        MPI_Irecv(in, 9, MPI_INT, 0, 0, WORLD, &request);
    }
    MPI_Barrier(WORLD);
    if (rank == 0)
        MPI_Ssend(out, 3, MPI_INT, 1, 0, WORLD);
    MPI_Barrier(WORLD);
    if (rank == 1) {
        MPI_Cancel(&request);
        MPI_Wait(&request, &status);
        MPI_Test_cancelled(&status, &cancelled);
        CHECK(!cancelled);
    }
}

/* The receives end in the opposite order to that in which they matched. */
static void wildcards(void)
{
    MPI_Request requests[3];
    for (size_t i = 0; i < 3; i++)
        if (rank == 0)
            MPI_Isend(out, 1 << i, MPI_INT, 1, (int)i, WORLD, &requests[i]);
        else
            MPI_Irecv(in + 8 * i, 8, MPI_INT, i == 1 ? 0 : MPI_ANY_SOURCE, i == 2 ? 2 : MPI_ANY_TAG,
                      WORLD, &requests[i]);
    for (int i = 2; i >= 0; i--)
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
}

static void freed_requests(void)
{
    static int unseen;
    MPI_Request request;
    if (rank == 0) {
        MPI_Isend(out, 1, MPI_INT, 1, 0, WORLD, &request);
        MPI_Request_free(&request);
        MPI_Isend(out, 2, MPI_INT, 1, 0, WORLD, &request);
        MPI_Request_free(&request);
    } else {
        MPI_Irecv(&unseen, 1, MPI_INT, 0, 0, WORLD, &request);
        MPI_Request_free(&request);
        MPI_Recv(in, 9, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
    }
}

static void no_process(void)
{
    MPI_Request requests[3];
    MPI_Message message;
    MPI_Send(out, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD);
    MPI_Recv(in, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Isend(out, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &requests[0]);
    MPI_Irecv(in, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &requests[1]);
    MPI_Mprobe(MPI_PROC_NULL, 0, WORLD, &message, MPI_STATUS_IGNORE);
    MPI_Imrecv(in + 1, 1, MPI_INT, &message, &requests[2]);
    MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
    MPI_Sendrecv(out, 2, MPI_INT, rank ? MPI_PROC_NULL : 1, 0, in, 2, MPI_INT,
                 rank ? 0 : MPI_PROC_NULL, 0, WORLD, MPI_STATUS_IGNORE);
}

/* The second type is likely to get the first one's handle. */
static void derived_types(void)
{
    for (int blocks = 2; blocks <= 3; blocks++) {
        MPI_Datatype strided;
        MPI_Request request;
        MPI_Type_vector(blocks, 2, 10, MPI_INT, &strided);
        MPI_Type_commit(&strided);
        if (rank == 0)
            MPI_Isend(out, 5, strided, 1, 0, WORLD, &request);
        else
            MPI_Irecv(in, 7, strided, 0, 0, WORLD, &request);
        MPI_Type_free(&strided);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
}

static void short_receives(void)
{
    for (int count = 0; count <= 3; count += 3)
        if (rank == 0)
            MPI_Send(out, count, MPI_INT, 1, 0, WORLD);
        else
            MPI_Recv(in, 1000, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
}

static void refused_calls(void)
{
    MPI_Request request;
    CHECK(MPI_Send(out, 1, MPI_INT, 7, 0, WORLD) != MPI_SUCCESS);
    CHECK(MPI_Send(out, 1, MPI_INT, !rank, -5, WORLD) != MPI_SUCCESS);
    CHECK(MPI_Isend(out, 1, MPI_DATATYPE_NULL, !rank, 0, WORLD, &request) != MPI_SUCCESS);
    CHECK(MPI_Irecv(in, -1, MPI_INT, !rank, 0, WORLD, &request) != MPI_SUCCESS);
    CHECK(MPI_Recv(in, 1, MPI_INT, !rank, 0, MPI_COMM_NULL, MPI_STATUS_IGNORE) != MPI_SUCCESS);
}

static void truncation(void)
{
    if (rank == 0) {
        for (int i = 0; i < 7; i++)
            MPI_Send(out, 8, MPI_INT, 1, 0, WORLD);
        return;
    }
    MPI_Request request;
    MPI_Status status;
    CHECK(MPI_Recv(in, 2, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE) != MPI_SUCCESS);
    MPI_Irecv(in, 2, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &request);
    CHECK(MPI_Wait(&request, MPI_STATUS_IGNORE) != MPI_SUCCESS);
    MPI_Irecv(in, 2, MPI_INT, 0, 0, WORLD, &request);
    CHECK(MPI_Waitall(1, &request, &status) == MPI_ERR_IN_STATUS);
    int index = 0;
    int done = 0;
    MPI_Irecv(in, 2, MPI_INT, 0, MPI_ANY_TAG, WORLD, &request);
    CHECK(MPI_Waitany(1, &request, &index, &status) != MPI_SUCCESS);
    MPI_Irecv(in, 2, MPI_INT, 0, MPI_ANY_TAG, WORLD, &request);
    CHECK(MPI_Waitsome(1, &request, &done, &index, &status) == MPI_ERR_IN_STATUS);
    MPI_Recv_init(in, 2, MPI_INT, 0, MPI_ANY_TAG, WORLD, &request);
    MPI_Start(&request);
    CHECK(MPI_Wait(&request, &status) != MPI_SUCCESS);
    CHECK(MPI_Recv(in, 8, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE) == MPI_SUCCESS);
}

/* One receive of a batch fails. The other is whole, in this call or in the next. */
static void partly_failed(void)
{
    if (rank == 0) {
        MPI_Send(out, 3, MPI_INT, 1, 0, WORLD);
        MPI_Send(out, 8, MPI_INT, 1, 1, WORLD);
        return;
    }
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Irecv(in, 8, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &requests[0]);
    MPI_Irecv(in + 8, 0, MPI_INT, 0, 1, WORLD, &requests[1]);
    CHECK(MPI_Waitall(2, requests, statuses) == MPI_ERR_IN_STATUS);
    MPI_Waitall(2, requests, statuses);
}

static void post_each(MPI_Request *requests, int count)
{
    for (int i = 0; i < count; i++)
        if (rank == 0)
            MPI_Isend(out + i, 1, MPI_INT, 1, i, WORLD, &requests[i]);
        else
            MPI_Irecv(in + i, 1, MPI_INT, 0, i, WORLD, &requests[i]);
}

static void thousands(void)
{
    static MPI_Request requests[MANY];
    post_each(requests, MANY);
    MPI_Waitall(MANY, requests, MPI_STATUSES_IGNORE);
    CHECK(rank == 0 || in[MANY - 1] == MANY - 1);
}

static void any_and_some(void)
{
    MPI_Request requests[20];
    int indices[20];
    int done = 0;
    post_each(requests, 20);
    for (indices[0] = 0; indices[0] != MPI_UNDEFINED;)
        MPI_Waitany(20, requests, indices, MPI_STATUS_IGNORE);
    post_each(requests, 20);
    for (done = 0; done != MPI_UNDEFINED;)
        MPI_Waitsome(20, requests, &done, indices, MPI_STATUSES_IGNORE);
    post_each(requests, 20);
    for (done = 0; !done || indices[0] != MPI_UNDEFINED;)
        MPI_Testany(20, requests, indices, &done, MPI_STATUS_IGNORE);
    post_each(requests, 20);
    for (done = 0; done != MPI_UNDEFINED;)
        MPI_Testsome(20, requests, &done, indices, MPI_STATUSES_IGNORE);
    post_each(requests, 20);
    for (done = 0; !done;)
        MPI_Testall(20, requests, &done, MPI_STATUSES_IGNORE);
    post_each(requests, 1);
    for (done = 0; !done;)
        MPI_Request_get_status(requests[0], &done, MPI_STATUS_IGNORE);
    MPI_Test(requests, &done, MPI_STATUS_IGNORE);
    CHECK(done);
}

#if MPI_VERSION >= 4
static void started_exchanges(void)
{
    MPI_Request request;
    MPI_Isendrecv(out, 1 + rank, MPI_INT, !rank, 4, in, 2 - rank, MPI_INT, !rank, 4, WORLD,
                  &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Isendrecv_replace(in, 5, MPI_INT, !rank, 5, !rank, 5, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void large_counts(void)
{
    MPI_Request request;
    if (rank == 0) {
        MPI_Send_c(out, 1, MPI_INT, 1, 0, WORLD);
        MPI_Isend_c(out, 2, MPI_INT, 1, 0, WORLD, &request);
    } else {
        MPI_Recv_c(in, 9, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
        MPI_Irecv_c(in, 9, MPI_INT, 0, 0, WORLD, &request);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Sendrecv_c(out, 4, MPI_INT, !rank, 0, in, 9, MPI_INT, !rank, 0, WORLD, MPI_STATUS_IGNORE);
}
#endif

int main(void)
{
    static char buffer[10000];
    for (int i = 0; i < 100000; i++)
        out[i] = i;
    MPI_Init(NULL, NULL);
    rank = rank_in(WORLD);
    MPI_Buffer_attach(buffer, sizeof buffer);
    blocking_modes();
    nonblocking_modes();
    persistent();
    exchanges();
    to_self();
    probes();
    cancels();
    wildcards();
    freed_requests();
    no_process();
    derived_types();
    short_receives();
    thousands();
    any_and_some();
#if MPI_VERSION >= 4
    started_exchanges();
    large_counts();
#endif
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    refused_calls();
    truncation();
    partly_failed();
    MPI_Finalize();
}
