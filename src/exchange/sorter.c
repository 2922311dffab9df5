#include "exchange/sorter.h"

#include <errno.h>
#include <unistd.h>

#include "base/files.h"

void pl_sorter_deinit(struct pl_sorter *sorter)
{
    if (sorter->runs.count && sorter->runs.at->end)
        pl_close_descriptor(&sorter->descriptor);
    pl_buffer_deinit(&sorter->items);
    PL_RELEASE(sorter->runs);
    PL_RELEASE(sorter->heap);
}

struct pl_error *pl_sorter_error(const struct pl_sorter *sorter)
{
    errno = sorter->error_number;
    return errno ? pl_system_errorf("sorting the trace needs room in %s; set TMPDIR",
                                    pl_scratch_directory())
                 : NULL;
}

static void sort_items(struct pl_sorter *sorter)
{
    if (sorter->items.count)
        qsort(sorter->items.at, sorter->items.count / sorter->item_size, sorter->item_size,
              sorter->compare);
}

static void write_run(struct pl_sorter *sorter)
{
    uint64_t offset = sorter->runs.count ? PL_LAST(sorter->runs).end : 0;
    if (!offset)
        sorter->descriptor = pl_open_scratch_file();
    sort_items(sorter);
    if (!sorter->error_number &&
        (sorter->descriptor < 0 ||
         !pl_write_all(sorter->descriptor, sorter->items.at, sorter->items.count)))
        sorter->error_number = errno;
    PL_PUSH(sorter->runs, (struct pl_sorted_run){offset, offset + sorter->items.count});
    sorter->items.count = 0;
}

void pl_sorter_add(struct pl_sorter *sorter, const void *item)
{
    if (sorter->items.count == sorter->items_in_memory * sorter->item_size)
        write_run(sorter);
    pl_buffer_add(&sorter->items, item, sorter->item_size);
}

/* The runs share the memory equally. False if this one is at its end. */
static bool refill(struct pl_sorter *sorter, uint32_t index)
{
    struct pl_sorted_run *run = &sorter->runs.at[index];
    size_t share = sorter->items.count / sorter->runs.count;
    size_t size = PL_MIN(share, run->end - run->offset);
    run->next = sorter->items.at + index * share;
    run->stop = run->next + size;
    if (size && pl_read_at(sorter->descriptor, run->next, size, run->offset) != size)
        sorter->error_number = sorter->error_number ? sorter->error_number : EIO;
    run->offset += size;
    return size;
}

static bool comes_before(const struct pl_sorter *sorter, size_t a, size_t b)
{
    return sorter->compare(sorter->runs.at[sorter->heap.at[a]].next,
                           sorter->runs.at[sorter->heap.at[b]].next) < 0;
}

static void sift_down(struct pl_sorter *sorter, size_t place)
{
    for (size_t child; (child = 2 * place + 1) < sorter->heap.count; place = child) {
        child += child + 1 < sorter->heap.count && comes_before(sorter, child + 1, child);
        if (!comes_before(sorter, child, place))
            return;
        uint32_t run = sorter->heap.at[place];
        sorter->heap.at[place] = sorter->heap.at[child];
        sorter->heap.at[child] = run;
    }
}

static void start_reading(struct pl_sorter *sorter)
{
    sorter->is_reading = true;
    if (!sorter->runs.count && sorter->items.count) {
        sort_items(sorter);
        PL_PUSH(sorter->runs,
                (struct pl_sorted_run){.next = sorter->items.at,
                                       .stop = sorter->items.at + sorter->items.count});
        PL_PUSH(sorter->heap, 0);
    } else if (sorter->runs.count) {
        write_run(sorter);
        size_t each = PL_MAX(sorter->items_in_memory / 4 / sorter->runs.count, 1);
        pl_buffer_deinit(&sorter->items);
        PL_EXTEND(sorter->items, each * sorter->runs.count * sorter->item_size);
        for (uint32_t run = 0; run < sorter->runs.count; run++)
            if (refill(sorter, run))
                PL_PUSH(sorter->heap, run);
        for (size_t place = sorter->heap.count; place-- > 0;)
            sift_down(sorter, place);
    }
}

bool pl_sorter_next(struct pl_sorter *sorter, void *out)
{
    if (!sorter->is_reading)
        start_reading(sorter);
    if (!sorter->heap.count || sorter->error_number)
        return false;
    struct pl_sorted_run *run = &sorter->runs.at[sorter->heap.at[0]];
    memcpy(out, run->next, sorter->item_size);
    if ((run->next += sorter->item_size) == run->stop && !refill(sorter, sorter->heap.at[0]))
        sorter->heap.at[0] = sorter->heap.at[--sorter->heap.count];
    sift_down(sorter, 0);
    return true;
}
