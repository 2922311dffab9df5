/* Sets of ranks or CPUs, written like "0-3,8". */
#pragma once

#include "base/array.h"

struct pl_range {
    uint32_t first, last;
};

typedef PL_ARRAY(struct pl_range) pl_ranges;

void pl_ranges_deinit(pl_ranges *ranges);

/* Adds the ranges of `text`. False if it is not such a list. */
bool pl_ranges_parse(const char *text, pl_ranges *out);
void pl_ranges_add(pl_ranges *ranges, uint32_t value);
bool pl_ranges_contain(const pl_ranges *ranges, uint32_t value);

/* Sorts and merges the ranges, and returns the number of members. */
uint64_t pl_ranges_tidy(pl_ranges *ranges);

/* Tidies the ranges and writes them as a list, which the caller frees. */
char *pl_ranges_text(pl_ranges *ranges);

#define PL_AUTO_RANGES PL_CLEANUP(pl_ranges_deinit) pl_ranges
