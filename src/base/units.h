/* Quantities written for people. The texts are returned by value, for use inside a printf. */
#pragma once

#include "base/compiler.h"

struct pl_short_text {
    char text[40];
};

/* Three figures and a unit: "12.4 s", "830 ms", "4.10 us". */
struct pl_short_text pl_show_seconds(double seconds);

/* "512 B", "1.50 MiB". */
struct pl_short_text pl_show_bytes(double bytes);

/* "1,234,567". */
struct pl_short_text pl_show_count(uint64_t count);

/* A fraction as "71%", or "0.3%" when it is small. */
struct pl_short_text pl_show_share(double fraction);

static inline const char *pl_plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}
