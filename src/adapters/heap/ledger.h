/* What the program has allocated, by call site, and what each site held when the total was highest.
 * These keep errno, and are for a thread that is not busy. */
#pragma once

#include "record/call.h"

struct pl_heap_block {
    uintptr_t address; /* 0 for none */
    size_t size;
    struct pl_heap_account *account;
};

/* `frame` is that of the wrapper. A block that is NULL is ignored. */
void pl_note_allocation(const struct pl_call_type *type, const void *frame, const void *block,
                        size_t size);

/* Comes before the block is freed, since another thread may get its address at once. Returns
 * what was known of it. */
struct pl_heap_block pl_note_release(const void *block);

/* For a block that was not freed after all. */
void pl_undo_release(struct pl_heap_block block);
