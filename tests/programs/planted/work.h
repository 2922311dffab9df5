/* What the programs with a planted fault share. Each is started as
 *
 *     PROGRAM faulty|fixed STEPS
 *
 * and prints the seconds that its steps took. The line to change is marked with the finding that it
 * should get, and the function that holds it. Where the planted waiting follows from the constants,
 * a mark in the top comment gives its pattern and its milliseconds: the total over all threads, in
 * one step of the faulty twin. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* gcc would merge functions that do the same. */
#if __has_attribute(no_icf)
#define NAMED __attribute__((noinline, no_icf))
#else
#define NAMED __attribute__((noinline))
#endif

static int fixed, steps;
static _Thread_local volatile double sink;

static inline double milliseconds_on(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

/* By the clock, so that it takes the same time on any machine. */
static inline void work_on(clockid_t clock, double milliseconds)
{
    for (double end = milliseconds_on(clock) + milliseconds; milliseconds_on(clock) < end;)
        for (int i = 0; i < 500; i++)
            sink = sink * 0.5 + 1;
}

static inline void work(double milliseconds)
{
    work_on(CLOCK_MONOTONIC, milliseconds);
}

static inline void read_options(int argc, char **argv)
{
    fixed = argc > 1 && strcmp(argv[1], "fixed") == 0;
    steps = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 20;
}

/* `start` is in milliseconds on CLOCK_MONOTONIC. */
static inline void print_seconds_since(double start)
{
    printf("seconds %.6f\n", (milliseconds_on(CLOCK_MONOTONIC) - start) / 1e3);
}
