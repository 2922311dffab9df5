/* Programs with probes play one scenario, which their argument names. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define NAMED __attribute__((noinline))
#define INLINED static inline __attribute__((always_inline))

static volatile long sink;

INLINED double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

INLINED void spin(double seconds)
{
    for (double end = now() + seconds; now() < end;)
        for (int i = 0; i < 50; i++)
            sink = sink + 1;
}

#define PLAY(scenario)                   \
    if (strcmp(argv[1], #scenario) == 0) \
    scenario()
