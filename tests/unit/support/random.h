/* Seeded numbers, the same on every machine (SplitMix64). */
#pragma once

#include <stdint.h>

static inline uint64_t random_bits(uint64_t *seed)
{
    uint64_t bits = *seed += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

static inline uint32_t random_below(uint64_t *seed, uint64_t limit)
{
    return (uint32_t)(random_bits(seed) % limit);
}

/* Every length in bits is as likely as any other. */
static inline uint64_t random_magnitude(uint64_t *seed)
{
    uint32_t shift = random_below(seed, 64);
    return random_bits(seed) >> shift;
}
