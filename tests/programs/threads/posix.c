/* POSIX threads in their less usual uses. Each scenario checks its own results. */
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/time.h>

#include "../faults/common.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static atomic_int count;

static pthread_t spawn(void *(*function)(void *), void *argument)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, function, argument) == 0);
    return thread;
}

static void *join(pthread_t thread)
{
    void *result;
    CHECK(pthread_join(thread, &result) == 0);
    return result;
}

static void *nothing(void *argument)
{
    return argument;
}

static struct timespec soon(void)
{
    double then = seconds_on(CLOCK_REALTIME) + 0.005;
    return (struct timespec){(time_t)then, (long)((then - (double)(time_t)then) * 1e9)};
}

static void await_count(int wanted)
{
    while (count < wanted)
        usleep(1000);
}

static void init_mutex(int type, int robustness)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, type);
    pthread_mutexattr_setrobust(&attributes, robustness);
    CHECK(pthread_mutex_init(&mutex, &attributes) == 0);
}

static void *die_holding(void *unused)
{
    CHECK(pthread_mutex_lock(&mutex) == 0);
    return unused;
}

static void *find_unrecoverable(void *unused)
{
    struct timespec deadline = soon();
    CHECK(pthread_mutex_timedlock(&mutex, &deadline) == ENOTRECOVERABLE);
    return unused;
}

static void sorts_of_mutex(void)
{
    init_mutex(PTHREAD_MUTEX_NORMAL, PTHREAD_MUTEX_ROBUST);
    join(spawn(die_holding, NULL));
    CHECK(pthread_mutex_lock(&mutex) == EOWNERDEAD);
    CHECK(pthread_mutex_unlock(&mutex) == 0);
    CHECK(pthread_mutex_lock(&mutex) == ENOTRECOVERABLE);
    join(spawn(find_unrecoverable, NULL));

    init_mutex(PTHREAD_MUTEX_ERRORCHECK, PTHREAD_MUTEX_STALLED);
    errno = EDOM;
    CHECK(pthread_mutex_unlock(&mutex) == EPERM);
    CHECK(pthread_cond_wait(&condition, &mutex) == EPERM);
    CHECK(pthread_mutex_lock(&mutex) == 0);
    CHECK(pthread_mutex_lock(&mutex) == EDEADLK);
    CHECK(pthread_mutex_trylock(&mutex) == EBUSY);
    CHECK(pthread_mutex_unlock(&mutex) == 0);
    CHECK(errno == EDOM);

    init_mutex(PTHREAD_MUTEX_RECURSIVE, PTHREAD_MUTEX_STALLED);
    for (int i = 0; i < 20; i++)
        CHECK(pthread_mutex_lock(&mutex) == 0);
    for (int i = 0; i < 20; i++)
        CHECK(pthread_mutex_unlock(&mutex) == 0);
}

static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;

static void *time_out(void *unused)
{
    struct timespec deadline = soon();
    CHECK(pthread_mutex_timedlock(&mutex, &deadline) == ETIMEDOUT);
    CHECK(pthread_rwlock_timedrdlock(&rwlock, &deadline) == ETIMEDOUT);
    deadline.tv_nsec = -1;
    CHECK(pthread_mutex_timedlock(&mutex, &deadline) == EINVAL);
    return unused;
}

static void timeouts(void)
{
    pthread_mutex_lock(&mutex);
    pthread_rwlock_wrlock(&rwlock);
    join(spawn(time_out, NULL));
    struct timespec deadline = soon();
    CHECK(pthread_cond_timedwait(&condition, &mutex, &deadline) == ETIMEDOUT);
    CHECK(pthread_rwlock_wrlock(&rwlock) == EDEADLK);
}

static void unlock(void *lock)
{
    CHECK(pthread_mutex_unlock(lock) == 0);
}

static void *wait_for_good(void *unused)
{
    pthread_mutex_lock(&mutex);
    pthread_cleanup_push(unlock, &mutex);
    for (count++; count;)
        pthread_cond_wait(&condition, &mutex);
    pthread_cleanup_pop(1);
    return unused;
}

static void *join_other(void *other)
{
    return join(*(pthread_t *)other);
}

