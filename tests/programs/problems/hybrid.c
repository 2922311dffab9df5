/* MPI with threads. */
#define THREAD_LEVEL MPI_THREAD_MULTIPLE
#include "ranks.h"

#include <omp.h>
#include <pthread.h>

PROGRAM(all_threads_receive)
{
#pragma omp parallel num_threads(2)
    RECV(next, omp_get_thread_num()); /* @deadlock */
}

PROGRAM(master_receives_while_its_team_waits)
{
#pragma omp parallel num_threads(2)
    {
#pragma omp master
        RECV(next, 0); /* @deadlock */
#pragma omp barrier
    }
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void *send_under_the_mutex(void *unused)
{
    pthread_mutex_lock(&mutex); /* @deadlock:receiver_holds_the_senders_mutex */
    SEND(next, 0);
    pthread_mutex_unlock(&mutex);
    return unused;
}

PROGRAM(receiver_holds_the_senders_mutex)
{
    pthread_t sender;
    pthread_mutex_lock(&mutex);
    pthread_create(&sender, NULL, send_under_the_mutex, NULL);
    RECV(next, 0); /* @deadlock */
}

PROGRAM(sender_waits_for_a_slow_holder)
{
    pthread_t sender;
    pthread_mutex_lock(&mutex);
    pthread_create(&sender, NULL, send_under_the_mutex, NULL);
    if (rank == 0)
        DAWDLE();
    pthread_mutex_unlock(&mutex);
    RECV(next, 0);
    pthread_join(sender, NULL);
}

PROGRAM(second_thread_sends_late)
{
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 0) {
        RECV(next, 0);
    } else {
        DAWDLE();
        SSEND(next, 0);
    }
}

PROGRAM(threads_reduce_on_their_own_communicators)
{
    MPI_Comm comms[2] = {duplicate(), duplicate()};
#pragma omp parallel num_threads(2)
    {
        int own = omp_get_thread_num() ^ rank;
        MPI_Allreduce(out, &in[own], 1, MPI_INT, own ? MPI_SUM : MPI_MAX, comms[own]);
    }
}
