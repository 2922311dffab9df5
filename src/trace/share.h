/* A run that is read by several processes, each from its own share of the files.
 *
 * The leader gets every process's folded state, which is small, and no trace but its own share's.
 * Every other member gets the numbering of all ranks and threads, and keeps what it read. */
#pragma once

#include "trace/directory.h"
#include "trace/run.h"

/* What the leader tells the others to do next. */
enum pl_order {
    PL_ORDER_STOP,
    PL_ORDER_READ,
    PL_ORDER_BUILD,
    PL_ORDER_RETIME,
    PL_ORDER_TRACE_BACK,
    PL_ORDER_REPLAY,
};

/* The leader gives an order, and every other member takes it with pl_take_order. `team` may be
 * NULL. The arguments are valid until the team's next exchange. */
void pl_give_order(struct pl_team *team, enum pl_order order, const void *arguments, size_t size);
enum pl_order pl_take_order(struct pl_team *team, struct pl_cursor *arguments);

/* For the leader, in this order: a process or NULL for each stem, and once the run has numbered
 * them, the roster. `run` is NULL if there is none. */
void pl_share_reading(struct pl_team *team, const struct pl_listing *listing,
                      struct pl_process **out);
void pl_share_roster(struct pl_team *team, const struct pl_run *run);

/* The others' part in both, after PL_ORDER_READ. The run has no notices, and may have no ranks. */
struct pl_run *pl_read_share(struct pl_team *team, struct pl_cursor arguments);
