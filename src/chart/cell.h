/* The pieces of a thread's row in the timeline. They follow each other without gaps.
 *
 * A span is one activity in one call path. A summary stands for several cells. The viewer reads
 * the same bytes, in web/src/timeline/strips.ts. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

enum pl_doing {
    PL_DOES_COMPUTE,
    PL_DOES_WAIT,
    PL_DOES_TRANSFER,
    PL_DOES_IO,
    PL_DOES_SLEEP,
    PL_DOES_START_OR_END,
    PL_DOES_UNKNOWN,
    /* A summary has no share for the unknown, and one for the critical path in its place. */
    PL_SHARE_CRITICAL = PL_DOES_UNKNOWN,
    PL_SHARE_COUNT
};

/* A summary's head has a bit for each share that it has, from bit 1. A span's has its pl_doing
 * there, and these. */
enum {
    PL_CELL_SUMMARY = 1 << 0,
    PL_CELL_DETAILED = 1 << 4,
    PL_CELL_CRITICAL = 1 << 5, /* for a wait: the critical path comes from its partner */
    PL_CELL_TYPICAL = 1 << 6,  /* the path is the usual one of such gaps, and was not seen here */
};

enum {
    PL_WHOLE_SHARE = 255
};

struct pl_cell {
    int64_t length;
    uint32_t head;
    uint32_t path; /* or PL_NONE; for a summary, that with the most time */
    uint8_t shares[PL_SHARE_COUNT];
    /* Varints. For a wait: its pattern, and the lane that it waited for. For a call: 1 + its peer,
     * its bytes, and for each message that it received the sender's lane, the time from the start
     * of the send to the end of the cell, and the bytes. */
    struct pl_span details;
};

static inline uint32_t pl_span_head(enum pl_doing doing, unsigned flags)
{
    return (uint32_t)doing << 1 | flags;
}

static inline enum pl_doing pl_doing_of(const struct pl_cell *span)
{
    return (enum pl_doing)PL_MIN(span->head >> 1 & 7, PL_DOES_UNKNOWN);
}

void pl_put_cell(pl_buffer *out, const struct pl_cell *cell);

/* False at the end, or at bad bytes. */
PL_HOT bool pl_read_cell(struct pl_cursor *cursor, struct pl_cell *cell)
{
    if (!pl_cursor_left(cursor))
        return false;
    cell->head = pl_cursor_byte(cursor);
    cell->length = (int64_t)(pl_cursor_varint(cursor) & ((UINT64_C(1) << 54) - 1));
    cell->path = (uint32_t)pl_cursor_varint(cursor) - 1;
    if (cell->head & PL_CELL_SUMMARY)
        for (int i = 0; i < PL_SHARE_COUNT; i++)
            cell->shares[i] = cell->head >> i & 2 ? pl_cursor_byte(cursor) : 0;
    else if (cell->head & PL_CELL_DETAILED)
        cell->details = pl_cursor_span(cursor);
    return !cursor->failed;
}

enum {
    PL_RIVAL_PATHS = 8
};

/* Cells that are being merged. Zeroed, it has none. */
struct pl_blend {
    int64_t length;
    uint32_t count, rival_count;
    double times[PL_SHARE_COUNT];
    struct pl_rival {
        uint32_t path;
        int64_t time;
    } rivals[PL_RIVAL_PATHS];
};

void pl_blend_cell(struct pl_blend *blend, const struct pl_cell *cell);

/* The same without the rounding of a summary's shares. */
void pl_blend_blend(struct pl_blend *blend, const struct pl_blend *more);
struct pl_cell pl_summarise_blend(const struct pl_blend *blend);

static inline void pl_empty_blend(struct pl_blend *blend)
{
    memset(blend, 0, offsetof(struct pl_blend, rivals));
}
