/* Wait states: the part of a call that passed before the partner that it needed had even started.
 */
#pragma once

#include "analysis/study.h"

struct pl_wait_row {
    uint32_t path;
    enum pl_pattern pattern;
    uint64_t count;
    double seconds;
    /* The rank and call that it waited for longest, and how long. */
    uint32_t partner_rank, partner_path;
    double partner_seconds;
};

typedef PL_ARRAY(struct pl_wait_row) pl_wait_rows;

/* Adds the thread's waits within the window. A call that needs several partners waits once, for the
 * last. Waits in the runtime's start and end are left out. */
void pl_find_waits(const struct pl_study *study, const struct pl_run_thread *thread,
                   pl_wait_rows *out);
