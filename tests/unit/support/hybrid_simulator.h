/* Makes up a program of threads, teams, tasks and one-sided access from a seed, and runs it.
 *
 * Work is in one of the functions f0, f1 and f2. A call ends `call_time` after all that it needs
 * has started. With none, many moments fall on the same time. */
#pragma once

#include "support/fixture.h"

struct hybrid_program {
    uint64_t seed;
    uint32_t ranks, threads, steps, rounds;
    int64_t call_time;
    bool has_races;     /* for a lock, whose order then follows the times */
    const char *halved; /* a function, or NULL */
    struct run_plan plan;
};

/* A few ranks, threads and steps, and no races. */
struct hybrid_program random_hybrid_program(uint64_t seed);

/* Both return the time that the program takes, in microseconds. */
double simulate_hybrid(struct hybrid_program program);
double given_hybrid_program(struct hybrid_program program);
