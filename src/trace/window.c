#include "trace/window.h"

#include "trace/stream.h"

struct clipper {
    struct pl_fold *fold;
    struct pl_stream stream;
    uint64_t from, to;                 /* in ticks */
    uint64_t latest;                   /* the time of the latest record */
    uint64_t unplaced[PL_PAUSE_COUNT]; /* pauses that lie between `latest` and the next record */
    bool open;                         /* the fold has begun */
};

static uint64_t ticks_at(const struct pl_clock *clock, const struct pl_run_thread *thread,
                         int64_t time)
{
    uint64_t low = thread->begin;
    for (uint64_t high = PL_MAX(thread->end, low); low < high;) {
        uint64_t middle = low + (high - low) / 2;
        if (pl_thread_time(clock, thread, middle) < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The part of `amount`, spread evenly from `start` to `end`, that lies in the window. */
static uint64_t part_inside(const struct clipper *clipper, uint64_t amount, uint64_t start,
                            uint64_t end)
{
    if (start >= clipper->from && end <= clipper->to)
        return amount;
    double inside = (double)pl_excess(PL_MIN(end, clipper->to), PL_MAX(start, clipper->from));
    double part = end > start ? (double)amount * inside / (double)(end - start) + 0.5 : 0;
    return (uint64_t)PL_MIN(part, 0x1p62);
}

static void fold(struct clipper *clipper, struct pl_record record)
{
    const struct pl_decoder *decoder = &clipper->stream.decoder;
    if (!clipper->open) {
        clipper->open = true;
        pl_fold_record(clipper->fold, decoder,
                       &(struct pl_record){.type = PL_RECORD_BEGIN, .time = clipper->from});
    }
    record.time = PL_MIN(PL_MAX(record.time, clipper->from), clipper->to);
    pl_fold_record(clipper->fold, decoder, &record);
}

static void place_pauses(struct clipper *clipper, uint64_t time)
{
    for (uint32_t cause = 0; cause < PL_PAUSE_COUNT; cause++) {
        uint64_t ticks = part_inside(clipper, clipper->unplaced[cause], clipper->latest, time);
        if (ticks)
            fold(clipper, (struct pl_record){.type = PL_RECORD_PAUSE, .id = cause, .ticks = ticks});
        clipper->unplaced[cause] = 0;
    }
    clipper->latest = PL_MAX(clipper->latest, time);
}

static void fold_polls(struct clipper *clipper, struct pl_record record)
{
    struct pl_polls parts[PL_MAX_POLL_SITES];
    for (size_t i = 0; i < record.count; i++) {
        struct pl_polls *part = &parts[i];
        *part = record.polls[i];
        uint64_t start = part->first_start;
        uint64_t end = PL_MAX(part->last_start, part->last_end);
        part->timed_ticks = part_inside(clipper, pl_polls_inside(part), start, end);
        part->timed = part->count = part_inside(clipper, part->count, start, end);
        part->off_cpu_ticks = part_inside(clipper, part->off_cpu_ticks, start, end);
        part->first_start = PL_MAX(start, clipper->from);
        part->last_start = part->last_end = PL_MIN(end, clipper->to);
    }
    record.polls = parts;
    fold(clipper, record);
}

/* False once the window is over. */
static bool clip(struct clipper *clipper, struct pl_record record)
{
    if (record.type == PL_RECORD_PAUSE) {
        clipper->unplaced[record.id] += record.ticks;
        return true;
    }
    if (record.type != PL_RECORD_SITE && record.type != PL_RECORD_OPS &&
        record.type != PL_RECORD_POLLS &&
        (record.type < PL_RECORD_TALLY || record.type > PL_RECORD_COUNTS))
        place_pauses(clipper, record.time);
    bool before = record.time < clipper->from ||
                  (record.time == clipper->from && record.type == PL_RECORD_LEAVE);
    switch (record.type) {
    case PL_RECORD_POLLS:
        fold_polls(clipper, record);
        return true;
    case PL_RECORD_SLEEP:
        record.ticks =
            part_inside(clipper, record.ticks, pl_excess(record.time, record.ticks), record.time);
        if (record.ticks)
            fold(clipper, record);
        return true;
    case PL_RECORD_TALLY:
    case PL_RECORD_BUFFERED:
    case PL_RECORD_COUNTS:
        record.time = clipper->latest;
        if (record.time >= clipper->from && record.time <= clipper->to)
            fold(clipper, record);
        return true;
    case PL_RECORD_SAMPLE:
        if (!before && record.time <= clipper->to)
            fold(clipper, record);
        return true;
    case PL_RECORD_OPS:
        fold(clipper, record);
        return true;
    case PL_RECORD_ENTER:
    case PL_RECORD_END:
        if (record.time >= clipper->to)
            record.type = PL_RECORD_END;
        if (!before)
            fold(clipper, record);
        return record.type != PL_RECORD_END;
    case PL_RECORD_LEAVE:
        if (before) {
            clipper->fold->now.previous = record.id + 1;
            clipper->fold->interval_ops.count = 0;
        } else {
            fold(clipper, record);
        }
        return record.time < clipper->to;
    default:
        return true;
    }
}

void pl_fold_window(const struct pl_run *run, const struct pl_run_thread *thread,
                    struct pl_window window, struct pl_fold *out)
{
    const struct pl_clock *clock = pl_clock_of(run, thread);
    struct clipper clipper = {.fold = out,
                              .from = ticks_at(clock, thread, window.from),
                              .to = ticks_at(clock, thread, window.to),
                              .latest = thread->begin};
    PL_EXTEND(out->sites, thread->state->decoder.sites.count);
    pl_stream_init(&clipper.stream, thread);
    struct pl_record record;
    while (clipper.from < clipper.to && pl_stream_next(&clipper.stream, &record) &&
           clip(&clipper, record))
        continue;
    pl_stream_deinit(&clipper.stream);
}
