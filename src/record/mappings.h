/* Reads /proc/self/maps in a way that is safe in a signal handler. */
#pragma once

#include <limits.h>

#include "base/compiler.h"

struct pl_mapping {
    uintptr_t start, end;
    uintptr_t file_start; /* where the same file's first byte is mapped, or 0 */
    char path[PATH_MAX];
    char lines[2 * PATH_MAX];
};

/* False unless executable memory lies at the address. */
bool pl_find_code_mapping(uintptr_t address, struct pl_mapping *out);
