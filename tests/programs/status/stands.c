/* Threads or ranks that stay as they are until the file "go" appears. The argument says how. */
#include <mpi.h>
#include <omp.h>
#include <pthread.h>

#include "../faults/common.h"

#define WORLD MPI_COMM_WORLD

static int rank, value;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

NAMED static void crunch(void)
{
    while (access("go", F_OK) != 0)
        WORK(0.01); /* @crunch */
}

NAMED static void doze(void)
{
    while (access("go", F_OK) != 0)
        usleep(700000);
}

/* Rank 0 computes, 1 waits for it, 2 polls, and 3 sleeps. */
static void mixed(void)
{
    for (int i = 0; i < 100000; i++)
        MPI_Barrier(MPI_COMM_SELF);
    if (rank == 0) {
        crunch();
        MPI_Send(&value, 1, MPI_INT, 1, 5, WORLD);
        MPI_Send(&value, 1, MPI_INT, 2, 5, WORLD);
    }
    for (int found = 0; rank == 2 && !found;)
        MPI_Iprobe(0, 5, WORLD, &found, MPI_STATUS_IGNORE); /* @poll */
    if (rank == 1 || rank == 2)
        MPI_Recv(&value, 1, MPI_INT, 0, 5, WORLD, MPI_STATUS_IGNORE); /* @receive */
    if (rank == 3)
        doze();
}

static void odd_one(void)
{
    if (rank == 37)
        doze();
    MPI_Barrier(WORLD); /* @barrier */
}

static void deadlock(void)
{
    MPI_Recv(&value, 1, MPI_INT, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE); /* @deadlock */
}

static void *queue(void *unused)
{
    pthread_mutex_lock(&mutex); /* @lock */
    pthread_mutex_unlock(&mutex);
    return unused;
}

static void threads(void)
{
    pthread_t thread;
    pthread_mutex_lock(&mutex);
    CHECK(pthread_create(&thread, NULL, queue, NULL) == 0);
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1)
        crunch();
    pthread_mutex_unlock(&mutex);
    pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {{"mixed", mixed},
                                                {"odd_one", odd_one},
                                                {"deadlock", deadlock},
                                                {"threads", threads},
                                                {NULL, NULL}};
    int provided = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(WORLD, &rank);
    announce(rank);
    play(scenarios, argc, argv);
    MPI_Finalize();
    return 0;
}
