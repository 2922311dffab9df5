#include "format/checkpoint.h"

/* Items are stored as they lie in memory, each list behind its item size. So a later version may
 * add fields at the end of an item, and reads zeroes for them in older runs. */
_Static_assert(sizeof(struct pl_decoder_position) == 48 && sizeof(struct pl_site_facts) == 32 &&
                   sizeof(struct pl_stack_node) == 16 && sizeof(struct pl_fold_interval) == 176 &&
                   sizeof(struct pl_site_totals) == 224 && sizeof(struct pl_gap_totals) == 48 &&
                   sizeof(struct pl_sample_totals) == 32 &&
                   sizeof(struct pl_traffic_totals) == 40 && sizeof(struct pl_open_request) == 56 &&
                   sizeof(struct pl_foreign_end) == 24 && sizeof(struct pl_file_totals) == 40 &&
                   sizeof(struct pl_count_totals) == 72 && sizeof(struct pl_open_scope) == 16 &&
                   sizeof(struct pl_channel) == 32 && sizeof(struct pl_meetings) == 176 &&
                   sizeof(struct pl_hold) == 40,
               "part of the run format");

#define THREAD_LISTS(X)              \
    X(thread->decoder.sites)         \
    X(thread->decoder.stacks)        \
    X(thread->decoder.remembered)    \
    X(thread->decoder.names)         \
    X(thread->fold.sites)            \
    X(thread->fold.gaps)             \
    X(thread->fold.samples)          \
    X(thread->fold.interval_samples) \
    X(thread->fold.traffic)          \
    X(thread->fold.interval_ops)     \
    X(thread->fold.recent_requests)  \
    X(thread->fold.old_requests)     \
    X(thread->fold.foreign_ends)     \
    X(thread->fold.files)            \
    X(thread->fold.counts)           \
    X(thread->fold.open_scopes[0])   \
    X(thread->fold.open_scopes[1])   \
    X(thread->fold.ledger.channels)  \
    X(thread->fold.ledger.meetings)  \
    X(thread->fold.ledger.holds)

static void write_list(pl_buffer *out, const void *items, size_t count, size_t item_size)
{
    pl_buffer_varint(out, item_size);
    pl_buffer_span(out, items, count * item_size);
}

static void write_definitions(const struct pl_definitions *definitions, pl_buffer *out)
{
    PL_AUTO_BUFFER records = {0};
    pl_definitions_write(definitions, &records);
    pl_buffer_varint(out, definitions->offset);
    pl_buffer_span(out, records.at, records.count);
}

void pl_checkpoint_write(const struct pl_state *state, pl_buffer *out)
{
    write_definitions(&state->definitions, out);
    write_definitions(&state->observed, out);
    pl_buffer_varint(out, state->threads.count);
    PL_EACH (thread, state->threads) {
        pl_buffer_varint(out, thread->stream);
        pl_buffer_varint(out, thread->broken);
        pl_buffer_span(out, &thread->decoder.at, sizeof thread->decoder.at);
        pl_buffer_span(out, &thread->fold.now, sizeof thread->fold.now);
#define WRITE_LIST(list) write_list(out, (list).at, (list).count, sizeof *(list).at);
        THREAD_LISTS(WRITE_LIST)
    }
}

static void read_item(struct pl_cursor *cursor, void *item, size_t size)
{
    struct pl_span span = pl_cursor_span(cursor);
    memcpy(item, span.bytes, PL_MIN(span.length, size));
}

static void *read_list(struct pl_cursor *cursor, size_t item_size, size_t *count)
{
    uint64_t stored_size = pl_cursor_varint(cursor);
    struct pl_span span = pl_cursor_span(cursor);
    *count = stored_size && stored_size >= item_size / 4 ? span.length / stored_size
                                                         : pl_cursor_fail(cursor);
    char *items = *count ? pl_alloc(*count, item_size) : NULL;
    for (size_t i = 0; i < *count; i++)
        memcpy(items + i * item_size, span.bytes + i * stored_size, PL_MIN(stored_size, item_size));
    return items;
}

static bool index_or_none(uint32_t index, size_t count)
{
    return index == PL_NONE || index < count;
}

static bool memory_is_sound(const struct pl_decoder *decoder, struct pl_op_memory memory)
{
    return memory.count <= memory.capacity && memory.capacity <= 2 * PL_MAX_OPS &&
           (size_t)memory.first + memory.capacity <= decoder->remembered.count;
}

