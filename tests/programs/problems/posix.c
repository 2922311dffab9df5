/* Hangs among POSIX threads. */
#include "programs.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

static pthread_mutex_t mutexes[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
static pthread_rwlock_t rwlocks[2] = {PTHREAD_RWLOCK_INITIALIZER, PTHREAD_RWLOCK_INITIALIZER};
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t barrier;
static int is_ready;

static _Thread_local int self;
static void (*task)(void);
static pthread_t second;

static void *run_task(void *unused)
{
    self = 1;
    task();
    return unused;
}

/* Makes the calling program run in a second thread too. */
#define IN_TWO_THREADS(program)                        \
    if (!self) {                                       \
        task = program;                                \
        pthread_barrier_init(&barrier, NULL, 2);       \
        pthread_create(&second, NULL, run_task, NULL); \
    }

#define MEET() pthread_barrier_wait(&barrier)
#define JOIN() (self || pthread_join(second, NULL))

static const struct timespec *in_two_seconds(void)
{
    static _Thread_local struct timespec time;
    clock_gettime(CLOCK_REALTIME, &time);
    time.tv_sec += 2;
    return &time;
}

PROGRAM(mutexes_in_two_orders)
{
    IN_TWO_THREADS(mutexes_in_two_orders)
    pthread_mutex_lock(&mutexes[self]);
    MEET();
    pthread_mutex_lock(&mutexes[!self]); /* @deadlock */
}

PROGRAM(mutex_taken_twice)
{
    IN_TWO_THREADS(mutex_taken_twice)
    if (self)
        return;
    pthread_mutex_lock(mutexes);
    pthread_mutex_lock(mutexes); /* @deadlock */
}

PROGRAM(readers_turn_writers)
{
    IN_TWO_THREADS(readers_turn_writers)
    pthread_rwlock_rdlock(&rwlocks[self]);
    MEET();
    pthread_rwlock_wrlock(&rwlocks[!self]); /* @deadlock */
}

PROGRAM(signal_comes_before_the_wait)
{
    IN_TWO_THREADS(signal_comes_before_the_wait)
    pthread_cond_signal(&condition);
    MEET();
    if (self) {
        pthread_mutex_lock(mutexes);
        pthread_cond_wait(&condition, mutexes); /* @deadlock */
    }
    JOIN(); /* @deadlock */
}

PROGRAM(joins_while_it_holds_the_mutex)
{
    if (!self)
        pthread_mutex_lock(mutexes);
    IN_TWO_THREADS(joins_while_it_holds_the_mutex)
    if (self)
        pthread_mutex_lock(mutexes); /* @deadlock */
    JOIN();                          /* @deadlock */
}

PROGRAM(holder_has_ended)
{
    IN_TWO_THREADS(holder_has_ended)
    JOIN();
    pthread_mutex_lock(mutexes); /* @deadlock */
}

PROGRAM(one_barrier_too_many)
{
    IN_TWO_THREADS(one_barrier_too_many)
    MEET();
    if (self)
        MEET(); /* @deadlock */
    JOIN();     /* @deadlock */
}

PROGRAM(slow_holder)
{
    IN_TWO_THREADS(slow_holder)
    pthread_mutex_lock(mutexes);
    if (!is_ready++)
        DAWDLE();
    pthread_mutex_unlock(mutexes);
    JOIN();
}

PROGRAM(timed_lock_breaks_the_cycle)
{
    IN_TWO_THREADS(timed_lock_breaks_the_cycle)
    pthread_mutex_lock(&mutexes[self]);
    MEET();
    if (self)
        pthread_mutex_timedlock(&mutexes[0], in_two_seconds());
    else
        pthread_mutex_lock(&mutexes[1]);
    pthread_mutex_unlock(&mutexes[self]);
    JOIN();
}

PROGRAM(timed_wait_for_no_signal)
{
    IN_TWO_THREADS(timed_wait_for_no_signal)
    if (self) {
        pthread_mutex_lock(mutexes);
        pthread_cond_timedwait(&condition, mutexes, in_two_seconds());
        pthread_mutex_unlock(mutexes);
    }
    JOIN();
}

PROGRAM(trylock_gives_up)
{
    IN_TWO_THREADS(trylock_gives_up)
    pthread_mutex_lock(&mutexes[self]);
    MEET();
    for (int i = 0; self && i < 200 && pthread_mutex_trylock(&mutexes[0]); i++)
        usleep(10000);
    if (!self)
        pthread_mutex_lock(&mutexes[1]);
    pthread_mutex_unlock(&mutexes[self]);
    JOIN();
}

static void wake(union sigval unused)
{
    (void)unused;
    pthread_mutex_lock(mutexes);
    is_ready = 1;
    pthread_cond_broadcast(&condition);
    pthread_mutex_unlock(mutexes);
}

PROGRAM(woken_by_a_timer)
{
    IN_TWO_THREADS(woken_by_a_timer)
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_notify_function = wake};
    if (self) {
        CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
        timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_sec = 2}, NULL);
    }
    pthread_mutex_lock(mutexes);
    while (!is_ready)
        pthread_cond_wait(&condition, mutexes);
    pthread_mutex_unlock(mutexes);
    JOIN();
}

static sem_t semaphore;

static void post(int signal)
{
    (void)signal;
    sem_post(&semaphore);
}

PROGRAM(woken_by_a_signal_handler)
{
    IN_TWO_THREADS(woken_by_a_signal_handler)
    if (self) {
        sem_init(&semaphore, 0, 0);
        signal(SIGALRM, post);
        alarm(2);
        while (sem_wait(&semaphore))
            continue;
    }
    JOIN();
}

PROGRAM(mutex_is_held_by_another_process)
{
    IN_TWO_THREADS(mutex_is_held_by_another_process)
    if (self)
        return;
    JOIN();
    pthread_mutex_t *shared =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutex_init(shared, &attributes);
    pthread_mutex_lock(shared);
    if (fork() == 0) {
        pthread_mutex_lock(shared);
        _exit(0);
    }
    DAWDLE();
    pthread_mutex_unlock(shared);
    wait(NULL);
}

int main(int argc, char **argv)
{
    return play(programs, argc, argv);
}
