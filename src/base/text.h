/* Questions about strings. Nothing here allocates, so the recorder may use it. */
#pragma once

#include <string.h>

#include "base/compiler.h"

static inline bool pl_equal(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

static inline bool pl_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool pl_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text);
    return length >= strlen(suffix) && pl_equal(text + length - strlen(suffix), suffix);
}

static inline const char *pl_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* Whether the first `length` bytes of `text` equal one of the space-separated `patterns`. A
 * pattern that ends in '*' matches by prefix. */
bool pl_span_matches(const char *text, size_t length, const char *patterns);

static inline bool pl_matches(const char *text, const char *patterns)
{
    return pl_span_matches(text, strlen(text), patterns);
}

/* The number of insertions, deletions and replacements between two texts, ignoring case. Only the
 * first 255 bytes of each count. */
unsigned pl_edit_distance(const char *a, const char *b);

/* The length of the valid UTF-8 character at `text`, or 0. */
size_t pl_utf8_length(const char *text);
