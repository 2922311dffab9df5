/* Whatever was dropped, unmatched, repaired or unsupported: counted, and explained. */
#pragma once

#include "base/array.h"

struct pl_notice {
    const char *name;
    uint64_t count;
    char *detail;
    char *wording; /* the detail before the count is put in */
};

typedef PL_ARRAY(struct pl_notice) pl_notices;

void pl_notices_deinit(pl_notices *notices);

/* Adds to the notice's count, unless `count` is 0. The first detail given stays. `name` must last.
 * A detail that starts with '#' and a noun with "(s)" gets the count and the right form there. */
void pl_notice(pl_notices *notices, const char *name, uint64_t count, const char *format, ...)
    PL_PRINTF(4, 5);
