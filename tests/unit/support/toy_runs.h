/* Seeded programs for toy_mpi.h, and their executions as scripts. */
#pragma once

#include "support/toy_mpi.h"

/* All in percent. */
struct toy_style {
    unsigned any_peer, any_tag; /* of the receives and probes */
    unsigned irecv;             /* of the receives */
    unsigned waitany;           /* of the waits */
    unsigned eager;             /* of the calls */
    unsigned disorder;          /* of the calls, which change places with the one before */
    unsigned slips;             /* of the messages, which lack an end or have two tags */
    unsigned funnel;            /* of the messages, which go to rank 0 */
};

struct toy_program toy_generate(uint64_t *seed, struct toy_style style);

/* Zeroed but for its program, it is at the start. Times are microseconds. */
struct toy_run {
    struct toy_program program;
    struct toy_state state;
    int64_t now;
    int64_t starts[TOY_RANKS][TOY_CALLS], ends[TOY_RANKS][TOY_CALLS];
};

/* Makes random moves, up to `most` or until none is left. `idle` has a bit for each rank that
 * begins no call. */
void toy_advance(struct toy_run *run, uint64_t *seed, unsigned most, unsigned idle);

/* The line of main on which a call stands. */
static inline int toy_line(int rank, int call)
{
    return 100 * (rank + 1) + call;
}

/* The run so far, for the caller to free. */
char *toy_script(const struct toy_run *run);
