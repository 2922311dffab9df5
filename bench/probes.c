/* Calls of a function with probes, in short turns with calls of its twin that has none, and with
 * reads of the clock. The twin is this file compiled with -DTWIN.
 *
 * Prints the nanoseconds that each took, as the median of the turns. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    TURNS = 301,
    PASSES = 5000,
    DEPTH = 10
};

#define NAMED __attribute__((noinline))

void plain_turn(void);
void probed_turn(void);

static volatile unsigned long long sink;

#ifdef TWIN
#define TURN plain_turn
#else
#define TURN probed_turn
#endif

static NAMED void callee(void)
{
    sink = 1;
}

void TURN(void)
{
    for (int pass = 0; pass < PASSES; pass++)
        callee();
}

#ifndef TWIN

static void clock_turn(void)
{
    for (int pass = 0; pass < PASSES; pass++) {
        unsigned long long first = __builtin_ia32_rdtsc();
        sink = __builtin_ia32_rdtsc() - first;
    }
}

static int by_size(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static NAMED double time_at_depth(void (*turn)(void), int depth)
{
    if (depth) {
        volatile double inner = time_at_depth(turn, depth - 1);
        return inner;
    }
    struct timespec start;
    struct timespec end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    turn();
    clock_gettime(CLOCK_MONOTONIC, &end);
    return ((double)(end.tv_sec - start.tv_sec) * 1e9 + (double)(end.tv_nsec - start.tv_nsec)) /
           PASSES;
}

int main(void)
{
    static void (*const turns[])(void) = {probed_turn, plain_turn, clock_turn};
    static double times[3][TURNS];
    for (int turn = 0; turn < TURNS; turn++)
        for (int i = 0; i < 3; i++)
            times[i][turn] = time_at_depth(turns[i], DEPTH);
    for (int i = 0; i < 3; i++)
        qsort(times[i], TURNS, sizeof(double), by_size);
    printf("seen %f bare %f clock %f\n", times[0][TURNS / 2], times[1][TURNS / 2],
           times[2][TURNS / 2]);
    return 0;
}

#endif
