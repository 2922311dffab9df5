/* Makes up a program from a seed, runs it, and gives the trace to the fixture.
 *
 * The program repeats a list of steps: messages, exchanges and collectives, with work in one of the
 * functions f0, f1 and f2 before each call. A call ends 1 us after all that it needs has started.
 */
#pragma once

#include "support/fixture.h"

struct program {
    uint64_t seed;
    uint32_t ranks, steps, rounds;
    bool has_threads;   /* a second one in each rank, with messages of its own */
    bool has_costs;     /* of measuring, which differ between ranks */
    const char *halved; /* a function, or NULL */
    bool ideal_network;
    int64_t killed_at; /* or 0 */
    uint64_t trace_limit;
    script_clock *clock;
};

/* A few ranks and steps, and nothing changed. */
struct program random_program(uint64_t seed);

/* Both return the time that the program takes if it is not killed, in microseconds. */
double simulate(struct program program);
double given_program(struct program program);
