#include "format/decoder.h"

void pl_decoder_deinit(struct pl_decoder *decoder)
{
    PL_RELEASE(decoder->sites);
    PL_RELEASE(decoder->stacks);
    PL_RELEASE(decoder->remembered);
    PL_RELEASE(decoder->names);
    PL_RELEASE(decoder->scratch);
    pl_map_deinit(&decoder->stack_index);
    *decoder = (struct pl_decoder){0};
}

/* Applies the stored differences to `op`. */
PL_HOT void read_op(struct pl_cursor *cursor, struct pl_op *op)
{
    unsigned changed = pl_cursor_byte(cursor);
    if (changed & 1 << 0)
        op->head = (uint32_t)pl_cursor_varint(cursor);
    if (changed & 1 << 1)
        op->group = (uint32_t)pl_cursor_varint(cursor);
    if (changed & 1 << 2)
        op->peer = (int32_t)pl_cursor_signed(cursor);
    if (changed & 1 << 3)
        op->tag = (int32_t)((uint32_t)op->tag + (uint32_t)pl_cursor_signed(cursor));
    if (changed & 1 << 4)
        op->bytes = pl_cursor_varint(cursor);
    if (changed & 1 << 5)
        op->extra = pl_cursor_varint(cursor);
    if (changed >> 6)
        pl_cursor_fail(cursor);
}

static void widen_memory(struct pl_decoder *decoder, struct pl_op_memory *memory, size_t needed)
{
    size_t first = decoder->remembered.count;
    size_t capacity = PL_MAX(needed, 2 * (size_t)memory->capacity);
    PL_EXTEND(decoder->remembered, first + capacity);
    for (size_t i = 0; i < memory->count; i++)
        decoder->remembered.at[first + i] = decoder->remembered.at[memory->first + i];
    memory->first = (uint32_t)first;
    memory->capacity = (uint16_t)capacity;
}

struct pl_cursor pl_decode_ops(struct pl_decoder *decoder, struct pl_cursor cursor,
                               struct pl_op_memory *memory)
{
    uint64_t count = pl_cursor_varint(&cursor);
    if (count > PL_MAX_OPS) {
        pl_cursor_fail(&cursor);
        return cursor;
    }
    if (count > memory->capacity)
        widen_memory(decoder, memory, count);
    for (size_t i = 0; i < count; i++) {
        struct pl_op *op = &decoder->remembered.at[memory->first + i];
        if (i >= memory->count)
            *op = (struct pl_op){0};
        read_op(&cursor, op);
    }
    memory->count = (uint16_t)count;
    return cursor;
}

static uint32_t read_stack(struct pl_decoder *decoder, struct pl_cursor *cursor)
{
    uint32_t node = decoder->at.stack - 1;
    uint32_t depth = node == PL_NONE ? 0 : decoder->stacks.at[node].depth;
    uint64_t dropped = pl_cursor_varint(cursor);
    uint64_t added = pl_cursor_varint(cursor);
    if (dropped > depth || added > PL_MAX_FRAMES - (depth - dropped)) {
        pl_cursor_fail(cursor);
        return PL_NONE;
    }
    for (; dropped; dropped--, depth--)
        node = decoder->stacks.at[node].parent;
    for (; added && !cursor->failed; added--) {
        uint32_t module = (uint32_t)pl_cursor_varint(cursor);
        uint64_t frame = pl_frame(module, pl_cursor_varint(cursor));
        struct pl_stack_node *child =
            PL_FIND_OR_ADD(decoder->stacks, decoder->stack_index, node, frame);
        *child = (struct pl_stack_node){frame, node, ++depth};
        node = (uint32_t)(child - decoder->stacks.at);
    }
    decoder->at.stack = node + 1;
    return node;
}

static uint32_t read_site(struct pl_decoder *decoder, struct pl_cursor *cursor)
{
    uint64_t kind = pl_cursor_varint(cursor);
    uint32_t traits = (uint32_t)kind & PL_TRAITS;
    kind -= traits;
    struct pl_span name = pl_cursor_span(cursor);
    uint32_t stack = read_stack(decoder, cursor);
    if (kind >= PL_KIND_COUNT)
        pl_cursor_fail(cursor);
    if (cursor->failed)
        return PL_NONE;
    PL_PUSH(decoder->sites, (struct pl_site_facts){.name = (uint32_t)decoder->names.count,
                                                   .kind = (uint32_t)kind,
                                                   .stack = stack,
                                                   .traits = traits});
    pl_buffer_add(&decoder->names, name.bytes, name.length);
    PL_PUSH(decoder->names, 0);
    return (uint32_t)decoder->sites.count - 1;
}

/* Reads a count of at most `most` items, and returns zeroed room for them. */
static void *read_list(struct pl_decoder *decoder, struct pl_cursor *cursor, size_t most,
                       size_t item_size, size_t *count)
{
    *count = pl_cursor_varint(cursor);
    if (*count > most)
        *count = pl_cursor_fail(cursor);
    decoder->scratch.count = 0;
    PL_EXTEND(decoder->scratch, (*count + 1) * item_size);
    return decoder->scratch.at;
}

