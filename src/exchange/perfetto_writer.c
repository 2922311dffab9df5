/* Perfetto's track events, as one sequence of packets with interned texts. The numbers are those of
 * its perfetto_trace.proto. */
#include "base/names.h"
#include "exchange/output.h"
#include "exchange/protobuf.h"
#include "exchange/slice_facts.h"

/* clang-format off */
enum { TRACE_PACKET = 1 };
enum { PACKET_TIME = 8, PACKET_SEQUENCE = 10, PACKET_EVENT = 11, PACKET_INTERNED = 12,
       PACKET_FLAGS = 13, PACKET_TRACK = 60 };
enum { CLEARS_STATE = 1, NEEDS_STATE = 2 };
enum { TRACK_ID = 1, TRACK_NAME = 2, TRACK_PROCESS = 3, TRACK_THREAD = 4, TRACK_PARENT = 5,
       TRACK_COUNTER = 8 };
enum { PID = 1, TID = 2, THREAD_NAME = 5, PROCESS_NAME = 6 };
enum { EVENT_CATEGORY = 3, EVENT_ANNOTATION = 4, EVENT_TYPE = 9, EVENT_NAME = 10, EVENT_TRACK = 11,
       EVENT_VALUE = 44, EVENT_FLOW = 47, EVENT_FLOW_END = 48 };
enum event_type { SLICE_BEGIN = 1, SLICE_END = 2, COUNTER = 4 };
enum { ANNOTATION_NAME = 1, ANNOTATION_NUMBER = 4, ANNOTATION_TEXT = 17 };
enum pool { CATEGORIES = 1, NAMES = 2, ANNOTATION_NAMES = 3, ANNOTATION_TEXTS = 29 };
enum { INTERNED_ID = 1, INTERNED_TEXT = 2 };
/* clang-format on */

struct writer {
    const struct pl_export *export;
    struct pl_output *output;
    const struct pl_process *named; /* the latest that has got its track */
    struct pl_names texts;
    struct pl_map known; /* texts by pool, and counters by their parent's track */
    pl_buffer packet, interned, message, part;
    bool has_packets;
};

static void send_packet(struct writer *writer, unsigned field)
{
    pl_put_number_field(&writer->packet, PACKET_SEQUENCE, 1);
    pl_put_number_field(&writer->packet, PACKET_FLAGS,
                        writer->has_packets ? NEEDS_STATE : CLEARS_STATE);
    if (writer->interned.count)
        pl_put_message_field(&writer->packet, PACKET_INTERNED, &writer->interned);
    pl_put_message_field(&writer->packet, field, &writer->message);
    pl_put_message_field(&writer->output->bytes, TRACE_PACKET, &writer->packet);
    pl_output_drain(writer->output);
    writer->has_packets = true;
}

/* Sets `*id` to that of the text, and says whether the text is new in that scope. */
static bool is_new(struct writer *writer, uint64_t scope, const char *text, uint64_t *id)
{
    *id = pl_names_add(&writer->texts, text) + UINT64_C(1);
    if (pl_map_get(&writer->known, scope, *id) != PL_NONE)
        return false;
    pl_map_set(&writer->known, scope, *id, 0);
    return true;
}

static uint64_t intern(struct writer *writer, enum pool pool, const char *text)
{
    uint64_t id;
    if (is_new(writer, (uint64_t)pool << 56, text, &id)) {
        PL_AUTO_BUFFER entry = {0};
        pl_put_number_field(&entry, INTERNED_ID, id);
        pl_put_text_field(&entry, INTERNED_TEXT, text);
        pl_put_message_field(&writer->interned, pool, &entry);
    }
    return id;
}

static uint64_t thread_track(const struct pl_run_thread *thread)
{
    return 2 * (uint64_t)thread->index + 1;
}

static uint64_t process_track(const struct pl_process *process)
{
    return thread_track(process->threads.at) + 1;
}

static void start_event(struct writer *writer, uint64_t track, int64_t time, enum event_type type)
{
    pl_put_number_field(&writer->packet, PACKET_TIME, (uint64_t)time);
    pl_put_number_field(&writer->message, EVENT_TYPE, type);
    pl_put_number_field(&writer->message, EVENT_TRACK, track);
}

static void put_counter(struct writer *writer, uint64_t parent, int64_t time, const char *name,
                        double value)
{
    uint64_t id;
    bool needs_track = is_new(writer, parent, name, &id);
    uint64_t track = id << 32 | parent;
    if (needs_track) {
        pl_put_number_field(&writer->message, TRACK_ID, track);
        pl_put_number_field(&writer->message, TRACK_PARENT, parent);
        pl_put_text_field(&writer->message, TRACK_NAME, name);
        pl_put_message_field(&writer->message, TRACK_COUNTER, &writer->part);
        send_packet(writer, PACKET_TRACK);
    }
    start_event(writer, track, time, COUNTER);
    pl_put_fixed_field(&writer->message, EVENT_VALUE, (union pl_amount){value}.bits);
    send_packet(writer, PACKET_EVENT);
}

