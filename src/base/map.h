/* A hash table from a pair of 64-bit keys to an index. A zeroed map is empty. */
#pragma once

#include "base/array.h"
#include "base/hash.h"

struct pl_map_entry {
    uint64_t first, second;
    uint32_t index;
    bool used;
};

struct pl_map {
    struct pl_map_entry *entries;
    size_t count, capacity;
};

void pl_map_deinit(struct pl_map *map);

/* Where the key is, or the free place where it would go. The map must have a capacity. */
static inline struct pl_map_entry *pl_map_probe(const struct pl_map *map, uint64_t first,
                                                uint64_t second)
{
    size_t mask = map->capacity - 1;
    for (size_t place = pl_hash(first, second) & mask;; place = (place + 1) & mask) {
        struct pl_map_entry *entry = &map->entries[place];
        if (!entry->used || (entry->first == first && entry->second == second))
            return entry;
    }
}

/* PL_NONE if the key is absent. */
static inline uint32_t pl_map_get(const struct pl_map *map, uint64_t first, uint64_t second)
{
    if (!map->count)
        return PL_NONE;
    const struct pl_map_entry *entry = pl_map_probe(map, first, second);
    return entry->used ? entry->index : PL_NONE;
}

void pl_map_set(struct pl_map *map, uint64_t first, uint64_t second, uint32_t index);

/* Removes the key, and returns its index or PL_NONE. */
uint32_t pl_map_take(struct pl_map *map, uint64_t first, uint64_t second);

/* The item of `array` that `map` files under the key. A new key gets a zeroed item. */
#define PL_FIND_OR_ADD(array, map, first, second)              \
    ({                                                         \
        uint64_t first_ = (first), second_ = (second);         \
        uint32_t found_ = pl_map_get(&(map), first_, second_); \
        if (found_ == PL_NONE) {                               \
            found_ = (uint32_t)(array).count;                  \
            pl_map_set(&(map), first_, second_, found_);       \
            PL_EXTEND(array, (size_t)found_ + 1);              \
        }                                                      \
        &(array).at[found_];                                   \
    })
