#include "base/map.h"

void pl_map_deinit(struct pl_map *map)
{
    free(map->entries);
    *map = (struct pl_map){0};
}

static void grow(struct pl_map *map)
{
    struct pl_map larger = {.count = map->count, .capacity = PL_MAX(map->capacity * 2, 8)};
    larger.entries = pl_alloc(larger.capacity, sizeof *larger.entries);
    for (size_t i = 0; i < map->capacity; i++) {
        const struct pl_map_entry *entry = &map->entries[i];
        if (entry->used)
            *pl_map_probe(&larger, entry->first, entry->second) = *entry;
    }
    free(map->entries);
    *map = larger;
}

void pl_map_set(struct pl_map *map, uint64_t first, uint64_t second, uint32_t index)
{
    if (map->count * 2 >= map->capacity)
        grow(map);
    struct pl_map_entry *entry = pl_map_probe(map, first, second);
    map->count += !entry->used;
    *entry = (struct pl_map_entry){first, second, index, true};
}

uint32_t pl_map_take(struct pl_map *map, uint64_t first, uint64_t second)
{
    if (!map->count)
        return PL_NONE;
    struct pl_map_entry *found = pl_map_probe(map, first, second);
    if (!found->used)
        return PL_NONE;
    uint32_t index = found->index;

    /* Later entries of the probe sequence move back into the hole, so no tombstones are needed. */
    size_t mask = map->capacity - 1;
    size_t hole = (size_t)(found - map->entries);
    for (size_t next = (hole + 1) & mask; map->entries[next].used; next = (next + 1) & mask) {
        size_t home = pl_hash(map->entries[next].first, map->entries[next].second) & mask;
        if (((next - home) & mask) >= ((next - hole) & mask)) {
            map->entries[hole] = map->entries[next];
            hole = next;
        }
    }
    map->entries[hole].used = false;
    map->count--;
    return index;
}
