#include "exchange/chrome/reader.h"

#include <math.h>
#include <sys/stat.h>

#include "base/text.h"
#include "exchange/chrome/json_reader.h"

enum {
    EVENTS_IN_MEMORY = 800000,
    FLOWS_IN_MEMORY = 200000,
    MOST_THREADS = 100000,
    MOST_SERIES = 64, /* of one counter */
    EVENTS_PER_PROGRESS = 1 << 16
};

struct id {
    uint64_t hash;
    int64_t order;
};

/* An event as it stands in the file. */
struct fields {
    char phase;
    bool has_time, has_name, has_thread;
    bool is_shared;  /* by its process's threads, or by all */
    bool is_summary; /* of other events */
    int64_t time, length;
    struct id process, thread;
    uint64_t flow, category, bytes;
    pl_buffer name, title, series_names;
    PL_ARRAY(double) series;
};

struct reader {
    struct pl_json json;
    struct pl_chrome_trace trace;
    struct pl_sorter flows;  /* by id and time */
    struct pl_sorter shared; /* events that belong to no one thread */
    struct pl_map process_index, thread_index;
    struct fields fields;
    uint64_t place, file_size;
};

static int by_thread_and_time(const void *left, const void *right)
{
    const struct pl_chrome_event *a = left;
    const struct pl_chrome_event *b = right;
    if (a->thread != b->thread)
        return PL_COMPARE(pl_pair(a->process, a->thread), pl_pair(b->process, b->thread));
    if (a->time != b->time)
        return PL_COMPARE(a->time, b->time);
    int64_t lengths[] = {a->type == PL_CHROME_SLICE ? a->length : -1,
                         b->type == PL_CHROME_SLICE ? b->length : -1};
    return lengths[0] != lengths[1] ? PL_COMPARE(lengths[1], lengths[0])
                                    : PL_COMPARE(a->place, b->place);
}

static int by_flow_and_time(const void *left, const void *right)
{
    const struct pl_chrome_event *a = left;
    const struct pl_chrome_event *b = right;
    return a->flow != b->flow   ? PL_COMPARE(a->flow, b->flow)
           : a->time != b->time ? PL_COMPARE(a->time, b->time)
                                : PL_COMPARE(a->place, b->place);
}

/* Fields */

static bool is_number(const char *text, long double *out)
{
    char *end = NULL;
    *out = text ? strtold(text, &end) : 0;
    return text && end > text && !*end && isfinite(*out);
}

/* Microseconds since 1970 need all of a long double's digits. False for null. */
static bool read_time(struct pl_json *json, const char *name, int64_t *out)
{
    const char *text = pl_json_scalar(json);
    long double microseconds;
    if (text && pl_equal(text, "null"))
        return false;
    if (!is_number(text, &microseconds) || fabsl(microseconds) > 4e15L)
        pl_json_fail(json, "\"%s\" is not a time in microseconds", name);
    else
        *out = llroundl(microseconds * 1000);
    return true;
}

static struct id read_id(struct pl_json *json)
{
    const char *text = pl_json_scalar(json);
    char *end = NULL;
    int64_t order = text ? strtoll(text, &end, 10) : 0;
    return !text || (end > text && !*end) ? (struct id){(uint64_t)order, order}
                                          : (struct id){pl_hash_text(0, text), INT64_MAX};
}

static bool read_text(struct pl_json *json, pl_buffer *out)
{
    const char *text = pl_json_scalar(json);
    out->count = 0;
    if (text)
        pl_buffer_add(out, text, strnlen(text, PL_MAX_TEXT + 1));
    return text;
}

/* The phase may come later, so whatever any phase could need is kept. */
static void read_arguments(struct pl_json *json, struct fields *fields)
{
    pl_json_enter(json);
    for (const char *key; (key = pl_json_next_member(json));) {
        size_t known = fields->series_names.count;
        bool is_size = pl_equal(key, "bytes");
        fields->is_summary |= pl_equal(key, "avg ms"); /* clang's totals */
        long double value;
        if (pl_equal(key, "name") && pl_json_peek(json) == '"') {
            read_text(json, &fields->title);
            continue;
        }
        pl_buffer_printf(&fields->series_names, "%.200s", key);
        PL_PUSH(fields->series_names, '\0');
        if (is_number(pl_json_scalar(json), &value) && fields->series.count < MOST_SERIES) {
            PL_PUSH(fields->series, (double)fmaxl(fminl(value, 1e300L), -1e300L));
            fields->bytes =
                is_size ? (uint64_t)fminl(fmaxl(value, 0), (1 << 29) - 1) : fields->bytes;
        } else {
            fields->series_names.count = known;
        }
    }
}