static bool decoder_is_sound(const struct pl_decoder *decoder)
{
    for (size_t i = 0; i < decoder->stacks.count; i++) {
        const struct pl_stack_node *node = &decoder->stacks.at[i];
        if (!index_or_none(node->parent, i) || node->depth > PL_MAX_FRAMES ||
            node->depth !=
                (node->parent == PL_NONE ? 1 : decoder->stacks.at[node->parent].depth + 1))
            return false;
    }
    PL_EACH (site, decoder->sites)
        if (site->name >= decoder->names.count || site->kind >= PL_KIND_COUNT ||
            !index_or_none(site->stack, decoder->stacks.count) ||
            !memory_is_sound(decoder, site->entering) || !memory_is_sound(decoder, site->leaving))
            return false;
    return (!decoder->names.count || !PL_LAST(decoder->names)) &&
           decoder->at.open_site <= decoder->sites.count &&
           decoder->at.stack <= decoder->stacks.count;
}

static bool fold_is_sound(const struct pl_fold *fold, const struct pl_decoder *decoder)
{
    size_t sites = decoder->sites.count;
    bool sound =
        fold->sites.count == sites && fold->now.previous <= sites &&
        (!fold->recent_requests.count || fold->recent_requests.count == PL_RECENT_REQUESTS);
    PL_EACH (gap, fold->gaps)
        sound &= index_or_none(gap->before, sites) && index_or_none(gap->after, sites);
    PL_EACH (sample, fold->samples)
        sound &=
            sample->gap < fold->gaps.count && index_or_none(sample->stack, decoder->stacks.count);
    PL_EACH (sample, fold->interval_samples)
        sound &= index_or_none(sample->stack, decoder->stacks.count);
    PL_EACH (row, fold->traffic)
        sound &= row->site < sites && row->size_class <= pl_size_class(UINT64_MAX);
    PL_EACH (row, fold->files)
        sound &= row->site < sites;
    const size_t holders[] = {sites, decoder->stacks.count, fold->gaps.count};
    PL_EACH (row, fold->counts)
        sound &= (size_t)row->sort < PL_COUNT(holders) && row->holder < holders[row->sort];
    PL_EACH (request, fold->recent_requests)
        sound &= !request->number || request->site < sites;
    PL_EACH (request, fold->old_requests)
        sound &= request->site < sites;
    PL_EACH (row, fold->ledger.channels)
        sound &= row->site < sites && row->direction <= PL_AWAITED;
    PL_EACH (row, fold->ledger.meetings)
        for (size_t i = 0; i < PL_KEPT_MEETINGS; i++)
            sound &= row->latest[i].site < sites;
    PL_EACH (hold, fold->ledger.holds)
        sound &= hold->site < sites;
    return sound && fold->now.sampled_stack <= decoder->stacks.count;
}

static bool read_thread(struct pl_cursor *cursor, struct pl_state *state)
{
    size_t known = state->threads.count;
    struct pl_thread_state *thread = pl_state_thread(state, (uint32_t)pl_cursor_varint(cursor));
    if (state->threads.count == known || thread->stream == PL_DEFINITION_STREAM ||
        thread->stream == PL_KEEPER_STREAM)
        return false;
    thread->broken = pl_cursor_varint(cursor) != 0;
    read_item(cursor, &thread->decoder.at, sizeof thread->decoder.at);
    read_item(cursor, &thread->fold.now, sizeof thread->fold.now);
#define READ_LIST(list)                                              \
    (list).at = read_list(cursor, sizeof *(list).at, &(list).count); \
    (list).capacity = (list).count;
    THREAD_LISTS(READ_LIST)
    if (cursor->failed || !decoder_is_sound(&thread->decoder) ||
        !fold_is_sound(&thread->fold, &thread->decoder))
        return false;
    for (uint32_t i = 0; i < thread->decoder.stacks.count; i++) {
        const struct pl_stack_node *node = &thread->decoder.stacks.at[i];
        pl_map_set(&thread->decoder.stack_index, node->parent, node->frame, i);
    }
    pl_fold_index(&thread->fold);
    return true;
}

static bool read_definitions(struct pl_cursor *cursor, struct pl_definitions *definitions)
{
    uint64_t offset = pl_cursor_varint(cursor);
    struct pl_span span = pl_cursor_span(cursor);
    struct pl_cursor records = pl_cursor_over(span.bytes, span.length);
    bool sound = pl_definitions_read(definitions, &records);
    definitions->offset = offset;
    return sound;
}

bool pl_checkpoint_read(struct pl_cursor *cursor, struct pl_state *state)
{
    bool sound =
        read_definitions(cursor, &state->definitions) && read_definitions(cursor, &state->observed);
    for (size_t left = pl_cursor_count(cursor); sound && left; left--)
        sound = read_thread(cursor, state);
    if (sound && !cursor->failed)
        return true;
    pl_state_deinit(state);
    return false;
}
