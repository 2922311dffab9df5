#include "courier/courier.h"

#include <mpi.h>
#include <sched.h>
#include <stdlib.h>
#include <time.h>

enum {
    TRIES_BEFORE_YIELDING = 50,
    TRIES_BEFORE_SLEEPING = 2000,
    NAP_NS = 100000
};

static struct {
    MPI_Request *at;
    int count, capacity;
} sends;

/* MPI's own waits spin, and would take the core from a member that has work. */
static void back_off(unsigned tries)
{
    if (tries > TRIES_BEFORE_SLEEPING)
        nanosleep(&(struct timespec){.tv_nsec = NAP_NS}, NULL);
    else if (tries > TRIES_BEFORE_YIELDING)
        sched_yield();
}

static void start(uint32_t *size, uint32_t *own)
{
    int numbers[2] = {1, 0};
    MPI_Init(NULL, NULL);
    MPI_Comm_size(MPI_COMM_WORLD, &numbers[0]);
    MPI_Comm_rank(MPI_COMM_WORLD, &numbers[1]);
    *size = (uint32_t)numbers[0];
    *own = (uint32_t)numbers[1];
}

static void send_letter(uint32_t to, const void *bytes, int size)
{
    if (sends.count == sends.capacity) {
        sends.capacity = 2 * sends.capacity + 16;
        MPI_Request *more = reallocarray(sends.at, (size_t)sends.capacity, sizeof(MPI_Request));
        if (!more) {
            MPI_Abort(MPI_COMM_WORLD, 2);
            return;
        }
        sends.at = more;
    }
    MPI_Isend(bytes, size, MPI_BYTE, (int)to, 0, MPI_COMM_WORLD, &sends.at[sends.count++]);
}

static int await_letter(uint32_t from)
{
    MPI_Status status;
    int has_come = 0;
    for (unsigned tries = 0; !has_come; tries++) {
        back_off(tries);
        MPI_Iprobe((int)from, 0, MPI_COMM_WORLD, &has_come, &status);
    }
    int size = 0;
    MPI_Get_count(&status, MPI_BYTE, &size);
    return size;
}

static void finish(MPI_Request *request)
{
    int is_done = 0;
    for (unsigned tries = 0; !is_done; tries++) {
        back_off(tries);
        MPI_Test(request, &is_done, MPI_STATUS_IGNORE);
    }
}

static void take_letter(uint32_t from, void *out, int size)
{
    MPI_Request request;
    MPI_Irecv(out, size, MPI_BYTE, (int)from, 0, MPI_COMM_WORLD, &request);
    finish(&request);
}

static void flush(void)
{
    while (sends.count)
        finish(&sends.at[--sends.count]);
}

static void stop(void)
{
    free(sends.at);
    MPI_Finalize();
}

__attribute__((visibility("default"))) const struct pl_courier parlens_courier = {
    start, send_letter, await_letter, take_letter, flush, stop};
