/* Chrome's Trace Event Format. A process is a rank. Slices are pairs of events, since nothing says
 * which of two complete events with the same ends is the outer. */
#include <inttypes.h>

#include "base/json.h"
#include "exchange/output.h"
#include "exchange/slice_facts.h"

struct writer {
    const struct pl_export *export;
    struct pl_output *output;
    const struct pl_process *named; /* the latest that has got its name */
    bool has_events;
};

/* Leaves the object open. */
static pl_buffer *start_event(struct writer *writer, const struct pl_run_thread *thread,
                              int64_t time, char phase, const char *name)
{
    const struct pl_process *process = thread->process;
    uint32_t pid =
        process->number ? writer->export->run->size + process->threads.at->index : process->rank;
    pl_buffer *out = &writer->output->bytes;
    pl_output_drain(writer->output);
    pl_buffer_printf(out,
                     "%s\n{\"ph\":\"%c\",\"pid\":%u,\"tid\":%u,\"ts\":%" PRId64 ".%03d,\"name\":",
                     writer->has_events ? "," : "", phase, pid, thread->index + 1, time / 1000,
                     (int)(time % 1000));
    pl_json_text(out, name);
    writer->has_events = true;
    return out;
}

static void put_name(struct writer *writer, const struct pl_run_thread *thread, const char *what,
                     const char *name)
{
    pl_buffer_printf(start_event(writer, thread, 0, 'M', what), ",\"args\":{\"name\":\"%s\"}}",
                     name);
}

static void put_counter(struct writer *writer, const struct pl_run_thread *thread, int64_t time,
                        const char *name, double value)
{
    pl_buffer *out = start_event(writer, thread, time, 'C', name);
    pl_buffer_printf(out, ",\"args\":{\"value\":");
    pl_json_number(out, value);
    pl_buffer_printf(out, "}}");
}

static void begin(void *context, const struct pl_run_thread *thread, int64_t time)
{
    (void)time;
    struct writer *writer = context;
    PL_AUTO_FREE char *name = pl_format("thread %u", thread->number);
    put_name(writer, thread, "thread_name", name);
    if (writer->named == thread->process)
        return;
    PL_AUTO_FREE char *title = pl_process_title(writer->named = thread->process);
    put_name(writer, thread, "process_name", title);
    PL_EACH (residence, thread->process->state.definitions.residences) {
        int64_t at = pl_residence_time(writer->export, thread->process, residence);
        if (at >= 0)
            put_counter(writer, thread, at, "resident bytes", (double)residence->bytes);
    }
}

static void put_arrows(struct writer *writer, const struct pl_run_thread *thread, int64_t time,
                       const struct pl_slice *slice, enum pl_op_code code)
{
    for (size_t i = 0; i < slice->op_count; i++) {
        const struct pl_paired_op *paired = &slice->ops[i];
        if (paired->op.code == code && pl_has_arrow(writer->export, paired))
            pl_buffer_printf(
                start_event(writer, thread, time, code == PL_OP_SEND ? 's' : 'f', "message"),
                ",\"cat\":\"message\",\"id\":\"0x%" PRIx64 "\",%s\"args\":{\"bytes\":%" PRIu64 "}}",
                paired->message, code == PL_OP_SEND ? "" : "\"bp\":\"e\",", paired->op.bytes);
    }
}

static void enter(void *context, const struct pl_run_thread *thread, int64_t time,
                  const struct pl_slice *slice)
{
    struct writer *writer = context;
    const struct pl_paths *paths = writer->export->paths;
    const struct pl_path *path = &paths->nodes.at[slice->path];
    if (path->kind == PL_KIND_COUNTER) {
        put_counter(writer, thread, time, path->name, slice->value);
        return;
    }
    pl_buffer *out = start_event(writer, thread, time, 'B', path->name);
    pl_buffer_printf(out, ",\"cat\":\"%s\",\"args\":{", pl_slice_category(paths, slice));
    struct pl_slice_fact facts[PL_MOST_SLICE_FACTS];
    for (size_t i = 0, count = pl_list_slice_facts(paths, slice, facts); i < count; i++) {
        pl_json_key(out, facts[i].name);
        if (facts[i].text)
            pl_json_text(out, facts[i].text);
        else
            pl_buffer_printf(out, "%" PRId64, facts[i].number);
    }
    pl_buffer_printf(out, "}}");
    put_arrows(writer, thread, time, slice, PL_OP_SEND);
}

static void leave(void *context, const struct pl_run_thread *thread, int64_t time,
                  const struct pl_slice *slice)
{
    struct writer *writer = context;
    const struct pl_path *path = &writer->export->paths->nodes.at[slice->path];
    put_arrows(writer, thread, time, slice, PL_OP_RECEIVED);
    if (path->kind != PL_KIND_COUNTER)
        pl_buffer_printf(start_event(writer, thread, time, 'E', path->name), "}");
}

void pl_write_chrome(const struct pl_export *export, struct pl_output *out)
{
    pl_buffer_printf(&out->bytes, "{\"displayTimeUnit\":\"ns\",\"otherData\":{\"command\":");
    pl_json_text(&out->bytes, export->run->manifest.command);
    pl_buffer_printf(&out->bytes, "},\"traceEvents\":[");
    pl_walk(export, &(struct pl_visitor){begin, enter, leave}, &(struct writer){export, out});
    pl_buffer_printf(&out->bytes, "\n]}\n");
}
