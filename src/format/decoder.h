/* Turns a thread's stream back into records. Every id in a record that it returns is valid, and
 * calls are properly paired, whatever the bytes were. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/map.h"
#include "format/records.h"

/* A node of the tree of stacks. Parents come before their children. */
struct pl_stack_node {
    uint64_t frame;
    uint32_t parent; /* PL_NONE for an outermost frame */
    uint32_t depth;
};

/* A stretch of pl_decoder.remembered. */
struct pl_op_memory {
    uint32_t first;
    uint16_t count, capacity;
};

/* A kind of call at one call path. */
struct pl_site_facts {
    uint32_t name; /* an offset into pl_decoder.names */
    uint32_t kind;
    uint32_t stack; /* PL_NONE if it has no frames */
    struct pl_op_memory entering, leaving;
    uint32_t traits;
};

struct pl_decoder_position {
    uint64_t offset;       /* in the stream; the caller advances it */
    uint64_t begin, time;  /* of the thread, and of its latest event */
    uint64_t poll_records; /* how many there were */
    uint32_t open_site;    /* 1 + the site of the call in progress, or 0 */
    uint32_t stack;        /* 1 + the latest stack, or 0 */
    uint32_t begun, ended;
};

/* A zeroed decoder stands at the start of a stream. */
struct pl_decoder {
    struct pl_decoder_position at;
    PL_ARRAY(struct pl_site_facts) sites;
    PL_ARRAY(struct pl_stack_node) stacks;
    PL_ARRAY(struct pl_op) remembered;
    pl_buffer names;
    struct pl_map stack_index;
    pl_buffer scratch;
};

/* Its pointers are valid until the decoder's next record. */
struct pl_record {
    enum pl_record_type type;
    uint32_t id;    /* a site, a stack or a pause's cause; for counts, a stack or PL_NONE */
    uint64_t time;  /* that of the latest event, for records that have none */
    uint64_t ticks; /* a sample's weight; the length of a sleep or pause; a tally's calls */
    size_t count;   /* of `ops`, `polls` or `values` */
    const struct pl_op *ops;
    union {
        const struct pl_polls *polls;
        const uint64_t *values;
    };
};

void pl_decoder_deinit(struct pl_decoder *decoder);

static inline const char *pl_site_name(const struct pl_decoder *decoder, uint32_t site)
{
    return (const char *)decoder->names.at + decoder->sites.at[site].name;
}

static inline const struct pl_op *pl_remembered_ops(const struct pl_decoder *decoder,
                                                    struct pl_op_memory memory)
{
    return memory.count ? decoder->remembered.at + memory.first : NULL;
}

/* Parts of pl_decode. They take and return the cursor by value, to keep it in registers. */
struct pl_cursor pl_decode_ops(struct pl_decoder *decoder, struct pl_cursor cursor,
                               struct pl_op_memory *memory);
struct pl_cursor pl_decode_other(struct pl_decoder *decoder, struct pl_cursor cursor, uint64_t type,
                                 struct pl_record *record);

/* A call that is written as an entry and an exit alone, with the operations of its site's last. */
struct pl_repeated_call {
    uint32_t site;
    uint64_t gap, duration;
};

/* Most of a busy stream is such calls, and they can be read at once. False, with nothing consumed,
 * if something else comes next. The caller keeps the decoder's time. No call may be open. */
PL_HOT bool pl_decode_repeated_call(const struct pl_decoder *decoder, struct pl_cursor *cursor,
                                    struct pl_repeated_call *call)
{
    uint64_t numbers[3];
    struct pl_cursor rest = *cursor;
    if (!pl_cursor_three_small(&rest, numbers) || numbers[0] & 3 || (numbers[2] & 7) != 1 ||
        numbers[0] >> 2 >= decoder->sites.count)
        return false;
    *call = (struct pl_repeated_call){(uint32_t)(numbers[0] >> 2), numbers[1], numbers[2] >> 3};
    *cursor = rest;
    return true;
}

/* Reads one record. False if the bytes are no valid record; the decoder is of no use after that. */
PL_HOT bool pl_decode(struct pl_decoder *decoder, struct pl_cursor *cursor,
                      struct pl_record *record)
{
    uint64_t head = pl_cursor_varint(cursor);
    struct pl_op_memory *memory;
    bool new_ops;
    if (!(head & 1)) {
        uint64_t gap = pl_cursor_varint(cursor);
        if (PL_UNLIKELY(head >> 2 >= decoder->sites.count || decoder->at.open_site))
            return pl_cursor_fail(cursor);
        record->type = PL_RECORD_ENTER;
        record->id = (uint32_t)(head >> 2);
        decoder->at.open_site = record->id + 1;
        decoder->at.time += gap;
        memory = &decoder->sites.at[record->id].entering;
        new_ops = head & 2;
    } else if (PL_LIKELY(!(head & 2))) {
        if (PL_UNLIKELY(!decoder->at.open_site))
            return pl_cursor_fail(cursor);
        record->type = PL_RECORD_LEAVE;
        record->id = decoder->at.open_site - 1;
        decoder->at.open_site = 0;
        decoder->at.time += head >> 3;
        memory = &decoder->sites.at[record->id].leaving;
        new_ops = head & 4;
    } else {
        struct pl_record other;
        *cursor = pl_decode_other(decoder, *cursor, head >> 2, &other);
        *record = other;
        return !cursor->failed;
    }
    if (new_ops)
        *cursor = pl_decode_ops(decoder, *cursor, memory);
    record->time = decoder->at.time;
    record->ticks = 0;
    record->count = memory->count;
    record->ops = pl_remembered_ops(decoder, *memory);
    record->polls = NULL;
    return !cursor->failed;
}
