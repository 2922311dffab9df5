#include "trace/events.h"

void pl_event_reader_init(struct pl_event_reader *reader, const struct pl_run *run,
                          const struct pl_run_thread *thread)
{
    *reader = (struct pl_event_reader){.clock = pl_clock_of(run, thread), .event.thread = thread};
    pl_stream_init(&reader->stream, thread);
}

void pl_event_reader_deinit(struct pl_event_reader *reader)
{
    pl_stream_deinit(&reader->stream);
    PL_RELEASE(reader->ops);
    PL_RELEASE(reader->polls);
    PL_RELEASE(reader->asides.sightings);
}

PL_HOT const struct pl_event *finish_event(struct pl_event_reader *reader, uint64_t end_ticks)
{
    struct pl_event *event = &reader->event;
    event->end_ticks = end_ticks;
    event->start = pl_thread_time(reader->clock, event->thread, event->start_ticks);
    event->end = pl_thread_time(reader->clock, event->thread, end_ticks);
    event->inside = event->end - event->start;
    event->ops = reader->ops.at;
    event->op_count = reader->ops.count;
    event->asides = &reader->asides;
    event->failed_polls = 0;
    return event;
}

static const struct pl_event *next_polls(struct pl_event_reader *reader)
{
    const struct pl_polls *polls = &reader->polls.at[--reader->polls.count];
    struct pl_event *event = &reader->event;
    event->site = (uint32_t)polls->site;
    event->start_ticks = polls->first_start;
    finish_event(reader, PL_MAX(polls->last_start, polls->last_end));
    int64_t inside = pl_bounded_time((double)pl_polls_inside(polls) * reader->clock->ns_per_tick);
    event->inside = PL_MIN(inside, event->inside);
    event->failed_polls = PL_MAX(polls->count, 1);
    event->spinning = reader->spinning;
    return event;
}

PL_HOT void add_ops(struct pl_event_reader *reader, const struct pl_record *record)
{
    for (size_t i = 0; i < record->count; i++)
        *PL_APPEND(reader->ops) = record->ops[i];
}

static int by_stack(const void *left, const void *right)
{
    const struct pl_sighting *a = left;
    const struct pl_sighting *b = right;
    return PL_COMPARE(pl_pair(a->stack, a->is_sleep), pl_pair(b->stack, b->is_sleep));
}

/* Keeps one of each stack, with its earliest time, so that hours without a call take no room. */
static void merge_sightings(struct pl_asides *asides)
{
    PL_SORT(asides->sightings, by_stack);
    size_t kept = 0;
    PL_EACH (next, asides->sightings) {
        struct pl_sighting *last = kept ? &asides->sightings.at[kept - 1] : NULL;
        if (last && !by_stack(last, next)) {
            last->ticks = PL_MIN(last->ticks, next->ticks);
            last->weight += next->weight;
        } else {
            asides->sightings.at[kept++] = *next;
        }
    }
    asides->sightings.count = kept;
    PL_RESERVE(asides->sightings, 2 * kept);
}

static void add_aside(struct pl_event_reader *reader, const struct pl_record *record)
{
    enum {
        MANY_SIGHTINGS = 1 << 15
    };
    struct pl_asides *asides = &reader->asides;
    bool in_call = reader->stream.decoder.at.open_site;
    asides->any = true;
    if (record->type == PL_RECORD_PAUSE) {
        asides->pauses[in_call][record->id] += record->ticks;
        return;
    }
    if (!reader->keeps_all_sightings &&
        asides->sightings.count >= PL_MAX(asides->sightings.capacity, MANY_SIGHTINGS))
        merge_sightings(asides);
    PL_PUSH(asides->sightings, (struct pl_sighting){record->time, record->ticks, record->id,
                                                    record->type == PL_RECORD_SLEEP});
}

const struct pl_event *pl_next_event(struct pl_event_reader *reader)
{
    struct pl_asides *asides = &reader->asides;
    if (PL_UNLIKELY(asides->any) && reader->has_given_call) {
        memset(asides->pauses, 0, sizeof asides->pauses);
        asides->sightings.count = 0;
        asides->any = false;
    }
    reader->has_given_call = false;
    reader->ops.count = 0;
    reader->event.mishap = 0;
    struct pl_record record;
    while (!reader->polls.count && pl_stream_next(&reader->stream, &record)) {
        if (record.type == PL_RECORD_ENTER) {
            reader->event.site = record.id;
            reader->event.start_ticks = record.time;
            add_ops(reader, &record);
        } else if (record.type == PL_RECORD_LEAVE) {
            if (PL_UNLIKELY(record.count && pl_is_mishap(record.ops[0].code)))
                reader->event.mishap = record.ops[0].code;
            else
                add_ops(reader, &record);
            reader->has_given_call = true;
            return finish_event(reader, record.time);
        } else if (record.type == PL_RECORD_OPS) {
            add_ops(reader, &record);
        } else if (record.type == PL_RECORD_POLLS) {
            reader->spinning = pl_polls_spin(record.polls, record.count);
            for (size_t i = record.count; i-- > 0;)
                PL_PUSH(reader->polls, record.polls[i]);
        } else if (record.type >= PL_RECORD_SAMPLE && record.type <= PL_RECORD_PAUSE) {
            add_aside(reader, &record);
        }
    }
    return reader->polls.count ? next_polls(reader) : NULL;
}

void pl_process_reader_init(struct pl_process_reader *reader, const struct pl_run *run,
                            const struct pl_process *process)
{
    *reader = (struct pl_process_reader){0};
    PL_EACH (thread, process->threads)
        pl_event_reader_init(PL_APPEND(reader->threads), run, thread);
}

void pl_process_reader_deinit(struct pl_process_reader *reader)
{
    PL_EACH (thread, reader->threads)
        pl_event_reader_deinit(thread);
    PL_RELEASE(reader->threads);
    PL_RELEASE(reader->order);
}

const struct pl_event *pl_next_process_event(struct pl_process_reader *reader)
{
    if (reader->threads.count == 1)
        return pl_next_event(reader->threads.at);
    if (!reader->started) {
        reader->started = true;
        for (uint32_t i = 0; i < reader->threads.count; i++)
            if (pl_next_event(&reader->threads.at[i]))
                pl_heap_push(&reader->order, reader->threads.at[i].event.start, i);
    } else if (reader->order.count) {
        const struct pl_event *next = pl_next_event(&reader->threads.at[reader->order.at[0].index]);
        if (next)
            pl_heap_retime_first(&reader->order, next->start);
        else
            pl_heap_pop(&reader->order);
    }
    return reader->order.count ? &reader->threads.at[reader->order.at[0].index].event : NULL;
}
