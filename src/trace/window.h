/* Folds only a stretch of a run's time, from the trace. */
#pragma once

#include "trace/run.h"

struct pl_window {
    int64_t from, to;
};

#define PL_WHOLE_RUN ((struct pl_window){INT64_MIN, INT64_MAX})

static inline bool pl_is_whole_run(struct pl_window window)
{
    return window.from == INT64_MIN && window.to == INT64_MAX;
}

/* Fills an empty fold. Calls, gaps and runs of polls that cross an edge count with their part
 * inside. */
void pl_fold_window(const struct pl_run *run, const struct pl_run_thread *thread,
                    struct pl_window window, struct pl_fold *out);