static void cancellation(void)
{
    pthread_t waiter = spawn(wait_for_good, NULL);
    pthread_t joiner = spawn(join_other, &waiter);
    await_count(1);
    pthread_cancel(joiner);
    CHECK(join(joiner) == PTHREAD_CANCELED);
    pthread_cancel(waiter);
    CHECK(join(waiter) == PTHREAD_CANCELED);
    CHECK(pthread_mutex_trylock(&mutex) == 0);
}

NAMED static void use_lock(pthread_mutex_t *lock, int times)
{
    for (int i = 0; i < times; i++) {
        pthread_mutex_lock(lock);
        pthread_mutex_unlock(lock);
    }
}

static void *sleep_for_good(void *unused)
{
    use_lock(&mutex, 1000);
    for (count++; count;)
        sleep(100);
    return unused;
}

static void *block_for_good(void *semaphore)
{
    use_lock(&mutex, 1000);
    for (count++; count;)
        sem_wait(semaphore);
    return NULL;
}

static void parked(void)
{
    static sem_t semaphore;
    sem_init(&semaphore, 0, 0);
    pthread_detach(spawn(wait_for_good, NULL));
    pthread_detach(spawn(sleep_for_good, NULL));
    pthread_detach(spawn(block_for_good, &semaphore));
    await_count(3);
    usleep(50000);
}

static void *outlive(void *first)
{
    join(*(pthread_t *)first);
    use_lock(&mutex, 1000);
    puts("ok");
    return NULL;
}

static void main_leaves(void)
{
    static pthread_t first;
    first = pthread_self();
    spawn(outlive, &first);
    pthread_exit(NULL);
}

static void many_threads(void)
{
    for (int round = 0; round < 200; round++) {
        pthread_t threads[10];
        for (int i = 0; i < 10; i++)
            threads[i] = spawn(nothing, &threads[i]);
        for (int i = 0; i < 10; i++)
            CHECK(join(threads[i]) == &threads[i]);
    }
}

static void *work_and_lock(void *unused)
{
    WORK(0.01);
    use_lock(&mutex, 100);
    return unused;
}

static void small_stack(void)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    CHECK(pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN) == 0);
    pthread_t thread;
    CHECK(pthread_create(&thread, &attributes, work_and_lock, NULL) == 0);
    join(thread);
}

static void uncontended(void)
{
    use_lock(&mutex, 1000);
    join(spawn(nothing, NULL));
    use_lock(&mutex, 10000000);
}

static void lock_in_handler(int number)
{
    (void)number;
    static pthread_mutex_t own = PTHREAD_MUTEX_INITIALIZER;
    use_lock(&own, 1);
    count++;
}

static void handlers(void)
{
    join(spawn(nothing, NULL));
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = lock_in_handler}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    while (count < 500)
        use_lock(&mutex, 100);
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
}

NAMED static void hold(void)
{
    usleep(100000);
    count++;
}

static void *wait_for_lock(void *unused)
{
    count++;
    double start = seconds_on(CLOCK_MONOTONIC);
    pthread_mutex_lock(&mutex); /* @first_wait */
    printf("%f\n", seconds_on(CLOCK_MONOTONIC) - start);
    pthread_mutex_unlock(&mutex);
    return unused;
}

/* The lock is taken while the process has one thread. */
static void first_wait(void)
{
    pthread_mutex_lock(&mutex);
    pthread_t waiter = spawn(wait_for_lock, NULL);
    await_count(1);
    hold();
    pthread_mutex_unlock(&mutex);
    join(waiter);
}

static void *monitor(void *unused)
{
    while (count < 3)
        usleep(4000);
    return unused;
}

static void monitored(void)
{
    pthread_t thread = spawn(monitor, NULL);
    for (int i = 0; i < 3; i++)
        hold();
    join(thread);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {{"sorts_of_mutex", sorts_of_mutex},
                                                {"timeouts", timeouts},
                                                {"cancellation", cancellation},
                                                {"parked", parked},
                                                {"main_leaves", main_leaves},
                                                {"many_threads", many_threads},
                                                {"small_stack", small_stack},
                                                {"uncontended", uncontended},
                                                {"handlers", handlers},
                                                {"first_wait", first_wait},
                                                {"monitored", monitored},
                                                {0}};
    return play(scenarios, argc, argv);
}
