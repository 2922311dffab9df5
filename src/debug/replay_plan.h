/* Turns the traces of a run into the scripts by which another repeats its choices. */
#pragma once

#include "debug/incidents.h"
#include "trace/run.h"

/* Why the run cannot be replayed, or NULL. */
struct pl_error *pl_check_replayable(const struct pl_run *run);

/* Writes a script for each rank into `directory`, which it makes. With a `branch`, that receive
 * takes the other message, and nothing that follows from it is forced. */
struct pl_error *pl_write_replay(const struct pl_run *run, const struct pl_branch *branch,
                                 const char *directory);
