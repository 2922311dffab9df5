/* What a timeline shows of a slice when it is clicked. */
#pragma once

#include "exchange/walk.h"

enum {
    PL_MOST_SLICE_FACTS = 8
};

struct pl_slice_fact {
    const char *name;
    const char *text; /* NULL for a number */
    int64_t number;
};

/* Returns how many it has put in `out`. */
size_t pl_list_slice_facts(const struct pl_paths *paths, const struct pl_slice *slice,
                           struct pl_slice_fact *out);

/* Its kind, or "sampled" if its ends are only inferred. */
const char *pl_slice_category(const struct pl_paths *paths, const struct pl_slice *slice);
