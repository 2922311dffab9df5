/* The main() of the planted faults in POSIX threads. See work.h.
 *
 * Two threads take each step, and main's is number 0. A program that starts threads of its own
 * defines WORKERS as 1 first. */
#pragma once

#include "../work.h"

#include <pthread.h>
#include <stdatomic.h>

#ifndef WORKERS
#define WORKERS 2
#endif

static pthread_barrier_t barrier;

static inline void meet(void)
{
    pthread_barrier_wait(&barrier);
}

static inline pthread_t start_thread(void *(*function)(void *), void *argument)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, function, argument) != 0)
        abort();
    return thread;
}

static void step(int thread);

static void take_steps(int thread)
{
    for (int number = 0; number < steps; number++)
        step(thread);
}

/* A new thread may share its creator's core for some milliseconds, which would change who gets a
 * lock first. The two pass a count back and forth, which is quick only once both are running. */
static void start_together(int thread)
{
    static atomic_int count;
    for (int turn = thread; turn < 100; turn += 2) {
        while (count != turn)
            continue;
        count++;
    }
}

static void *second_worker(void *unused)
{
    start_together(1);
    take_steps(1);
    return unused;
}

int main(int argc, char **argv)
{
    read_options(argc, argv);
    pthread_t second;
    if (WORKERS == 2) {
        pthread_barrier_init(&barrier, NULL, 2);
        second = start_thread(second_worker, NULL);
        start_together(0);
    }
    double start = milliseconds_on(CLOCK_MONOTONIC);
    take_steps(0);
    print_seconds_since(start);
    if (WORKERS == 2)
        pthread_join(second, NULL);
    return 0;
}
