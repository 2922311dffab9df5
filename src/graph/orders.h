/* Pairs of moments, on two threads, whose order the run proves. Clocks are corrected from them. */
#pragma once

#include "trace/run.h"

struct pl_ordered_pair {
    uint32_t threads[2]; /* of the earlier moment, and of the later */
    int64_t times[2];
};

enum pl_order_watch {
    PL_WATCH_NOTHING,
    PL_WATCH_TIGHTEST, /* from each clock to each other, in each cell of time */
    PL_WATCH_REVERSED, /* all whose times contradict their order */
};

/* The fields before `pairs` say what to keep; the rest start as zeroes. */
struct pl_orders {
    enum pl_order_watch watch;
    size_t cells;
    PL_ARRAY(struct pl_ordered_pair) pairs;
    struct pl_map index;
};

void pl_orders_deinit(struct pl_orders *orders);
void pl_orders_note(struct pl_orders *orders, const struct pl_run *run,
                    struct pl_ordered_pair pair);

/* Moves every member's pairs to the leader's `out`, in an order that the team does not affect. */
void pl_orders_gather(const struct pl_orders *own, const struct pl_run *run, struct pl_team *team,
                      struct pl_orders *out);
