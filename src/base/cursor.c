#include "base/cursor.h"

uint64_t pl_cursor_varint_slowly(struct pl_cursor *cursor)
{
    uint8_t first = pl_cursor_byte(cursor);
    unsigned further = first ? (unsigned)__builtin_ctz(first) : 8;
    uint64_t rest = 0;
    if (!pl_cursor_copy(cursor, &rest, further))
        return 0;
    return first ? (rest << 8 | first) >> (further + 1) : rest;
}
