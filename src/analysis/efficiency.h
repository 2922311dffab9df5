/* The efficiencies of the POP project, and an account of all time. Times are nanoseconds.
 *
 * A seat's useful time is what its workers spent outside calls, from the end of the runtime's
 * start-up to the start of its shutdown. */
#pragma once

#include "analysis/makeup.h"
#include "graph/replay.h"

#define PL_ACCOUNTS(X)                \
    X(COMPUTING, "computing")         \
    X(IMBALANCE, "imbalance")         \
    X(SERIALISATION, "serialisation") \
    X(TRANSFER, "transfer")           \
    X(STARTUP, "startup")             \
    X(SHUTDOWN, "shutdown")           \
    X(UNTRACED, "not_traced")         \
    X(MEASURING, "measuring")

#define PL_ACCOUNT_ID(id, name) PL_ACCOUNT_##id,
enum pl_account {
    PL_ACCOUNTS(PL_ACCOUNT_ID) PL_ACCOUNT_COUNT
};

struct pl_efficiency {
    double load_balance;  /* the mean useful time over the most */
    double serialisation; /* the most useful time over the time on an ideal network */
    double transfer;      /* that over the real time */
    /* With teams, the product above is also that of these two. A process is useful whenever its
     * first thread is in no call to other ranks. */
    double process, thread;
    double process_balance; /* the mean of that time over the most; a factor of `process` */
    double accounts[PL_ACCOUNT_COUNT]; /* they add up to ranks x wall time */
};

/* The earliest opening and the latest closing of a rank. */
struct pl_window pl_parallel_part(const struct pl_graph *graph);

/* `ideal` is the outcome on an ideal network. */
struct pl_efficiency pl_find_efficiency(const struct pl_makeup *makeup,
                                        const struct pl_outcome_times *ideal);
