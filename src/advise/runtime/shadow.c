#include "advise/runtime/shadow.h"

#include <string.h>

#include "advise/runtime/regions.h"

enum {
    PAGE = 1 << PL_PAGE_BITS,
    LEAST_LIMIT = 256 << 20,
    TIMES_THE_DATA = 15
};

struct pl_shadow_page **pl_shadow_tables[1 << (PL_ADDRESS_BITS - PL_TABLE_BITS)];

struct pl_recent_page pl_recent_pages[PL_RECENT_PAGES];

static struct pl_arena arena;

/* Lists of blocks that a page has outgrown: cells, and times; by shift. */
static void *spare[2][4];

static size_t bytes_of(bool is_times, unsigned shift)
{
    return (size_t)(PAGE >> shift) * (is_times ? sizeof(struct pl_times) : sizeof(struct pl_cell));
}

static void *take(bool is_times, unsigned shift)
{
    void *block = spare[is_times][shift];
    if (block) {
        spare[is_times][shift] = *(void **)block;
        return memset(block, 0, bytes_of(is_times, shift));
    }
    struct pl_advice_header *header = &pl_advisor.header;
    header->memory_limit = pl_advisor.options.memory
                               ? pl_advisor.options.memory
                               : PL_MAX(LEAST_LIMIT, TIMES_THE_DATA * header->data_bytes);
    if (header->shadow_bytes + bytes_of(is_times, shift) > header->memory_limit)
        return NULL;
    header->shadow_bytes += bytes_of(is_times, shift);
    return pl_arena_get(&arena, bytes_of(is_times, shift));
}

/* Each new item is a copy of the old one that it lies in. NULL if there is no memory. */
static void *refine(void *old, bool is_times, unsigned from, unsigned to)
{
    size_t size = is_times ? sizeof(struct pl_times) : sizeof(struct pl_cell);
    char *fine = old && from == to ? old : take(is_times, to);
    if (!fine || !old || fine == old)
        return fine;
    for (size_t i = 0; i < (size_t)PAGE >> to; i++)
        memcpy(fine + i * size, (char *)old + (i >> (from - to)) * size, size);
    *(void **)old = spare[is_times][from];
    spare[is_times][from] = old;
    return fine;
}

static bool fit(struct pl_shadow_page *page, unsigned shift)
{
    unsigned time_shift = PL_MAX(shift, PL_FINEST_TIMES);
    bool counts_reuse = pl_advisor.options.counts_reuse;
    return (page->cells = refine(page->cells, false, page->shift, shift)) &&
           (page->ready = refine(page->ready, true, page->time_shift, time_shift)) &&
           (!counts_reuse ||
            (page->last_read = refine(page->last_read, true, page->time_shift, time_shift))) &&
           (page->shift = shift, page->time_shift = time_shift);
}

static struct pl_shadow_page *find_page(uintptr_t address, unsigned shift)
{
    struct pl_shadow_page *page = pl_known_page(address);
    if (!pl_advisor.is_on || (page && page->shift <= shift))
        return page;
    PL_KEEP_ERRNO;
    enum {
        PAGES_IN_TABLE = 1 << (PL_TABLE_BITS - PL_PAGE_BITS)
    };
    struct pl_shadow_page ***table =
        &pl_shadow_tables[(address >> PL_TABLE_BITS) % PL_COUNT(pl_shadow_tables)];
    *table = *table ? *table : pl_reserve(PAGES_IN_TABLE * sizeof(void *));
    pl_advisor.header.data_bytes += page ? 0 : PAGE;
    page = page ? page : pl_arena_get(&arena, sizeof *page);
    page = *table && page && fit(page, shift) ? page : NULL;
    if (*table)
        (*table)[(address >> PL_PAGE_BITS) % PAGES_IN_TABLE] = page;
    if (!page)
        pl_stop_following(PL_RAN_OUT_OF_MEMORY);
    return page;
}

struct pl_shadow_page *pl_shadow_page(uintptr_t address, unsigned shift)
{
    struct pl_shadow_page *page = find_page(address, shift);
    *pl_recent_page(address) =
        page && !page->last_read
            ? (struct pl_recent_page){(address - address % PAGE) | page->shift << PL_KEY_SHIFT,
                                      page->cells, page->ready}
            : (struct pl_recent_page){0};
    return page;
}

void pl_forget_memory(uintptr_t address, uint64_t size)
{
    for (uint64_t part; size; address += part, size -= part) {
        size_t offset = address % PAGE;
        const struct pl_shadow_page *page = pl_known_page(address);
        part = PL_MIN(size, PAGE - offset);
        if (!page)
            continue;
        size_t last = offset + part - 1;
        size_t first = offset >> page->shift;
        memset(page->cells + first, 0, ((last >> page->shift) + 1 - first) * sizeof *page->cells);
        first = offset >> page->time_shift;
        size_t bytes = ((last >> page->time_shift) + 1 - first) * sizeof *page->ready;
        memset(page->ready + first, 0, bytes);
        if (page->last_read)
            memset(page->last_read + first, 0, bytes);
    }
}
