/* Lists that are linked through their items, and a table of pointers. Zeroed, each is empty. */
#pragma once

#include "base/map.h"
#include "base/pool.h"

struct pl_item {
    struct pl_item *next, *previous;
};

struct pl_list {
    struct pl_item *first, *last;
};

#define PL_HOLDER(item, type, member) ((type *)((char *)(item)-offsetof(type, member)))

/* `next` is NULL for the end. */
static inline void pl_list_insert(struct pl_list *list, struct pl_item *item, struct pl_item *next)
{
    *item = (struct pl_item){next, next ? next->previous : list->last};
    *(item->previous ? &item->previous->next : &list->first) = item;
    *(next ? &next->previous : &list->last) = item;
}

static inline void pl_list_append(struct pl_list *list, struct pl_item *item)
{
    pl_list_insert(list, item, NULL);
}

static inline void pl_list_remove(struct pl_list *list, struct pl_item *item)
{
    *(list->first == item ? &list->first : &item->previous->next) = item->next;
    *(list->last == item ? &list->last : &item->next->previous) = item->previous;
}

/* NULL if the list is empty. An item that stands first in its structure converts to that. */
static inline void *pl_list_shift(struct pl_list *list)
{
    struct pl_item *item = list->first;
    if (item)
        pl_list_remove(list, item);
    return item;
}

/* Moves all items of `from` to the end. */
static inline void pl_list_join(struct pl_list *list, struct pl_list *from)
{
    if (!from->first)
        return;
    from->first->previous = list->last;
    *(list->last ? &list->last->next : &list->first) = from->first;
    list->last = from->last;
    *from = (struct pl_list){0};
}

struct pl_table {
    struct pl_map index;
    PL_POOL(void *) pointers;
};

static inline void *pl_table_get(const struct pl_table *table, uint64_t first, uint64_t second)
{
    uint32_t index = pl_map_get(&table->index, first, second);
    return index == PL_NONE ? NULL : table->pointers.items.at[index];
}

/* The key must be new. */
static inline void pl_table_add(struct pl_table *table, uint64_t first, uint64_t second,
                                void *pointer)
{
    uint32_t index = PL_POOL_TAKE(table->pointers);
    table->pointers.items.at[index] = pointer;
    pl_map_set(&table->index, first, second, index);
}

/* The key must be there. */
static inline void pl_table_remove(struct pl_table *table, uint64_t first, uint64_t second)
{
    uint32_t index = pl_map_take(&table->index, first, second);
    table->pointers.items.at[index] = NULL;
    PL_POOL_GIVE(table->pointers, index);
}