static void read_further_ops(struct pl_decoder *decoder, struct pl_cursor *cursor,
                             struct pl_record *record)
{
    struct pl_op *ops = read_list(decoder, cursor, PL_MAX_OPS, sizeof *ops, &record->count);
    for (size_t i = 0; i < record->count; i++)
        read_op(cursor, &ops[i]);
    record->ops = ops;
}

static void read_polls(struct pl_decoder *decoder, struct pl_cursor *cursor,
                       struct pl_record *record)
{
    struct pl_polls *polls =
        read_list(decoder, cursor, PL_MAX_POLL_SITES, sizeof *polls, &record->count);
    for (struct pl_polls *run = polls; run < polls + record->count; run++) {
        run->site = pl_cursor_varint(cursor);
        run->count = pl_cursor_varint(cursor);
        run->first_start = decoder->at.time + pl_cursor_varint(cursor);
        run->last_start = run->first_start + pl_cursor_varint(cursor);
        run->last_end = run->last_start + pl_cursor_varint(cursor);
        run->timed = pl_cursor_varint(cursor);
        run->timed_ticks = pl_cursor_varint(cursor);
        run->brief = pl_cursor_varint(cursor);
        run->brief_ticks = pl_cursor_varint(cursor);
        run->min_ticks = pl_cursor_varint(cursor);
        run->max_ticks = pl_cursor_varint(cursor);
        run->off_cpu_ticks = pl_cursor_varint(cursor);
        if (run->site >= decoder->sites.count)
            pl_cursor_fail(cursor);
    }
    record->polls = polls;
    decoder->at.poll_records++;
}

static void read_counts(struct pl_decoder *decoder, struct pl_cursor *cursor,
                        struct pl_record *record)
{
    record->id = pl_cursor_varint(cursor) ? decoder->at.stack - 1 : PL_NONE;
    uint64_t *values = read_list(decoder, cursor, PL_MAX_COUNTERS, sizeof *values, &record->count);
    for (size_t i = 0; i < record->count; i++)
        values[i] = pl_cursor_varint(cursor);
    record->values = values;
}

static bool may_come_now(const struct pl_decoder_position *at, uint64_t type)
{
    if (!at->begun || at->ended)
        return !at->begun && type == PL_RECORD_BEGIN;
    switch (type) {
    case PL_RECORD_PAUSE:
    case PL_RECORD_COUNTS:
        return true;
    case PL_RECORD_OPS:
        return at->open_site != 0;
    case PL_RECORD_END:
    case PL_RECORD_SITE:
    case PL_RECORD_POLLS:
    case PL_RECORD_SAMPLE:
    case PL_RECORD_SLEEP:
    case PL_RECORD_TALLY:
    case PL_RECORD_BUFFERED:
        return !at->open_site;
    default:
        return false;
    }
}

struct pl_cursor pl_decode_other(struct pl_decoder *decoder, struct pl_cursor cursor, uint64_t type,
                                 struct pl_record *record)
{
    struct pl_decoder_position *at = &decoder->at;
    *record = (struct pl_record){.time = at->time};
    if (!may_come_now(at, type)) {
        pl_cursor_fail(&cursor);
        return cursor;
    }
    record->type = (enum pl_record_type)type;
    switch (record->type) {
    case PL_RECORD_BEGIN:
        record->time = at->begin = at->time = pl_cursor_varint(&cursor);
        at->begun = 1;
        break;
    case PL_RECORD_END:
        record->time = at->time += pl_cursor_varint(&cursor);
        at->ended = 1;
        break;
    case PL_RECORD_SITE:
        record->id = read_site(decoder, &cursor);
        break;
    case PL_RECORD_OPS:
        read_further_ops(decoder, &cursor, record);
        break;
    case PL_RECORD_POLLS:
        read_polls(decoder, &cursor, record);
        break;
    case PL_RECORD_COUNTS:
        read_counts(decoder, &cursor, record);
        break;
    case PL_RECORD_PAUSE:
    case PL_RECORD_TALLY:
    case PL_RECORD_BUFFERED:
        record->ticks = pl_cursor_varint(&cursor);
        record->id = (uint32_t)pl_cursor_varint(&cursor);
        if (record->id >= (type == PL_RECORD_PAUSE ? PL_PAUSE_COUNT : decoder->sites.count))
            pl_cursor_fail(&cursor);
        if (type == PL_RECORD_BUFFERED)
            read_further_ops(decoder, &cursor, record);
        break;
    default:
        record->time += pl_cursor_varint(&cursor);
        record->ticks = pl_cursor_varint(&cursor);
        record->id = read_stack(decoder, &cursor);
        break;
    }
    return cursor;
}
