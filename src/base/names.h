/* Interned strings: equal texts get one index and one address. A zeroed table is empty. */
#pragma once

#include "base/map.h"

struct pl_names {
    pl_texts texts;
    struct pl_map by_hash;
};

void pl_names_deinit(struct pl_names *names);
uint32_t pl_names_add_span(struct pl_names *names, const char *text, size_t length);

/* PL_NONE for NULL. */
uint32_t pl_names_add(struct pl_names *names, const char *text);

/* The text lives as long as the table. NULL for an index that it does not have. */
static inline const char *pl_names_text(const struct pl_names *names, uint32_t index)
{
    return index < names->texts.count ? names->texts.at[index] : NULL;
}

/* The table's own copy of the text; NULL for NULL. */
const char *pl_names_intern(struct pl_names *names, const char *text);
