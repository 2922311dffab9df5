/* Two ranks. In each round, every thread posts transfers, and then ends those of the next. */
#include <pthread.h>

#include "common.h"

enum {
    THREADS = 3,
    ROUNDS = 4,
    MESSAGES = 25
};

static pthread_barrier_t barrier;
static MPI_Request requests[THREADS][MESSAGES][2];
static int received[THREADS][MESSAGES][THREADS];

static void *exchange(void *argument)
{
    int own = (int)(long)argument;
    int next = (own + 1) % THREADS;
    int peer = !rank_in(WORLD);
    const int sent[THREADS] = {own};
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < MESSAGES; i++) {
            MPI_Irecv(received[own][i], THREADS, MPI_INT, peer, own, WORLD, &requests[own][i][0]);
            MPI_Isend(sent, own + 1, MPI_INT, peer, own, WORLD, &requests[own][i][1]);
        }
        pthread_barrier_wait(&barrier);
        for (int i = 0; i < MESSAGES; i++) {
            MPI_Waitall(2, requests[next][i], MPI_STATUSES_IGNORE);
            CHECK(received[next][i][0] == next);
        }
        pthread_barrier_wait(&barrier);
    }
    return NULL;
}

int main(void)
{
    int level = 0;
    pthread_t threads[THREADS];
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
    CHECK(level == MPI_THREAD_MULTIPLE);
    pthread_barrier_init(&barrier, NULL, THREADS);
    for (long i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, exchange, (void *)i);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    MPI_Finalize();
}
