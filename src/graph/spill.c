#include "graph/spill.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/files.h"

enum {
    CACHE_LINE = 64,
    EXTENT = 4 << 20,
    EXTENTS_IN_MEMORY = 32,
    FILE_OVER_MEMORY = 4,
    MOST_RESERVED = 255
};

void pl_spill_init(struct pl_spill *spill, size_t sharers)
{
    *spill = (struct pl_spill){.extents_in_memory = PL_MAX(EXTENTS_IN_MEMORY / sharers, 1)};
}

void pl_spill_deinit(struct pl_spill *spill)
{
    PL_EACH (extent, spill->extents)
        munmap(*extent, EXTENT * (1 + (extent == &PL_LAST(spill->extents) ? spill->reserved : 0)));
    PL_RELEASE(spill->extents);
    if (spill->has_file)
        close(spill->descriptor);
    pl_error_destroy(spill->error);
    *spill = (struct pl_spill){0};
}

static void *map_file_extent(struct pl_spill *spill, size_t index, char *place)
{
    if (!spill->has_file) {
        if ((spill->descriptor = pl_open_scratch_file()) < 0)
            return MAP_FAILED;
        spill->has_file = true;
    }
    /* Allocated first, or a full disk would be a SIGBUS. */
    off_t offset = (off_t)index * EXTENT;
    if ((errno = posix_fallocate(spill->descriptor, offset, EXTENT)) ||
        (index < spill->extents.count &&
         pwrite(spill->descriptor, place, EXTENT, offset) != EXTENT))
        return MAP_FAILED;
    return mmap(place, EXTENT, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, spill->descriptor,
                offset);
}

/* Once the file is far larger, those in memory save little time. One moves at each call. */
static void move_one_to_file(struct pl_spill *spill)
{
    size_t kept = spill->extents_in_memory;
    if (kept && spill->extents.count > FILE_OVER_MEMORY * kept &&
        map_file_extent(spill, kept - 1, spill->extents.at[kept - 1]) != MAP_FAILED)
        spill->extents_in_memory--;
}

/* Extents lie side by side, so that one call evicts many. */
static char *next_place(struct pl_spill *spill)
{
    if (spill->reserved) {
        spill->reserved--;
        return PL_LAST(spill->extents) + EXTENT;
    }
    spill->reserved = PL_MIN(spill->extents.count / 2, MOST_RESERVED);
    char *place = mmap(NULL, EXTENT * (1 + spill->reserved), PROT_NONE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (place == MAP_FAILED)
        pl_out_of_memory();
    return place;
}

static void add_extent(struct pl_spill *spill)
{
    char *place = next_place(spill);
    void *extent = MAP_FAILED;
    if (!spill->error)
        move_one_to_file(spill);
    pl_spill_evict(spill);
    if (spill->extents.count >= spill->extents_in_memory && !spill->error &&
        (extent = map_file_extent(spill, spill->extents.count, place)) == MAP_FAILED)
        spill->error =
            pl_system_errorf("the analysis needs room in %s; set TMPDIR to a larger local disk",
                             pl_scratch_directory());
    if (extent == MAP_FAILED)
        extent = mmap(place, EXTENT, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    if (extent == MAP_FAILED)
        pl_out_of_memory();
    if (spill->extents.count)
        madvise(extent, EXTENT, MADV_HUGEPAGE);
    PL_PUSH(spill->extents, extent);
    spill->used = 0;
}

void *pl_spill_get(struct pl_spill *spill, size_t size)
{
    /* Lanes go in step. At the same places in their pages, they would fight for a few cache sets.
     */
    size += CACHE_LINE;
    if (!spill->extents.count || spill->used + size > EXTENT)
        add_extent(spill);
    spill->used += size;
    return PL_LAST(spill->extents) + spill->used - size;
}

void pl_spill_evict(const struct pl_spill *spill)
{
    char *const *extents = spill->extents.at;
    for (size_t first = spill->extents_in_memory, end;
         first < spill->extents.count && !spill->error; first = end) {
        for (end = first + 1;
             end < spill->extents.count && extents[end] == extents[end - 1] + EXTENT;)
            end++;
        madvise(extents[first], (end - first) * EXTENT, MADV_DONTNEED);
    }
}
