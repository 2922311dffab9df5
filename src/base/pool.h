/* An array whose items are given back and used again. Items are named by index, since it moves. */
#pragma once

#include "base/array.h"

#define PL_POOL(type)         \
    struct {                  \
        PL_ARRAY(type) items; \
        pl_indices spare;     \
    }

/* The index of an item, which holds whatever its last user left, or zeroes if it is new. */
#define PL_POOL_TAKE(pool)                                  \
    ({                                                      \
        uint32_t taken_ = (uint32_t)(pool).items.count;     \
        if ((pool).spare.count)                             \
            taken_ = (pool).spare.at[--(pool).spare.count]; \
        else                                                \
            PL_EXTEND((pool).items, (size_t)taken_ + 1);    \
        taken_;                                             \
    })

#define PL_POOL_GIVE(pool, index) PL_PUSH((pool).spare, (index))
#define PL_POOL_RELEASE(pool) (PL_RELEASE((pool).items), PL_RELEASE((pool).spare))
