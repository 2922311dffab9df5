#include "format/records.h"

static uint8_t *put_op(uint8_t *out, const struct pl_op *op, const struct pl_op *last)
{
    uint8_t *mask = out++;
    unsigned changed = 0;
#define PUT_IF_CHANGED(bit, now, before, stored) \
    if ((now) != (before)) {                     \
        changed |= 1U << (bit);                  \
        out = pl_put_varint(out, stored);        \
    }
    PUT_IF_CHANGED(0, op->head, last->head, op->head)
    PUT_IF_CHANGED(1, op->group, last->group, op->group)
    PUT_IF_CHANGED(2, op->peer, last->peer, pl_zigzag(op->peer))
    PUT_IF_CHANGED(3, op->tag, last->tag, pl_zigzag((int64_t)op->tag - last->tag))
    PUT_IF_CHANGED(4, op->bytes, last->bytes, op->bytes)
    PUT_IF_CHANGED(5, op->extra, last->extra, op->extra)
#undef PUT_IF_CHANGED
    *mask = (uint8_t)changed;
    return out;
}

uint8_t *pl_put_ops(uint8_t *out, const struct pl_op *ops, size_t count, const struct pl_op *last,
                    size_t last_count)
{
    static const struct pl_op zeroes;
    out = pl_put_varint(out, count);
    for (size_t i = 0; i < count; i++)
        out = put_op(out, &ops[i], i < last_count ? &last[i] : &zeroes);
    return out;
}

uint8_t *pl_put_stack(uint8_t *out, const uint64_t *frames, size_t depth,
                      struct pl_stack_memory *last)
{
    size_t shared = 0;
    while (shared < depth && shared < last->depth &&
           last->frames[shared] == frames[depth - 1 - shared])
        shared++;
    out = pl_put_varint(out, last->depth - shared);
    out = pl_put_varint(out, depth - shared);
    for (size_t i = shared; i < depth; i++) {
        uint64_t frame = frames[depth - 1 - i];
        out = pl_put_varint(pl_put_varint(out, pl_frame_module(frame)), pl_frame_address(frame));
        last->frames[i] = frame;
    }
    last->depth = depth;
    return out;
}

static uint8_t *put_text(uint8_t *out, const char *text)
{
    return pl_put_span(out, text, strnlen(text, PL_MAX_TEXT));
}

uint8_t *pl_put_site(uint8_t *out, unsigned kind_and_traits, const char *name)
{
    return put_text(pl_put_varint(pl_put_type(out, PL_RECORD_SITE), kind_and_traits), name);
}

uint8_t *pl_put_sample(uint8_t *out, enum pl_record_type type, uint64_t since, uint64_t ticks)
{
    return pl_put_varint(pl_put_mark(out, type, since), ticks);
}

uint8_t *pl_put_mark(uint8_t *out, enum pl_record_type type, uint64_t ticks)
{
    return pl_put_varint(pl_put_type(out, type), ticks);
}

uint8_t *pl_put_pause(uint8_t *out, enum pl_pause cause, uint64_t ticks)
{
    return pl_put_varint(pl_put_mark(out, PL_RECORD_PAUSE, ticks), cause);
}

uint8_t *pl_put_tally(uint8_t *out, uint32_t site, uint64_t count)
{
    return pl_put_varint(pl_put_mark(out, PL_RECORD_TALLY, count), site);
}

static uint8_t *put_numbers(uint8_t *out, const uint64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        out = pl_put_varint(out, numbers[i]);
    return out;
}

uint8_t *pl_put_buffered(uint8_t *out, uint32_t site, uint64_t count, const struct pl_op *op)
{
    return pl_put_ops(pl_put_varint(pl_put_mark(out, PL_RECORD_BUFFERED, count), site), op, 1, NULL,
                      0);
}

uint8_t *pl_put_counts(uint8_t *out, bool at_stack, const uint64_t *values, size_t count)
{
    out = pl_put_varint(pl_put_mark(out, PL_RECORD_COUNTS, at_stack), count);
    return put_numbers(out, values, count);
}

uint8_t *pl_put_polls(uint8_t *out, const struct pl_polls *polls, size_t count, uint64_t base)
{
    out = pl_put_varint(pl_put_type(out, PL_RECORD_POLLS), count);
    for (const struct pl_polls *run = polls; run < polls + count; run++) {
        const uint64_t fields[] = {run->site,
                                   run->count,
                                   pl_excess(run->first_start, base),
                                   pl_excess(run->last_start, run->first_start),
                                   pl_excess(run->last_end, run->last_start),
                                   run->timed,
                                   run->timed_ticks,
                                   run->brief,
                                   run->brief_ticks,
                                   run->min_ticks,
                                   run->max_ticks,
                                   run->off_cpu_ticks};
        for (size_t i = 0; i < PL_COUNT(fields); i++)
            out = pl_put_varint(out, fields[i]);
    }
    return out;
}