/* Perfetto takes id 0 for the kernel's, and a thread with its process's id for the first. */
static void describe_process(struct writer *writer, const struct pl_process *process)
{
    PL_AUTO_FREE char *title = pl_process_title(process);
    pl_put_number_field(&writer->part, PID, process->threads.at->index + 1);
    pl_put_text_field(&writer->part, PROCESS_NAME, title);
    pl_put_number_field(&writer->message, TRACK_ID, process_track(process));
    pl_put_message_field(&writer->message, TRACK_PROCESS, &writer->part);
    send_packet(writer, PACKET_TRACK);
    PL_EACH (residence, process->state.definitions.residences) {
        int64_t time = pl_residence_time(writer->export, process, residence);
        if (time >= 0)
            put_counter(writer, process_track(process), time, "resident bytes",
                        (double)residence->bytes);
    }
}

static void begin(void *context, const struct pl_run_thread *thread, int64_t time)
{
    (void)time;
    struct writer *writer = context;
    if (writer->named != thread->process)
        describe_process(writer, writer->named = thread->process);
    PL_AUTO_FREE char *name = pl_format("thread %u", thread->number);
    pl_put_number_field(&writer->part, PID, thread->process->threads.at->index + 1);
    pl_put_number_field(&writer->part, TID, thread->index + 1);
    pl_put_text_field(&writer->part, THREAD_NAME, name);
    pl_put_number_field(&writer->message, TRACK_ID, thread_track(thread));
    pl_put_message_field(&writer->message, TRACK_THREAD, &writer->part);
    send_packet(writer, PACKET_TRACK);
}

/* An arrow ends at the end of its receive, which may have begun before the send. */
static void put_arrows(struct writer *writer, const struct pl_slice *slice, enum pl_op_code code)
{
    for (size_t i = 0; i < slice->op_count; i++)
        if (slice->ops[i].op.code == code && pl_has_arrow(writer->export, &slice->ops[i]))
            pl_put_fixed_field(&writer->message, code == PL_OP_SEND ? EVENT_FLOW : EVENT_FLOW_END,
                               slice->ops[i].message);
}

static void enter(void *context, const struct pl_run_thread *thread, int64_t time,
                  const struct pl_slice *slice)
{
    struct writer *writer = context;
    const struct pl_paths *paths = writer->export->paths;
    const struct pl_path *path = &paths->nodes.at[slice->path];
    if (path->kind == PL_KIND_COUNTER) {
        put_counter(writer, thread_track(thread), time, path->name, slice->value);
        return;
    }
    start_event(writer, thread_track(thread), time, SLICE_BEGIN);
    pl_put_number_field(&writer->message, EVENT_NAME, intern(writer, NAMES, path->name));
    pl_put_number_field(&writer->message, EVENT_CATEGORY,
                        intern(writer, CATEGORIES, pl_slice_category(paths, slice)));
    struct pl_slice_fact facts[PL_MOST_SLICE_FACTS];
    for (size_t i = 0, count = pl_list_slice_facts(paths, slice, facts); i < count; i++) {
        pl_put_number_field(&writer->part, ANNOTATION_NAME,
                            intern(writer, ANNOTATION_NAMES, facts[i].name));
        if (facts[i].text)
            pl_put_number_field(&writer->part, ANNOTATION_TEXT,
                                intern(writer, ANNOTATION_TEXTS, facts[i].text));
        else
            pl_put_number_field(&writer->part, ANNOTATION_NUMBER, (uint64_t)facts[i].number);
        pl_put_message_field(&writer->message, EVENT_ANNOTATION, &writer->part);
    }
    put_arrows(writer, slice, PL_OP_SEND);
    send_packet(writer, PACKET_EVENT);
}

static void leave(void *context, const struct pl_run_thread *thread, int64_t time,
                  const struct pl_slice *slice)
{
    struct writer *writer = context;
    if (writer->export->paths->nodes.at[slice->path].kind == PL_KIND_COUNTER)
        return;
    start_event(writer, thread_track(thread), time, SLICE_END);
    put_arrows(writer, slice, PL_OP_RECEIVED);
    send_packet(writer, PACKET_EVENT);
}

void pl_write_perfetto(const struct pl_export *export, struct pl_output *out)
{
    struct writer writer = {export, out};
    pl_walk(export, &(struct pl_visitor){begin, enter, leave}, &writer);
    pl_names_deinit(&writer.texts);
    pl_map_deinit(&writer.known);
    pl_buffer *buffers[] = {&writer.packet, &writer.interned, &writer.message, &writer.part};
    for (size_t i = 0; i < PL_COUNT(buffers); i++)
        pl_buffer_deinit(buffers[i]);
}
