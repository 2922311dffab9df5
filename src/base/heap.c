#include "base/heap.h"

static bool earlier(struct pl_heap_item a, struct pl_heap_item b)
{
    return a.time < b.time || (a.time == b.time && a.index < b.index);
}

void pl_heap_push(pl_heap *heap, int64_t time, uint32_t index)
{
    struct pl_heap_item item = {time, index};
    size_t place = heap->count;
    PL_PUSH(*heap, item);
    for (; place && earlier(item, heap->at[(place - 1) / 2]); place = (place - 1) / 2)
        heap->at[place] = heap->at[(place - 1) / 2];
    heap->at[place] = item;
}

static void sink_from_top(pl_heap *heap, struct pl_heap_item item)
{
    size_t place = 0;
    for (size_t child; (child = 2 * place + 1) < heap->count; place = child) {
        child += child + 1 < heap->count && earlier(heap->at[child + 1], heap->at[child]);
        if (!earlier(heap->at[child], item))
            break;
        heap->at[place] = heap->at[child];
    }
    heap->at[place] = item;
}

void pl_heap_pop(pl_heap *heap)
{
    heap->count--;
    sink_from_top(heap, heap->at[heap->count]);
}

void pl_heap_retime_first(pl_heap *heap, int64_t time)
{
    sink_from_top(heap, (struct pl_heap_item){time, heap->at[0].index});
}