/* An id is global, unless it is given as "local". */
static void read_scoped_id(struct pl_json *json, struct fields *fields, bool *is_local)
{
    pl_json_enter(json);
    for (const char *key; (key = pl_json_next_member(json));) {
        *is_local = pl_equal(key, "local");
        fields->flow = read_id(json).hash;
    }
}

static void read_fields(struct pl_json *json, struct fields *fields)
{
    *fields = (struct fields){.name = fields->name,
                              .title = fields->title,
                              .series_names = fields->series_names,
                              .series = fields->series};
    fields->name.count = fields->title.count = fields->series_names.count = fields->series.count =
        0;
    bool is_local = false;
    pl_json_enter(json);
    for (const char *key, *text; (key = pl_json_next_member(json));) {
        if (pl_equal(key, "ph"))
            fields->phase = (char)((text = pl_json_scalar(json)) ? *text : 0);
        else if (pl_equal(key, "ts"))
            fields->has_time = read_time(json, "ts", &fields->time);
        else if (pl_equal(key, "dur"))
            fields->length = read_time(json, "dur", &fields->length) ? fields->length : -1;
        else if (pl_equal(key, "pid"))
            fields->process = read_id(json);
        else if (pl_equal(key, "tid"))
            fields->thread = read_id(json), fields->has_thread = true;
        else if (pl_equal(key, "s"))
            fields->is_shared = (text = pl_json_scalar(json)) && pl_matches(text, "g p");
        else if (pl_equal(key, "name"))
            fields->has_name = read_text(json, &fields->name);
        else if (pl_equal(key, "cat"))
            fields->category = read_id(json).hash;
        else if (pl_equal(key, "id"))
            fields->flow = read_id(json).hash;
        else if (pl_equal(key, "id2") && pl_json_peek(json) == '{')
            read_scoped_id(json, fields, &is_local);
        else if (pl_equal(key, "args") && pl_json_peek(json) == '{')
            read_arguments(json, fields);
        else
            pl_json_scalar(json);
    }
    fields->flow = is_local ? pl_hash(fields->flow, fields->process.hash) : fields->flow;
    fields->is_shared = fields->phase == 'C' ? !fields->has_thread
                                             : fields->is_shared && strchr("iI", fields->phase);
    /* PyTorch's span of the whole profile. */
    fields->is_summary |= fields->process.hash == pl_hash_text(0, "Spans") &&
                          fields->category == pl_hash_text(0, "Trace");
}

/* Events */

static struct pl_chrome_event place_event(struct reader *reader)
{
    struct pl_chrome_trace *trace = &reader->trace;
    const struct fields *fields = &reader->fields;
    size_t known[] = {trace->processes.count, trace->threads.count};
    struct pl_chrome_track *tracks[] = {
        PL_FIND_OR_ADD(trace->processes, reader->process_index, fields->process.hash, 0),
        PL_FIND_OR_ADD(trace->threads, reader->thread_index, fields->process.hash,
                       fields->thread.hash)};
    struct pl_chrome_event event = {fields->time, .place = reader->place,
                                    .process = (uint32_t)(tracks[0] - trace->processes.at),
                                    .thread = (uint32_t)(tracks[1] - trace->threads.at)};
    if (event.process == known[0])
        *tracks[0] = (struct pl_chrome_track){NULL, fields->process.order, INT64_MAX, INT64_MIN};
    if (event.thread == known[1]) {
        /* On Linux, the first thread has its process's id. Small ids are only labels. */
        bool is_first = fields->thread.hash == fields->process.hash && fields->thread.order > 100;
        *tracks[1] = (struct pl_chrome_track){NULL, is_first ? INT64_MIN : fields->thread.order,
                                              INT64_MAX, INT64_MIN, event.process};
    }
    if (trace->threads.count > MOST_THREADS)
        pl_json_fail(&reader->json, "the trace has more than %d threads", MOST_THREADS);
    return event;
}

static void add_event(struct pl_chrome_trace *trace, const struct pl_chrome_event *event)
{
    struct pl_chrome_track *tracks[] = {&trace->processes.at[event->process],
                                        &trace->threads.at[event->thread]};
    for (size_t i = 0; i < PL_COUNT(tracks); i++) {
        int64_t end = event->time + (event->type == PL_CHROME_SLICE ? event->length : 0);
        tracks[i]->start = PL_MIN(tracks[i]->start, event->time);
        tracks[i]->end = PL_MAX(tracks[i]->end, end);
    }
    pl_sorter_add(&trace->events, event);
    trace->event_count++;
}

