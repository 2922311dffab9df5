/* The files that the process's code comes from.
 *
 * They are found in /proc/self/maps and their ELF headers, never by asking the dynamic loader,
 * whose lock a sample may have interrupted. dlopen is not wrapped, as that would change $ORIGIN. */
#pragma once

#include "base/compiler.h"

struct pl_module {
    uintptr_t start, end; /* of the mapping that holds the code */
    uintptr_t bias;       /* added to the file's addresses */
    uint32_t number;      /* 0 for code that belongs to no file */
    /* .eh_frame_hdr, or NULL, and the segment that holds it and .eh_frame. */
    const uint8_t *frame_index, *tables_start, *tables_end;
};

/* Defines the module in the run when it is first met. False if no code is at the address. The
 * caller must be busy (PL_BUSY). May change errno. */
bool pl_module_at(uintptr_t address, struct pl_module *out);

/* The number of a module that is no file of code; `sort` is PL_SOURCE_MODULE or PL_REGION_MODULE.
 * 0 if there are too many. The caller must be busy. */
uint32_t pl_module_named(const char *name, const char *sort);

/* Whether the address lies in this library. */
bool pl_is_own_code(uintptr_t address);

/* Has a library that tells the recorder of its own calls count as a part of it in call paths: its
 * functions may stand for wrappers, and its frames are left out. There can be one. */
void pl_adopt_module_at(uintptr_t address);
bool pl_is_own_or_adopted(uintptr_t address);

/* For a forked child, which has a definition stream of its own. */
void pl_modules_forget(void);
