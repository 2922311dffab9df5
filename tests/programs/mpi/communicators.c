/* Three ranks. Each function makes a communicator, whose rank 0 sends one int to its last rank. */
#include "common.h"

static int rank;

static void send_and_free(MPI_Comm comm)
{
    int size = 0;
    int value = 0;
    MPI_Comm_size(comm, &size);
    if (rank_in(comm) == 0)
        MPI_Send(&rank, 1, MPI_INT, size - 1, 0, comm);
    if (rank_in(comm) == size - 1)
        MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm, MPI_STATUS_IGNORE);
    MPI_Comm_free(&comm);
}

static MPI_Comm split(int colour, int key)
{
    MPI_Comm comm;
    MPI_Comm_split(WORLD, colour, key, &comm);
    return comm;
}

static void reversed(void)
{
    send_and_free(split(0, -rank));
}

static void without_first(void)
{
    MPI_Comm comm = split(rank ? 0 : MPI_UNDEFINED, 0);
    if (rank)
        send_and_free(comm);
}

static void duplicated(void)
{
    MPI_Comm parent = split(0, (rank + 1) % 3);
    MPI_Comm copies[2];
    MPI_Request request;
    MPI_Comm_dup(parent, &copies[0]);
    MPI_Comm_idup(parent, &copies[1], &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Comm_free(&parent);
    send_and_free(copies[1]);
    send_and_free(copies[0]);
}

static void from_group(void)
{
    MPI_Group all;
    MPI_Group two;
    MPI_Comm comm;
    MPI_Comm_group(WORLD, &all);
    MPI_Group_incl(all, 2, (int[]){1, 0}, &two);
    if (rank < 2) {
        MPI_Comm_create_group(WORLD, two, 0, &comm);
        send_and_free(comm);
    }
    MPI_Comm_create(WORLD, two, &comm);
    if (rank < 2)
        send_and_free(comm);
}

static MPI_Comm join_sides(void)
{
    MPI_Comm side = split(rank > 0, 0);
    MPI_Comm both;
    MPI_Intercomm_create(side, 0, WORLD, !rank, 9, &both);
    MPI_Comm_free(&side);
    return both;
}

/* Rank 0 is one side, and exchanges with the second rank of the other. */
static void two_sided(void)
{
    MPI_Comm both = join_sides();
    MPI_Comm copy;
    int value = rank;
    MPI_Comm_dup(both, &copy);
    if (rank != 1) {
        MPI_Sendrecv_replace(&value, 1, MPI_INT, !rank, 0, MPI_ANY_SOURCE, 0, copy,
                             MPI_STATUS_IGNORE);
        CHECK(value == 2 - rank);
    }
    MPI_Comm_free(&copy);
    MPI_Comm_free(&both);
}

static void merged(void)
{
    MPI_Comm both = join_sides();
    MPI_Comm comm;
    MPI_Intercomm_merge(both, rank == 0, &comm);
    MPI_Comm_free(&both);
    send_and_free(comm);
}

/* The communicator is gone when the receive learns its source. */
static void freed_early(void)
{
    MPI_Comm comm = split(0, -rank);
    MPI_Request request = MPI_REQUEST_NULL;
    int value = 0;
    if (rank == 0)
        MPI_Irecv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm, &request);
    if (rank == 2)
        MPI_Isend(&rank, 1, MPI_INT, 2, 0, comm, &request);
    MPI_Comm_free(&comm);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(rank || value == 2);
}

int main(void)
{
    MPI_Init(NULL, NULL);
    rank = rank_in(WORLD);
    reversed();
    without_first();
    duplicated();
    from_group();
    two_sided();
    merged();
    freed_early();
    MPI_Finalize();
}
