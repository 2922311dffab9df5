/* What differs between two groups of runs. docs/comparing.md has the method. */
#pragma once

#include "compare/tally.h"

/* Of the changes that are called real, this share may be noise. */
#define PL_FALSE_SHARE 0.05

enum {
    PL_BEFORE,
    PL_AFTER
};

/* Makes the table `changes`, whose rows are in the order of aspect and effect. */
struct pl_error *pl_write_changes(const struct pl_tally *tally, sqlite3 *database);
