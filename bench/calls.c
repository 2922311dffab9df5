/* Loops of MPI calls that do next to nothing, so that a tool's cost stands out.
 *
 *     calls LOOP COUNT
 *
 * makes about COUNT calls on each rank, and prints the nanoseconds that each took. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define NOT_INLINED __attribute__((noinline))

static int rank, sent, received;
static volatile unsigned long long sink;

/* Not MPI: two reads of the cycle counter, the least that timing a call can cost. */
static long two_clock_reads(long count)
{
    for (long i = 0; i < count; i++) {
        unsigned long long start = __builtin_ia32_rdtsc();
        sink = __builtin_ia32_rdtsc() - start;
    }
    return count;
}

static long empty_send(long count)
{
    for (long i = 0; i < count; i++)
        MPI_Send(&sent, 0, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
    return count;
}

/* One site too, but with a real message in each direction. */
static long exchange(long count)
{
    for (long i = 0; i < count; i++)
        MPI_Sendrecv(&sent, 1, MPI_INT, rank, 0, &received, 1, MPI_INT, rank, 0, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
    return count;
}

static NOT_INLINED void transfer(int tag)
{
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Irecv(&received, 1, MPI_INT, rank, tag, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(&sent, 1, MPI_INT, rank, tag, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitall(2, requests, statuses);
}

/* The store after each call keeps it from becoming a jump. */
#define FRAME(name, callee)               \
    static NOT_INLINED void name(int tag) \
    {                                     \
        callee(tag);                      \
        sink = 0;                         \
    }

FRAME(level9, transfer)
FRAME(level8, level9)
FRAME(level7, level8)
FRAME(level6, level7)
FRAME(level5, level6)
FRAME(level4, level5)
FRAME(level3, level4)

/* The hard case: the two paths reach the same calls at the same stack pointer, and differ only in
 * their outermost frame. With main and this function, the calls are ten frames deep. */
static NOT_INLINED long deep_nonblocking(long count)
{
    for (long i = 0; i < count / 6; i++) {
        level3(1);
        level3(2);
    }
    return count / 6 * 6;
}

static long failed_polls(long count)
{
    MPI_Request request;
    int done = 0;
    MPI_Irecv(&received, 1, MPI_INT, rank, 0, MPI_COMM_WORLD, &request);
    for (long i = 0; i < count; i++)
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    MPI_Send(&sent, 1, MPI_INT, rank, 0, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    return count;
}

static long ping_pong(long count)
{
    for (long i = 0; i < count; i++) {
        if (i % 2 == rank)
            MPI_Send(&sent, 1, MPI_INT, !rank, 0, MPI_COMM_WORLD);
        else
            MPI_Recv(&received, 1, MPI_INT, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    return count;
}

static const struct {
    const char *name;
    long (*run)(long count);
} LOOPS[] = {{"clock", two_clock_reads}, {"send", empty_send},    {"exchange", exchange},
             {"deep", deep_nonblocking}, {"polls", failed_polls}, {"ping-pong", ping_pong}};

static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int status = 2;
    for (size_t i = 0; argc == 3 && i < sizeof LOOPS / sizeof *LOOPS; i++) {
        if (strcmp(argv[1], LOOPS[i].name) != 0)
            continue;
        double start = now_ns();
        long calls = LOOPS[i].run(strtol(argv[2], NULL, 10));
        if (rank == 0)
            printf("ns_per_call %.3f\n", (now_ns() - start) / (double)calls);
        status = 0;
    }
    MPI_Finalize();
    return status;
}
