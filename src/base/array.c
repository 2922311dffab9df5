#include "base/array.h"

enum {
    LARGE_ITEM = 256
};

void *pl_array_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
    size_t doubled = *capacity ? *capacity * 2 : item_size > LARGE_ITEM ? 1 : 4;
    *capacity = PL_MAX(doubled, needed);
    return pl_resize(items, *capacity, item_size);
}

void pl_texts_deinit(pl_texts *texts)
{
    PL_EACH (text, *texts)
        free(*text);
    PL_RELEASE(*texts);
}
