/* Compiled once for each family of MPI. An error of MPI ends the job, as is its default. */
#include "flow/transport.h"

#include <mpi.h>
#include <stddef.h>

#include "base/compiler.h"

union request {
    pl_request word;
    MPI_Request handle;
};
_Static_assert(sizeof(union request) == sizeof(pl_request), "a request is kept in a word");

static const char *start(int *rank, int *ranks, int *neighbours)
{
    int is_started;
    int level;
    MPI_Comm host;
    MPI_Initialized(&is_started);
    if (is_started)
        return "the program has started MPI itself; leave that to parlens_start";
    MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, rank);
    MPI_Comm_size(MPI_COMM_WORLD, ranks);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_size(host, neighbours);
    MPI_Comm_free(&host);
    return level < MPI_THREAD_SERIALIZED ? "this MPI was built without support for threads" : NULL;
}

static void gather(int own, int *all)
{
    MPI_Allgather(&own, 1, MPI_INT, all, 1, MPI_INT, MPI_COMM_WORLD);
}

static uint64_t sum_for_me(const uint64_t *counts)
{
    uint64_t sum;
    MPI_Reduce_scatter_block(counts, &sum, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
    return sum;
}

static pl_request send(int rank, int tag, const void *bytes, int size)
{
    union request request = {0};
    MPI_Isend(bytes, size, MPI_BYTE, rank, tag, MPI_COMM_WORLD, &request.handle);
    return request.word;
}

static pl_request receive(int rank, int tag, void *bytes, int size)
{
    union request request = {0};
    MPI_Irecv(bytes, size, MPI_BYTE, rank < 0 ? MPI_ANY_SOURCE : rank, tag, MPI_COMM_WORLD,
              &request.handle);
    return request.word;
}

static bool test(pl_request *word, int *sender, int *size)
{
    union request request = {*word};
    MPI_Status status;
    int is_over;
    MPI_Test(&request.handle, &is_over, &status);
    *word = request.word;
    if (is_over && sender) {
        *sender = status.MPI_SOURCE;
        MPI_Get_count(&status, MPI_BYTE, size);
    }
    return is_over;
}

static void cancel(pl_request *word)
{
    union request request = {*word};
    MPI_Cancel(&request.handle);
    MPI_Wait(&request.handle, MPI_STATUS_IGNORE);
    *word = request.word;
}

static void stop(void)
{
    MPI_Finalize();
}

PL_EXPORT const struct pl_transport parlens_flow_transport = {start,   gather, sum_for_me, send,
                                                              receive, test,   cancel,     stop};
