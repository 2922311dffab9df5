/* Sorts more items than memory holds, through a nameless file in TMPDIR. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

struct pl_sorted_run {
    uint64_t offset, end; /* of what has not been read */
    uint8_t *next, *stop; /* what has, in memory */
};

/* Zeroed but for its first three fields, it is empty. */
struct pl_sorter {
    size_t item_size, items_in_memory;
    int (*compare)(const void *, const void *);
    pl_buffer items;
    PL_ARRAY(struct pl_sorted_run) runs;
    pl_indices heap;
    int descriptor, error_number;
    bool is_reading;
};

void pl_sorter_deinit(struct pl_sorter *sorter);
void pl_sorter_add(struct pl_sorter *sorter, const void *item);

/* Nothing can be added after the first. False at the end, or after an error. */
bool pl_sorter_next(struct pl_sorter *sorter, void *out);

/* That of any write or read so far. */
struct pl_error *pl_sorter_error(const struct pl_sorter *sorter);
