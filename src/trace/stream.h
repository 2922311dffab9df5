/* Reads a thread's trace as records, holding one block at a time and no descriptor. */
#pragma once

#include "trace/holes.h"

enum {
    PL_MAX_ENDING_RECORDS = 3
};

/* The records that close a stream which has no end record. They point into `ending`. */
size_t pl_ending_records(const struct pl_stream_ending *ending, struct pl_record *out);

struct pl_stream {
    const struct pl_run_thread *thread;
    struct pl_decoder decoder;
    struct pl_cursor cursor;
    pl_buffer bytes;
    size_t next_block, next_ending;
    size_t next_hole, next_in_hole;
    struct pl_decoder_position before_hole;
    bool damaged;
};

void pl_stream_init(struct pl_stream *stream, const struct pl_run_thread *thread);
void pl_stream_deinit(struct pl_stream *stream);

/* Parts of pl_stream_next. */
bool pl_stream_refill(struct pl_stream *stream);
bool pl_stream_made_up(struct pl_stream *stream, struct pl_record *record);

/* False at the end of the trace, or at damage. Sites and stacks are those of the thread's state. */
PL_HOT bool pl_stream_next(struct pl_stream *stream, struct pl_record *record)
{
    if (PL_UNLIKELY(!pl_cursor_left(&stream->cursor)) && !pl_stream_refill(stream))
        return pl_stream_made_up(stream, record);
    const struct pl_decoder *known = &stream->thread->state->decoder;
    if (PL_LIKELY(pl_decode(&stream->decoder, &stream->cursor, record) &&
                  stream->decoder.sites.count <= known->sites.count &&
                  stream->decoder.stacks.count <= known->stacks.count))
        return true;
    stream->damaged = true;
    return pl_cursor_fail(&stream->cursor);
}
