/* What the libFuzzer targets share. scripts/fuzz builds and runs them. */
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include "base/files.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

#define REQUIRE(condition) ((condition) ? (void)0 : abort())

/* The input up to its first zero. The caller frees it. */
static inline char *text_of(const uint8_t *bytes, size_t size)
{
    return pl_copy_span((const char *)bytes, strnlen((const char *)bytes, size));
}

/* The path of a file that holds the input, until the next call. */
static inline const char *file_of(const uint8_t *bytes, size_t size)
{
    static int descriptor;
    static char *path;
    if (!path)
        path = pl_format("/proc/self/fd/%d", descriptor = memfd_create("input", 0));
    REQUIRE(ftruncate(descriptor, 0) == 0 && pwrite(descriptor, bytes, size, 0) == (ssize_t)size);
    return path;
}
