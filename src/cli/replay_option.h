/* `parlens run --replay`. */
#pragma once

#include "debug/replay_plan.h"
#include "results/tables.h"

/* Zeroed, no replay is asked for. */
struct pl_replay_request {
    struct pl_run *run;
    struct pl_branch branch; /* its thread is NULL for none */
};

/* `other_branch` is NULL, or "ID" or "ID:RANK". Refuses a run that cannot be replayed. */
struct pl_error *pl_replay_request_init(struct pl_replay_request *request, const char *recorded,
                                        const char *other_branch);
void pl_replay_request_deinit(struct pl_replay_request *request);

/* Writes the scripts into the run, and tells the recorder where they are. */
struct pl_error *pl_provide_replay(const struct pl_replay_request *request, const char *run);

/* For the other copies of a command that is started once a rank. False if the first has refused the
 * replay, which it shows by giving the run a status. */
bool pl_await_replay(const char *run);

void pl_remove_replay(const char *run);
