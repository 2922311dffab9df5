/* Loops of MPI calls that do next to nothing, so that a tool's cost stands out.
 *
 *     calls LOOP COUNT
 *
 * makes about COUNT calls on each rank that a tool can see. A shared machine changes speed from one
 * moment to the next, so short turns of them alternate with the same calls made past the tool, and
 * with bare clock reads. It prints the nanoseconds that one of each took. */
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define NOT_INLINED __attribute__((noinline))

enum {
    TURN = 30000
};

/* The library's own functions, which neither a preloaded wrapper nor a hooked PLT comes before. */
#define FUNCTIONS(X) X(Send) X(Recv) X(Sendrecv) X(Isend) X(Irecv) X(Wait) X(Waitall) X(Test)
#define DECLARE(name) static __typeof__(MPI_##name) *bare_##name;
FUNCTIONS(DECLARE)
#define CALL(name, ...) (bare ? bare_##name(__VA_ARGS__) : MPI_##name(__VA_ARGS__))

static int rank, sent, received, bare;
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
        CALL(Send, &sent, 0, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
    return count;
}

/* One site too, but with a real message in each direction. */
static long exchange(long count)
{
    for (long i = 0; i < count; i++)
        CALL(Sendrecv, &sent, 1, MPI_INT, rank, 0, &received, 1, MPI_INT, rank, 0, MPI_COMM_WORLD,
             MPI_STATUS_IGNORE);
    return count;
}

static NOT_INLINED void transfer(int tag)
{
    MPI_Request requests[2];
    MPI_Status statuses[2];
    CALL(Irecv, &received, 1, MPI_INT, rank, tag, MPI_COMM_WORLD, &requests[0]);
    CALL(Isend, &sent, 1, MPI_INT, rank, tag, MPI_COMM_WORLD, &requests[1]);
    CALL(Waitall, 2, requests, statuses);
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
    CALL(Irecv, &received, 1, MPI_INT, rank, 0, MPI_COMM_WORLD, &request);
    for (long i = 0; i < count; i++)
        CALL(Test, &request, &done, MPI_STATUS_IGNORE);
    CALL(Send, &sent, 1, MPI_INT, rank, 0, MPI_COMM_WORLD);
    CALL(Wait, &request, MPI_STATUS_IGNORE);
    return count;
}

static long ping_pong(long count)
{
    for (long i = 0; i < count; i++) {
        if (i % 2 == rank)
            CALL(Send, &sent, 1, MPI_INT, !rank, 0, MPI_COMM_WORLD);
        else
            CALL(Recv, &received, 1, MPI_INT, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    return count;
}

static const struct {
    const char *name;
    long (*run)(long count);
} LOOPS[] = {{"send", empty_send},
             {"exchange", exchange},
             {"deep", deep_nonblocking},
             {"polls", failed_polls}};

static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static void compare(long (*loop)(long count), long count)
{
    double spent[3] = {0};
    double calls[3] = {0};
    while (calls[0] < (double)count) {
        for (bare = 0; bare < 3; bare++) {
            double start = now_ns();
            calls[bare] += (double)(bare == 2 ? two_clock_reads : loop)(TURN);
            spent[bare] += now_ns() - start;
        }
    }
    if (rank == 0)
        printf("seen %.3f bare %.3f clock %.3f\n", spent[0] / calls[0], spent[1] / calls[1],
               spent[2] / calls[2]);
}

int main(int argc, char **argv)
{
    void *library = dlopen("libmpi.so.40", RTLD_NOW);
#define FIND(name) bare_##name = dlsym(library, "MPI_" #name);
    FUNCTIONS(FIND)
    if (!library || argc != 3)
        return 2;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    long count = strtol(argv[2], NULL, 10);
    for (size_t i = 0; i < sizeof LOOPS / sizeof *LOOPS; i++)
        if (strcmp(argv[1], LOOPS[i].name) == 0)
            compare(LOOPS[i].run, count);
    if (strcmp(argv[1], "ping-pong") == 0)
        ping_pong(count);
    MPI_Finalize();
    return 0;
}