bool pl_polls_spin(const struct pl_polls *polls, size_t count)
{
    uint64_t first = UINT64_MAX;
    uint64_t last = 0;
    uint64_t inside = 0;
    uint64_t calls = 0;
    for (const struct pl_polls *run = polls; run < polls + count; run++) {
        first = PL_MIN(first, run->first_start);
        last = PL_MAX(last, PL_MAX(run->last_start, run->last_end));
        inside += pl_polls_inside(run);
        calls += run->count;
    }
    return calls > count && (double)inside >= 0.8 * (double)pl_excess(last, first);
}

static uint8_t *put_definition(uint8_t *out, enum pl_definition_type type, uint64_t number)
{
    return pl_put_varint(pl_put_varint(out, type), number);
}

uint8_t *pl_put_module(uint8_t *out, uint32_t number, const char *path, const char *build_id)
{
    return put_text(put_text(put_definition(out, PL_DEFINE_MODULE, number), path), build_id);
}

uint8_t *pl_put_property(uint8_t *out, const char *key, size_t key_length, const char *value)
{
    out = pl_put_varint(out, PL_DEFINE_PROPERTY);
    return put_text(pl_put_span(out, key, PL_MIN(key_length, PL_MAX_TEXT)), value);
}

uint8_t *pl_put_figure(uint8_t *out, enum pl_figure figure, uint64_t value)
{
    return pl_put_varint(put_definition(out, PL_DEFINE_FIGURE, figure), value);
}

uint8_t *pl_put_group(uint8_t *out, const struct pl_group_facts *facts)
{
    out = put_definition(out, PL_DEFINE_GROUP, facts->number);
    const uint64_t fields[] = {facts->id, facts->own_index, facts->size, facts->other_size,
                               facts->side};
    return put_numbers(out, fields, PL_COUNT(fields));
}

uint8_t *pl_put_members(uint8_t *out, uint32_t group, const struct pl_member_run *runs,
                        size_t count)
{
    out = pl_put_varint(put_definition(out, PL_DEFINE_MEMBERS, group), count);
    for (size_t i = 0; i < count; i++) {
        out = pl_put_varint(out, pl_zigzag(runs[i].first));
        out = pl_put_varint(out, pl_zigzag(runs[i].stride));
        out = pl_put_varint(out, runs[i].count);
    }
    return out;
}

uint8_t *pl_put_group_end(uint8_t *out, uint32_t group)
{
    return put_definition(out, PL_DEFINE_GROUP_END, group);
}

uint8_t *pl_put_object(uint8_t *out, const struct pl_object_facts *facts, const char *name)
{
    out = put_definition(out, PL_DEFINE_OBJECT, facts->number);
    return put_text(pl_put_varint(pl_put_varint(out, facts->stream), facts->site), name);
}

uint8_t *pl_put_switched_off(uint8_t *out, uint64_t frame)
{
    return pl_put_varint(pl_put_varint(out, PL_DEFINE_SWITCHED_OFF), frame);
}

uint8_t *pl_put_residence(uint8_t *out, const struct pl_residence *residence)
{
    const uint64_t fields[] = {PL_DEFINE_RESIDENCE, residence->ticks, residence->bytes,
                               residence->peak_bytes};
    return put_numbers(out, fields, PL_COUNT(fields));
}

uint8_t *pl_put_allocations(uint8_t *out, const struct pl_allocations *allocations)
{
    const uint64_t fields[] = {PL_DEFINE_ALLOCATIONS,     allocations->stream,
                               allocations->site,         allocations->calls,
                               allocations->bytes,        allocations->blocks_at_peak,
                               allocations->bytes_at_peak};
    return put_numbers(out, fields, PL_COUNT(fields));
}

uint8_t *pl_put_crash(uint8_t *out, const struct pl_crash *crash)
{
    const uint64_t fields[] = {PL_DEFINE_CRASH, crash->stream, crash->ticks,
                               crash->signal,   crash->code,   crash->address};
    out = put_numbers(put_numbers(out, fields, PL_COUNT(fields)), crash->registers, PL_REGISTERS);
    return put_numbers(pl_put_varint(out, crash->depth), crash->frames, crash->depth);
}
