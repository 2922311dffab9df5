/* Variable-length integers. The trailing zero bits of the first byte give the number of further
 * bytes, so neither writing nor reading loops: n bytes hold 7n bits, and a first byte of zero is
 * followed by all 64. */
#pragma once

#include <string.h>

#include "base/compiler.h"

enum {
    PL_VARINT_MAX = 9
};

/* Returns the end of the number. May overwrite up to PL_VARINT_MAX bytes whatever its length. */
PL_HOT uint8_t *pl_put_varint(uint8_t *out, uint64_t value)
{
    if (PL_LIKELY(value < 1 << 14)) {
        unsigned second = value >= 1 << 7;
        uint16_t word = (uint16_t)((2 * value + 1) << second);
        memcpy(out, &word, sizeof word);
        return out + second + 1;
    }
    if (PL_UNLIKELY(value >> 56)) {
        out[0] = 0;
        memcpy(out + 1, &value, sizeof value);
        return out + PL_VARINT_MAX;
    }
    /* x * 37 >> 8 equals x / 7 for x below 56. */
    unsigned further = (unsigned)(63 ^ __builtin_clzll(value | 1)) * 37 >> 8;
    uint64_t word = (value << 1 | 1) << further;
    memcpy(out, &word, sizeof word);
    return out + further + 1;
}

/* Maps signed values of small magnitude to small unsigned ones. */
static inline uint64_t pl_zigzag(int64_t value)
{
    return (uint64_t)value << 1 ^ (uint64_t)(value >> 63);
}

static inline int64_t pl_unzigzag(uint64_t value)
{
    return (int64_t)(value >> 1) ^ -(int64_t)(value & 1);
}

/* A length, then that many bytes. */
static inline uint8_t *pl_put_span(uint8_t *out, const void *bytes, size_t length)
{
    out = pl_put_varint(out, length);
    if (length)
        memcpy(out, bytes, length);
    return out + length;
}
