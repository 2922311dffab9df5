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

/* Tells the recorder where the scripts are, and with `writes` puts them there. */
struct pl_error *pl_provide_replay(const struct pl_replay_request *request, const char *run,
                                   bool writes);
void pl_remove_replay(const char *run);
