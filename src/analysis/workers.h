/* Which threads share the program's work, and how many do so at once.
 *
 * A worker is a rank's first thread, a member of a team, a thread that calls other ranks, or one
 * that others wait for and that does a fair amount. The rest are helpers. Workers that follow each
 * other in time share a seat, and so does a first thread that only waits for its own. Balance and
 * efficiency are judged among seats. */
#pragma once

#include "graph/graph.h"

struct pl_workers {
    pl_indices seat_of;    /* by lane; PL_NONE for a helper */
    uint32_t seats, ranks; /* the latter that were measured */
};

/* The graph must be retimed. */
void pl_workers_init(struct pl_workers *workers, const struct pl_graph *graph);

static inline bool pl_is_worker(const struct pl_workers *workers, uint32_t lane)
{
    return workers->seat_of.at[lane] != PL_NONE;
}

static inline bool pl_has_teams(const struct pl_workers *workers)
{
    return workers->seats > workers->ranks;
}
