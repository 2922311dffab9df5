/* What is known of each location: who used it last, and when its value was ready. A page has one
 * cell for each 8 bytes, and gets finer ones when the program uses smaller parts of it. */
#pragma once

#include "advise/runtime/runtime.h"

#pragma GCC visibility push(hidden)

enum {
    PL_PAGE_BITS = 12,
    PL_TABLE_BITS = 30,
    PL_ADDRESS_BITS = 47,
    PL_FINEST_TIMES = 2,
    PL_RECENT_PAGES = 1 << 13,
    PL_KEY_SHIFT = 8
};

/* A stamp is a reading of the serial clock, above a site. Masks have a bit for each loop under way,
 * from the outermost. */
struct pl_cell {
    uint64_t written, read;
    /* Loops with an earlier iteration that read it too; after an update, that updated it too. */
    uint16_t earlier;
    uint16_t exposed; /* loops that used its value from before them, and then wrote it */
    uint16_t mark;    /* a loop that may keep it private has left it so */
    uint16_t update;  /* that wrote it, if it has not been read since */
};

struct pl_shadow_page {
    unsigned shift, time_shift;
    struct pl_cell *cells;
    struct pl_times *ready, *last_read; /* the second only if reuse counts */
};

extern struct pl_shadow_page **pl_shadow_tables[1 << (PL_ADDRESS_BITS - PL_TABLE_BITS)];

PL_HOT struct pl_shadow_page *pl_known_page(uintptr_t address)
{
    struct pl_shadow_page **table =
        pl_shadow_tables[address >> PL_TABLE_BITS & (PL_COUNT(pl_shadow_tables) - 1)];
    return table ? table[address >> PL_PAGE_BITS & ((1 << (PL_TABLE_BITS - PL_PAGE_BITS)) - 1)]
                 : NULL;
}

/* A copy of a page that was used lately, which takes fewer loads to reach. */
struct pl_recent_page {
    _Alignas(32) uintptr_t key; /* its address, and its shift above PL_KEY_SHIFT bits */
    struct pl_cell *cells;
    struct pl_times *ready;
};

extern struct pl_recent_page pl_recent_pages[PL_RECENT_PAGES];

PL_HOT struct pl_recent_page *pl_recent_page(uintptr_t address)
{
    return &pl_recent_pages[(address >> PL_PAGE_BITS) % PL_RECENT_PAGES];
}

/* With cells of at most 1 << shift bytes. While the advisor is off, the page as it is, or NULL. At
 * the limit on memory it turns the advisor off. */
struct pl_shadow_page *pl_shadow_page(uintptr_t address, unsigned shift);

/* The memory has a new life. */
void pl_forget_memory(uintptr_t address, uint64_t size);

#pragma GCC visibility pop
