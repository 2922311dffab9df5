#include "trace/stream.h"

#include <fcntl.h>

#include "base/files.h"

size_t pl_ending_records(const struct pl_stream_ending *ending, struct pl_record *out)
{
    static const struct pl_op unfinished = {.code = PL_OP_UNFINISHED};
    const struct pl_thread_mark *mark = &ending->mark;
    size_t count = 0;
    if (mark->poll_sites)
        out[count++] = (struct pl_record){
            .type = PL_RECORD_POLLS, .count = mark->poll_sites, .polls = mark->polls};
    if (mark->polling_site)
        out[count++] = (struct pl_record){
            .type = PL_RECORD_ENTER, .id = ending->open_site, .time = ending->open_since};
    if (ending->open_site != PL_NONE) {
        out[count++] = (struct pl_record){.type = PL_RECORD_LEAVE,
                                          .id = ending->open_site,
                                          .time = ending->time,
                                          .count = 1,
                                          .ops = &unfinished};
        return count;
    }
    out[count++] = (struct pl_record){.type = PL_RECORD_PAUSE,
                                      .id = PL_PAUSE_ASLEEP,
                                      .time = ending->time,
                                      .ticks = ending->asleep};
    out[count++] = (struct pl_record){.type = PL_RECORD_END, .time = ending->time};
    return count;
}

void pl_stream_init(struct pl_stream *stream, const struct pl_run_thread *thread)
{
    *stream = (struct pl_stream){.thread = thread, .cursor = pl_cursor_over(NULL, 0)};
}

void pl_stream_deinit(struct pl_stream *stream)
{
    pl_decoder_deinit(&stream->decoder);
    pl_buffer_deinit(&stream->bytes);
    stream->cursor = pl_cursor_over(NULL, 0);
}

static bool is_at_hole(const struct pl_stream *stream)
{
    return !stream->damaged && stream->next_hole < stream->thread->holes.count &&
           stream->thread->holes.at[stream->next_hole].block == stream->next_block;
}

bool pl_stream_refill(struct pl_stream *stream)
{
    const struct pl_run_thread *thread = stream->thread;
    while (!stream->damaged && !pl_cursor_left(&stream->cursor) &&
           stream->next_block <= thread->blocks.count && !is_at_hole(stream)) {
        const pl_buffer *bytes = &thread->remainder;
        if (stream->next_block < thread->blocks.count) {
            PL_AUTO_FREE char *path = pl_format("%s" PL_LOG_ENDING, thread->process->stem);
            PL_AUTO_CLOSE int descriptor = open(path, O_RDONLY | O_CLOEXEC);
            stream->damaged =
                !pl_block_read(descriptor, &thread->blocks.at[stream->next_block], &stream->bytes);
            bytes = &stream->bytes;
        }
        stream->cursor = pl_cursor_over(bytes->at, bytes->count);
        stream->next_block++;
    }
    return pl_cursor_left(&stream->cursor) > 0;
}

static void cross_hole(struct pl_stream *stream, struct pl_record *record)
{
    const struct pl_trace_hole *hole = &stream->thread->holes.at[stream->next_hole];
    struct pl_decoder_position *at = &stream->decoder.at;
    struct pl_record records[PL_MAX_HOLE_RECORDS];
    if (!stream->next_in_hole)
        stream->before_hole = *at;
    size_t count = pl_hole_records(stream->thread, hole, &stream->before_hole, records);
    *record = records[stream->next_in_hole++];
    at->time = record->time;
    if (record->type >= PL_RECORD_ENTER)
        at->open_site = record->type == PL_RECORD_ENTER ? record->id + 1 : 0;
    if (stream->next_in_hole < count)
        return;
    pl_decoder_after_hole(hole, &stream->decoder);
    stream->next_in_hole = 0;
    stream->next_hole++;
}

bool pl_stream_made_up(struct pl_stream *stream, struct pl_record *record)
{
    if (is_at_hole(stream)) {
        cross_hole(stream, record);
        return true;
    }
    const struct pl_run_thread *thread = stream->thread;
    const struct pl_decoder *known = &thread->state->decoder;
    if (stream->damaged || !thread->trace_is_whole || !thread->ending.needed ||
        stream->decoder.sites.count + (thread->holes.count > 0) != known->sites.count ||
        stream->decoder.at.open_site != known->at.open_site)
        return false;
    struct pl_record records[PL_MAX_ENDING_RECORDS];
    if (stream->next_ending >= pl_ending_records(&thread->ending, records))
        return false;
    *record = records[stream->next_ending++];
    return true;
}
