/* A thread's counters by call path: those that were read for the user, and the program's own. */
#pragma once

#include "trace/paths.h"

struct pl_counter_row {
    uint32_t path;
    const char *counter;
    double value;
    uint64_t set_at; /* in ticks, if the program set it */
};

typedef PL_ARRAY(struct pl_counter_row) pl_counter_rows;

/* A row has what was counted in its path itself, and not in those below it. May add entries to the
 * paths. */
void pl_find_counters(struct pl_paths *paths, const struct pl_run_thread *thread,
                      const struct pl_fold *fold, pl_counter_rows *out);
