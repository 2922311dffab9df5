#include "base/names.h"

void pl_names_deinit(struct pl_names *names)
{
    pl_texts_deinit(&names->texts);
    pl_map_deinit(&names->by_hash);
}

uint32_t pl_names_add_span(struct pl_names *names, const char *text, size_t length)
{
    length = strnlen(text, length);
    uint64_t hash = pl_hash_span(0, text, length);
    for (uint64_t attempt = 0;; attempt++) {
        char **known = PL_FIND_OR_ADD(names->texts, names->by_hash, hash, attempt);
        if (!*known)
            *known = pl_copy_span(text, length);
        if (strncmp(*known, text, length) == 0 && (*known)[length] == '\0')
            return (uint32_t)(known - names->texts.at);
    }
}

uint32_t pl_names_add(struct pl_names *names, const char *text)
{
    return text ? pl_names_add_span(names, text, strlen(text)) : PL_NONE;
}

const char *pl_names_intern(struct pl_names *names, const char *text)
{
    return pl_names_text(names, pl_names_add(names, text));
}
