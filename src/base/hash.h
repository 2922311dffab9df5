/* 64-bit hashes, for tables and for names that separate processes must compute alike. */
#pragma once

#include "base/compiler.h"

#define PL_GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

/* Adds one value to a running hash. */
static inline uint64_t pl_hash(uint64_t hash, uint64_t value)
{
    hash = (hash ^ (hash >> 29)) * PL_GOLDEN_RATIO + value + 1;
    hash = (hash ^ (hash >> 32)) * 0xd6e8feb86659fd93ULL;
    return hash ^ (hash >> 32);
}

static inline uint64_t pl_hash_span(uint64_t hash, const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ (uint8_t)text[i]) * 0x100000001b3ULL + 1;
    return pl_hash(hash, length);
}

static inline uint64_t pl_hash_text(uint64_t hash, const char *text)
{
    return pl_hash_span(hash, text, __builtin_strlen(text));
}

/* Two 32-bit values as one key. */
static inline uint64_t pl_pair(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}