static void add_own_or_shared(struct reader *reader, const struct pl_chrome_event *event)
{
    if (reader->fields.is_shared)
        pl_sorter_add(&reader->shared, event);
    else
        add_event(&reader->trace, event);
}

static void add_counters(struct reader *reader, struct pl_chrome_event event, const char *name)
{
    const struct fields *fields = &reader->fields;
    const char *series = (const char *)fields->series_names.at;
    event.type = PL_CHROME_COUNTER;
    for (size_t i = 0; i < fields->series.count; i++, series += strlen(series) + 1) {
        bool is_sole = pl_equal(series, "value") || pl_equal(series, name);
        PL_AUTO_FREE char *whole = is_sole ? pl_copy_text(name) : pl_format("%s %s", name, series);
        event.routine = pl_draft_routine(reader->trace.draft, (struct pl_routine){whole});
        event.value = fields->series.at[i];
        add_own_or_shared(reader, &event);
    }
}

static void take_metadata(struct reader *reader, const char *name)
{
    struct pl_chrome_trace *trace = &reader->trace;
    if (!pl_matches(name, "process_name thread_name") ||
        trace->draft->name_bytes >= PL_MOST_NAME_BYTES)
        return;
    struct pl_chrome_event event = place_event(reader);
    struct pl_chrome_track *track =
        *name == 'p' ? &trace->processes.at[event.process] : &trace->threads.at[event.thread];
    if (!track->name)
        track->name = pl_draft_text(trace->draft, pl_buffer_text(&reader->fields.title));
}

static void take_event(struct reader *reader)
{
    struct fields *fields = &reader->fields;
    struct pl_draft *draft = reader->trace.draft;
    const char *name = pl_buffer_text(&fields->name);
    if (fields->phase == 'M') {
        take_metadata(reader, name);
        return;
    }
    if (!fields->phase || !strchr("BEXiIRCstf", fields->phase) || !fields->has_time ||
        (fields->is_summary && fields->phase == 'X')) {
        draft->gaps[PL_GAP_UNUSED] += fields->phase || fields->has_name;
        return;
    }
    struct pl_chrome_event event = place_event(reader);
    if (fields->phase == 'C') {
        add_counters(reader, event, name);
    } else if (strchr("stf", fields->phase)) {
        event.type = fields->phase == 's'   ? PL_CHROME_FLOW_START
                     : fields->phase == 't' ? PL_CHROME_FLOW_STEP
                                            : PL_CHROME_FLOW_END;
        event.flow = pl_hash_text(pl_hash(fields->flow, fields->category), name);
        event.bytes = fields->bytes & ((1 << 29) - 1);
        pl_sorter_add(&reader->flows, &event);
    } else {
        bool is_complete = fields->phase == 'X';
        event.type = fields->phase == 'B' || (is_complete && fields->length < 0) ? PL_CHROME_BEGIN
                     : fields->phase == 'E'                                      ? PL_CHROME_END
                                                                                 : PL_CHROME_SLICE;
        event.length = is_complete ? fields->length : 0;
        event.routine = *name || fields->phase != 'E' ? pl_routine_named(draft, name) : PL_NONE;
        add_own_or_shared(reader, &event);
    }
}

static void read_events(struct reader *reader)
{
    struct pl_json *json = &reader->json;
    pl_progress *progress = reader->trace.draft->progress;
    pl_json_enter(json);
    while (pl_json_has_item(json)) {
        if (pl_json_peek(json) != '{')
            pl_json_fail(json, "an event must be an object");
        else
            read_fields(json, &reader->fields);
        if (!pl_json_has_stopped(json))
            take_event(reader);
        else if (json->is_cut_short)
            reader->trace.draft->gaps[PL_GAP_CUT] = 1;
        if (++reader->place % EVENTS_PER_PROGRESS == 0 && progress && reader->file_size)
            progress("reading the trace", (double)gzoffset(json->file) / (double)reader->file_size);
    }
}

static void read_file(struct reader *reader)
{
    struct pl_json *json = &reader->json;
    int first = pl_json_peek(json);
    bool has_events = first == '[';
    if (has_events)
        read_events(reader);
    else if (first == '{')
        pl_json_enter(json);
    else if (first != PL_JSON_END)
        pl_json_fail(json, "this is neither Chrome's JSON nor the anchor file of OTF2");
    for (const char *key; first == '{' && (key = pl_json_next_member(json));) {
        if (pl_equal(key, "traceEvents") && pl_json_peek(json) == '[') {
            has_events = true;
            read_events(reader);
        } else {
            pl_json_scalar(json);
        }
    }
    if (first == '{' && !has_events)
        pl_json_fail(json, "the object has no array \"traceEvents\"");
    else if (pl_json_peek(json) != PL_JSON_END)
        pl_json_fail(json, "more follows the end of the trace");
}

