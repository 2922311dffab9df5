/* The program's memory, read and written only after a check.
 *
 * A variable that lies in registers, in pieces or nowhere gets a copy, which has an address like
 * any other. Writes to a copy go on to where each byte came from. */
#pragma once

#include "live/live.h"

enum {
    PL_LONGEST_COPY = 1 << 16
};

#define PL_OPTIMISED_AWAY "is optimised away here; build with -Og, or declare it volatile"

/* NULL, or what is wrong, in words that follow the variable's name. */
const char *pl_check_memory(uintptr_t address, size_t size, bool writes);
void pl_after_write(uintptr_t address, size_t size);

const char *pl_read_memory(uintptr_t address, void *out, size_t size);

/* One of which no byte is known yet. It lasts until pl_live_enter returns. */
uintptr_t pl_new_copy(size_t size);

/* For the latest copy. `origin` is 0 for bytes that are stored nowhere. */
void pl_fill_copy(size_t offset, const void *bytes, size_t size, uintptr_t origin);
bool pl_is_copy(uintptr_t address);
void pl_forget_copies(void);

/* The usable size of the block of glibc's malloc that starts there, or 0 if it looks like none. */
size_t pl_allocated_size(uintptr_t address);
