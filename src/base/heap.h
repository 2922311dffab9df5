/* A queue of indices, earliest time first; ties go to the lower index. A zeroed heap is empty. */
#pragma once

#include "base/array.h"

struct pl_heap_item {
    int64_t time;
    uint32_t index;
};

typedef PL_ARRAY(struct pl_heap_item) pl_heap;

void pl_heap_push(pl_heap *heap, int64_t time, uint32_t index);

/* The earliest item is `heap->at[0]`. Both functions need one to be there. */
void pl_heap_pop(pl_heap *heap);
void pl_heap_retime_first(pl_heap *heap, int64_t time);