/* An id may be used again once its flow has ended, or begun anew. */
static void pair_flows(struct reader *reader)
{
    struct pl_chrome_event from = {.type = PL_CHROME_FLOW_END};
    uint64_t *unused = &reader->trace.draft->gaps[PL_GAP_UNUSED];
    uint64_t number = 0;
    for (struct pl_chrome_event to; pl_sorter_next(&reader->flows, &to); from = to) {
        if (from.flow != to.flow || from.type == PL_CHROME_FLOW_END ||
            to.type == PL_CHROME_FLOW_START) {
            *unused += from.type == PL_CHROME_FLOW_START;
            *unused += to.type == PL_CHROME_FLOW_END;
            continue;
        }
        struct pl_chrome_event ends[] = {from, to};
        number++;
        for (int i = 0; i < 2 && from.thread != to.thread; i++) {
            ends[i].type = i ? PL_CHROME_FLOW_END : PL_CHROME_FLOW_START;
            ends[i].flow = number;
            ends[i].peer = ends[!i].process;
            ends[i].bytes = from.bytes;
            add_event(&reader->trace, &ends[i]);
        }
    }
    *unused += from.type == PL_CHROME_FLOW_START;
}

/* They go to the first thread that has events: of their process, or else of the trace. */
static void place_shared_events(struct reader *reader)
{
    struct pl_chrome_trace *trace = &reader->trace;
    struct pl_map firsts PL_CLEANUP(pl_map_deinit) = {0};
    uint32_t any = PL_NONE;
    for (uint32_t i = 0; i < trace->threads.count; i++) {
        const struct pl_chrome_track *thread = &trace->threads.at[i];
        uint32_t first = pl_map_get(&firsts, thread->process, 0);
        if (thread->start <= thread->end &&
            (first == PL_NONE || thread->order < trace->threads.at[first].order)) {
            pl_map_set(&firsts, thread->process, 0, i);
            any = PL_MIN(any, i);
        }
    }
    for (struct pl_chrome_event event; pl_sorter_next(&reader->shared, &event);) {
        uint32_t first = pl_map_get(&firsts, event.process, 0);
        event.thread = first != PL_NONE ? first : any != PL_NONE ? any : event.thread;
        event.process = trace->threads.at[event.thread].process;
        add_event(trace, &event);
    }
}

static void reader_deinit(struct reader *reader)
{
    pl_json_close(&reader->json);
    pl_sorter_deinit(&reader->flows);
    pl_sorter_deinit(&reader->shared);
    pl_sorter_deinit(&reader->trace.events);
    PL_RELEASE(reader->trace.processes);
    PL_RELEASE(reader->trace.threads);
    pl_map_deinit(&reader->process_index);
    pl_map_deinit(&reader->thread_index);
    pl_buffer_deinit(&reader->fields.name);
    pl_buffer_deinit(&reader->fields.title);
    pl_buffer_deinit(&reader->fields.series_names);
    PL_RELEASE(reader->fields.series);
}

struct pl_error *pl_read_chrome(const char *path, struct pl_draft *draft)
{
    const size_t size = sizeof(struct pl_chrome_event);
    struct reader reader PL_CLEANUP(reader_deinit) = {
        .trace = {draft, .events = {size, EVENTS_IN_MEMORY, by_thread_and_time}},
        .flows = {size, FLOWS_IN_MEMORY, by_flow_and_time},
        .shared = {size, FLOWS_IN_MEMORY, by_thread_and_time}};
    struct pl_error *error = pl_json_open(path, &reader.json);
    if (error)
        return error;
    struct stat status;
    reader.file_size = stat(path, &status) == 0 ? (uint64_t)status.st_size : 0;
    read_file(&reader);
    if (reader.json.error)
        return pl_errorf("%s", reader.json.error->message);
    pair_flows(&reader);
    place_shared_events(&reader);
    int state;
    gzerror(reader.json.file, &state);
    draft->gaps[PL_GAP_CUT] |= state == Z_BUF_ERROR;
    if ((error = pl_sorter_error(&reader.flows)) || (error = pl_sorter_error(&reader.shared)))
        return error;
    if (!reader.trace.event_count && reader.json.is_cut_short) {
        reader.json.is_cut_short = false;
        pl_json_fail(&reader.json, "the file ends before its first whole event");
        return pl_errorf("%s", reader.json.error->message);
    }
    pl_build_chrome_threads(&reader.trace);
    return pl_sorter_error(&reader.trace.events);
}
