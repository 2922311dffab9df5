/* How runs, and their functions, fare as the number of workers grows. */
#pragma once

#include "compare/tally.h"

struct pl_study {
    bool is_weak;
    bool has_serial;    /* the tally's first run is the serial one */
    uint32_t predicted; /* the number of workers to predict for; 0 for twice the most */
};

/* Makes the tables `sizes` and `parts`, and regroups the runs by size. If nothing is predicted,
 * `*no_prediction` says why. */
struct pl_error *pl_write_scaling(struct pl_tally *tally, struct pl_study study, sqlite3 *database,
                                  const char **no_prediction);
