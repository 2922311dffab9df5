/* What the program has allocated, by call site, and what each site held when the total was highest.
 * These keep errno, and are for a thread that is not busy. */
#pragma once

#include "record/call.h"

/* `frame` is that of the wrapper. A block that is NULL is ignored. */
void pl_note_allocation(const struct pl_call_type *type, const void *frame, const void *block,
                        size_t size);

/* Comes before the block is freed, since another thread may get its address at once. Returns its
 * size, or 0 if it is not known. */
size_t pl_note_release(const void *block);
