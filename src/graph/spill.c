#include "graph/spill.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/files.h"

enum {
    EXTENT = 4 << 20,
    EXTENTS_IN_MEMORY = 32,
    FILE_OVER_MEMORY = 4
};

void pl_spill_init(struct pl_spill *spill, size_t sharers)
{
    *spill = (struct pl_spill){.extents_in_memory = PL_MAX(EXTENTS_IN_MEMORY / sharers, 1)};
}

void pl_spill_deinit(struct pl_spill *spill)
{
    PL_EACH (extent, spill->extents)
        munmap(*extent, EXTENT);
    PL_RELEASE(spill->extents);
    if (spill->has_file)
        close(spill->descriptor);
    pl_error_destroy(spill->error);
    *spill = (struct pl_spill){0};
}

/* In place of `old`, unless that is NULL. */
static void *map_file_extent(struct pl_spill *spill, size_t index, char *old)
{
    if (!spill->has_file) {
        if ((spill->descriptor = pl_open_scratch_file()) < 0)
            return MAP_FAILED;
        spill->has_file = true;
    }
    /* Allocated first, or a full disk would be a SIGBUS. */
    off_t offset = (off_t)index * EXTENT;
    if ((errno = posix_fallocate(spill->descriptor, offset, EXTENT)) ||
        (old && pwrite(spill->descriptor, old, EXTENT, offset) != EXTENT))
        return MAP_FAILED;
    return mmap(old, EXTENT, PROT_READ | PROT_WRITE, MAP_SHARED | (old ? MAP_FIXED : 0),
                spill->descriptor, offset);
}

/* Once the file is far larger, those in memory save little time. One moves at each call. */
static void move_one_to_file(struct pl_spill *spill)
{
    size_t kept = spill->extents_in_memory;
    if (kept && spill->extents.count > FILE_OVER_MEMORY * kept &&
        map_file_extent(spill, kept - 1, spill->extents.at[kept - 1]) != MAP_FAILED)
        spill->extents_in_memory--;
}

static void add_extent(struct pl_spill *spill)
{
    void *extent = MAP_FAILED;
    if (!spill->error)
        move_one_to_file(spill);
    pl_spill_evict(spill);
    if (spill->extents.count >= spill->extents_in_memory && !spill->error &&
        (extent = map_file_extent(spill, spill->extents.count, NULL)) == MAP_FAILED)
        spill->error =
            pl_system_errorf("the analysis needs room in %s; set TMPDIR to a larger local disk",
                             pl_scratch_directory());
    if (extent == MAP_FAILED)
        extent = mmap(NULL, EXTENT, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (extent == MAP_FAILED)
        pl_out_of_memory();
    if (spill->extents.count)
        madvise(extent, EXTENT, MADV_HUGEPAGE);
    PL_PUSH(spill->extents, extent);
    spill->used = 0;
}

void *pl_spill_get(struct pl_spill *spill, size_t size)
{
    if (!spill->extents.count || spill->used + size > EXTENT)
        add_extent(spill);
    spill->used += size;
    return PL_LAST(spill->extents) + spill->used - size;
}

void pl_spill_evict(const struct pl_spill *spill)
{
    for (size_t i = spill->extents_in_memory; i < spill->extents.count && !spill->error; i++)
        madvise(spill->extents.at[i], EXTENT, MADV_DONTNEED);
}
