/* Compiler attributes and the small macros that every layer uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PL_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define PL_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define PL_HOT static inline __attribute__((always_inline))
#define PL_COLD __attribute__((cold, noinline))
#define PL_EXPORT __attribute__((visibility("default")))
#define PL_PRINTF(text, first) __attribute__((format(printf, text, first)))
#define PL_CLEANUP(function) __attribute__((cleanup(function)))

#define PL_COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Both arguments are evaluated twice. */
#define PL_MIN(a, b) ((a) < (b) ? (a) : (b))
#define PL_MAX(a, b) ((a) > (b) ? (a) : (b))

/* The sign of a - b, for qsort. */
#define PL_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* An index that refers to nothing. */
#define PL_NONE UINT32_MAX

/* a - b, or 0 where that would be negative. */
static inline uint64_t pl_excess(uint64_t a, uint64_t b)
{
    return a > b ? a - b : 0;
}

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the run format is little-endian");
