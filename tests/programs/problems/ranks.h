/* The frame of the MPI programs. Calls are shortened by macros, which keep their lines. */
#pragma once

#include "programs.h"

#include <mpi.h>

#ifndef THREAD_LEVEL
#define THREAD_LEVEL MPI_THREAD_SINGLE
#endif

#define WORLD MPI_COMM_WORLD
#define ANY MPI_ANY_SOURCE
#define IGNORE MPI_STATUS_IGNORE

#define SEND(peer, tag) MPI_Send(out, 1, MPI_INT, peer, tag, WORLD)
#define SSEND(peer, tag) MPI_Ssend(out, 1, MPI_INT, peer, tag, WORLD)
#define RECV(peer, tag) MPI_Recv(in, 1, MPI_INT, peer, tag, WORLD, IGNORE)
#define ISEND(peer, tag, i) MPI_Isend(out, 1, MPI_INT, peer, tag, WORLD, &requests[i])
#define IRECV(peer, tag, i) MPI_Irecv(&in[1 + (i)], 1, MPI_INT, peer, tag, WORLD, &requests[i])
#define WAIT(i) MPI_Wait(&requests[i], IGNORE)
#define WAITALL(count) MPI_Waitall(count, requests, statuses)

enum {
    /* So many integers are more than a library buffers. */
    LARGE = 1 << 18
};

static int rank, size, next, previous, flag;
static int in[LARGE], out[LARGE];
static MPI_Request requests[4];
static MPI_Status statuses[4];

static inline MPI_Comm duplicate(void)
{
    MPI_Comm comm;
    MPI_Comm_dup(WORLD, &comm);
    return comm;
}

/* Between the even and the odd ranks. */
static inline MPI_Comm bridge(void)
{
    MPI_Comm half;
    MPI_Comm both;
    MPI_Comm_split(WORLD, rank % 2, 0, &half);
    MPI_Intercomm_create(half, 0, WORLD, 1 - rank % 2, 99, &both);
    return both;
}

int main(int argc, char **argv)
{
    int level;
    MPI_Init_thread(&argc, &argv, THREAD_LEVEL, &level);
    CHECK(level >= THREAD_LEVEL);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    next = (rank + 1) % size;
    previous = (rank + size - 1) % size;
    play(programs, argc, argv);
    MPI_Finalized(&flag);
    return flag ? 0 : MPI_Finalize();
}
