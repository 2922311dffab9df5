/* The advisor's runtime. It follows the thread that loaded it, and is a guest like the recorder. */
#pragma once

#include <smmintrin.h>

#include "advise/hooks.h"
#include "record/guest.h"

#pragma GCC visibility push(hidden)

enum {
    PL_SITE_BITS = 24
};

/* The tables have room for all entities from the start, and so never move. */
struct pl_advisor {
    struct pl_advice_context context;
    struct pl_advice_options options;
    struct pl_advice_header header;
    struct pl_entity *entities;
    struct pl_loop_finding *findings;
    char *texts;
    bool is_on; /* else it only looks for reads of what loops have left */
};

extern struct pl_advisor pl_advisor;

/* Zeroed address space that takes memory only where it is used; or NULL. */
void *pl_reserve(size_t size);

_Static_assert(sizeof(struct pl_times) == 2 * sizeof(__m128i), "a time is two vectors");

PL_HOT void pl_raise(struct pl_times *times, const struct pl_times *least)
{
    __m128i *own = (__m128i *)times;
    own[0] = _mm_max_epu32(own[0], ((const __m128i *)least)[0]);
    own[1] = _mm_max_epu32(own[1], ((const __m128i *)least)[1]);
}

PL_HOT void pl_delay(struct pl_times *times, const struct pl_times *cost)
{
    __m128i *own = (__m128i *)times;
    own[0] = _mm_add_epi32(own[0], ((const __m128i *)cost)[0]);
    own[1] = _mm_add_epi32(own[1], ((const __m128i *)cost)[1]);
}

#pragma GCC visibility pop
