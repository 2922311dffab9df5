/* Typed growable arrays. A zeroed array is empty. Growing one moves its items. */
#pragma once

#include <string.h>

#include "base/memory.h"

#define PL_ARRAY(type)          \
    struct {                    \
        __typeof__(type) *at;   \
        size_t count, capacity; \
    }

/* Returns storage for at least `needed` items, and updates `*capacity`. */
__attribute__((returns_nonnull)) void *pl_array_grow(void *items, size_t *capacity, size_t needed,
                                                     size_t item_size);

#define PL_RESERVE(array, needed)                                                \
    ((void)(PL_UNLIKELY(!(array).at || (needed) > (array).capacity) &&           \
            ((array).at = pl_array_grow((array).at, &(array).capacity, (needed), \
                                        sizeof(__typeof__(*(array).at))))))

/* Adds an item that the caller must fill, and returns its address. */
#define PL_APPEND(array) (PL_RESERVE(array, (array).count + 1), &(array).at[(array).count++])

/* The value is computed before the array moves, so it may come from the array. */
#define PL_PUSH(array, ...)                            \
    ({                                                 \
        __typeof__(*(array).at) pushed_ = __VA_ARGS__; \
        *PL_APPEND(array) = pushed_;                   \
        (void)0;                                       \
    })

/* Lengthens the array with zeroed items until it has `length` of them. */
#define PL_EXTEND(array, length)                                                 \
    ({                                                                           \
        size_t length_ = (length);                                               \
        if (length_ > (array).count) {                                           \
            PL_RESERVE(array, length_);                                          \
            memset((array).at + (array).count, 0,                                \
                   (length_ - (array).count) * sizeof(__typeof__(*(array).at))); \
            (array).count = length_;                                             \
        }                                                                        \
    })

#define PL_LAST(array) ((array).at[(array).count - 1])

#define PL_EACH(item, array)                         \
    for (__typeof__(*(array).at) *item = (array).at; \
         (item) && (item) < (array).at + (array).count; (item)++)

#define PL_SORT(array, compare)                                                         \
    ((array).count > 1                                                                  \
         ? qsort((array).at, (array).count, sizeof(__typeof__(*(array).at)), (compare)) \
         : (void)0)

/* How many items meet `condition`, an expression in `item`, given that those come first. */
#define PL_COUNT_LEADING(array, item, condition)                        \
    ({                                                                  \
        size_t low_ = 0;                                                \
        for (size_t high_ = (array).count; low_ < high_;) {             \
            size_t middle_ = (low_ + high_) / 2;                        \
            const __typeof__(*(array).at) *item = &(array).at[middle_]; \
            if (condition)                                              \
                low_ = middle_ + 1;                                     \
            else                                                        \
                high_ = middle_;                                        \
        }                                                               \
        low_;                                                           \
    })

#define PL_RELEASE(array) \
    (free((array).at), (array).at = NULL, (void)((array).count = (array).capacity = 0))

typedef PL_ARRAY(uint32_t) pl_indices;

/* Texts that the list owns. */
typedef PL_ARRAY(char *) pl_texts;
void pl_texts_deinit(pl_texts *texts);
