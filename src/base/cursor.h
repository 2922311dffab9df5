/* The one way to read foreign bytes. A read past the end gives zeroes and marks the cursor as
 * failed, so a parser may check once, after a whole record. Never allocates. */
#pragma once

#include "base/varint.h"

struct pl_cursor {
    const uint8_t *next, *end;
    bool failed;
};

struct pl_span {
    const char *bytes;
    size_t length;
};

static inline struct pl_cursor pl_cursor_over(const void *bytes, size_t size)
{
    const uint8_t *start = bytes ? bytes : (const void *)"";
    return (struct pl_cursor){start, start + size, false};
}

static inline size_t pl_cursor_left(const struct pl_cursor *cursor)
{
    return (size_t)(cursor->end - cursor->next);
}

/* Marks the input as bad. Returns false, for the parser to pass on. */
static inline bool pl_cursor_fail(struct pl_cursor *cursor)
{
    cursor->failed = true;
    cursor->next = cursor->end;
    return false;
}

/* The next `size` bytes, or NULL. */
static inline const uint8_t *pl_cursor_take(struct pl_cursor *cursor, uint64_t size)
{
    if (size > pl_cursor_left(cursor)) {
        pl_cursor_fail(cursor);
        return NULL;
    }
    cursor->next += size;
    return cursor->next - size;
}

static inline bool pl_cursor_copy(struct pl_cursor *cursor, void *out, size_t size)
{
    const uint8_t *bytes = pl_cursor_take(cursor, size);
    if (bytes)
        memcpy(out, bytes, size);
    else
        memset(out, 0, size);
    return bytes != NULL;
}

static inline uint8_t pl_cursor_byte(struct pl_cursor *cursor)
{
    const uint8_t *byte = pl_cursor_take(cursor, 1);
    return byte ? *byte : 0;
}

/* The careful way to read a varint, for the long form and the end of the input. */
uint64_t pl_cursor_varint_slowly(struct pl_cursor *cursor);

PL_HOT uint64_t pl_cursor_varint(struct pl_cursor *cursor)
{
    uint64_t word;
    if (PL_UNLIKELY(pl_cursor_left(cursor) < sizeof word || !cursor->next[0])) {
        /* A copy, so that the caller's cursor can stay in registers. */
        struct pl_cursor copy = *cursor;
        word = pl_cursor_varint_slowly(&copy);
        *cursor = copy;
        return word;
    }
    memcpy(&word, cursor->next, sizeof word);
    unsigned length = (unsigned)__builtin_ctzll(word) + 1;
    cursor->next += length;
    return word << (64 - 8 * length) >> (64 - 7 * length);
}

/* Reads three varints with one load, if they fit in seven bytes. Else returns false, and the cursor
 * is as it was. */
PL_HOT bool pl_cursor_three_small(struct pl_cursor *cursor, uint64_t out[3])
{
    uint64_t word;
    if (pl_cursor_left(cursor) < sizeof word)
        return false;
    memcpy(&word, cursor->next, sizeof word);
    unsigned total = 0;
#pragma GCC unroll 3
    for (int i = 0; i < 3; i++) {
        unsigned length = (unsigned)__builtin_ctzll(word | 0x80) + 1;
        out[i] = word >> length & ((UINT64_C(1) << 7 * length) - 1);
        word >>= 8 * length % 64;
        total += length;
    }
    cursor->next += total < sizeof word ? total : 0;
    return total < sizeof word;
}

static inline int64_t pl_cursor_signed(struct pl_cursor *cursor)
{
    return pl_unzigzag(pl_cursor_varint(cursor));
}

/* What pl_put_span wrote. Empty on failure. */
static inline struct pl_span pl_cursor_span(struct pl_cursor *cursor)
{
    uint64_t length = pl_cursor_varint(cursor);
    const uint8_t *bytes = pl_cursor_take(cursor, length);
    return bytes ? (struct pl_span){(const char *)bytes, length} : (struct pl_span){"", 0};
}

/* A count of items that take a byte or more each; 0 and failure if the input cannot hold them. */
static inline size_t pl_cursor_count(struct pl_cursor *cursor)
{
    uint64_t count = pl_cursor_varint(cursor);
    return count <= pl_cursor_left(cursor) ? count : pl_cursor_fail(cursor);
}
