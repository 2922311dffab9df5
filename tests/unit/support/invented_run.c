#include "support/invented_run.h"

#include <stdio.h>

#include "base/files.h"
#include "format/live.h"
#include "format/log.h"
#include "format/manifest.h"

/* Long ago, so that no process seems to be alive. */
static const int64_t DATE_NS = 1000000000000000000;

static struct pl_clock_reading read_clock(const struct script *script, uint32_t process,
                                          int64_t time)
{
    int64_t ticks = (int64_t)script_ticks(script, process, time);
    return (struct pl_clock_reading){(uint64_t)ticks, ticks, DATE_NS + ticks};
}

static void define_process(const struct script *script, const struct run_plan *plan, uint32_t index,
                           struct pl_identity *identity, pl_buffer *definitions)
{
    uint32_t size = (uint32_t)script->processes.count;
    *identity = (struct pl_identity){.version = PL_FORMAT_VERSION,
                                     .tick_source = PL_TICKS_MONOTONIC,
                                     .clock_domain = plan->clock ? index : 0,
                                     .start = read_clock(script, index, 0),
                                     .launcher_rank = -1,
                                     .launcher_size = -1,
                                     .pid = 100 + (int32_t)index,
                                     .program = "app"};
    snprintf(identity->host, sizeof identity->host, "host%u", plan->clock ? index : 0);
    uint64_t figures[PL_FIGURE_COUNT] = {[PL_FIGURE_JOB_SIZE] = size, [PL_FIGURE_RANK] = index};
    if (plan->adjust)
        plan->adjust(index, identity, figures);
    for (unsigned figure = 0; figure < PL_FIGURE_COUNT; figure++)
        ADD_RECORD(definitions, pl_put_figure(out, figure, figures[figure]));
    if (plan->cpus)
        ADD_RECORD(definitions, pl_put_property(out, "cpus", strlen("cpus"), plan->cpus));
    ADD_RECORD(definitions, pl_put_module(out, 1, SCRIPT_MODULE, ""));
    ADD_RECORD(definitions, pl_put_group(out, &(struct pl_group_facts){1, 1, index, size}));
    ADD_RECORD(definitions, pl_put_members(out, 1, &(struct pl_member_run){0, 1, size}, 1));
    const pl_buffer *more = &script->processes.at[index].definitions;
    pl_buffer_add(definitions, more->at, more->count);
}

/* The file stops after the records of its one ring. */
static struct pl_error *write_live_file(const char *stem, const struct pl_identity *identity,
                                        struct pl_pulse pulse, const struct script_thread *thread)
{
    const pl_buffer *records = &thread->bytes;
    struct pl_live_header header = {PL_LIVE_MAGIC, *identity, .pulse = pulse, .slot_count = 1};
    struct pl_live_slot slot = {records->count, .mark.stream = 1, .state = PL_SLOT_ACTIVE};
    if (thread->mark)
        slot.mark = *thread->mark;
    PL_AUTO_FREE char *path = pl_format("%s" PL_LIVE_ENDING, stem);
    PL_AUTO_BUFFER file = {0};
    pl_buffer_add(&file, &header, sizeof header);
    PL_EXTEND(file, PL_PAGE);
    pl_buffer_add(&file, &slot, sizeof slot);
    PL_EXTEND(file, 2 * (size_t)PL_PAGE);
    pl_buffer_add(&file, records->at, records->count);
    return pl_replace_file(path, file.at, file.count);
}

static void add_pulse(struct pl_log *log, struct pl_pulse pulse,
                      const struct script_process *process)
{
    PL_ARRAY(struct pl_thread_mark) marks = {0};
    PL_EACH (thread, process->threads)
        if (thread->mark)
            PL_PUSH(marks, *thread->mark);
    pl_log_pulse(log, pulse, marks.at, marks.count);
    PL_RELEASE(marks);
}

static struct pl_error *write_process(const char *directory, const struct script *script,
                                      const struct run_plan *plan, uint32_t index)
{
    PL_AUTO_FREE char *stem = pl_format("%s/" PL_PROCESS_DIRECTORY "/p%u", directory, index);
    PL_AUTO_BUFFER definitions = {0};
    struct pl_identity identity;
    define_process(script, plan, index, &identity, &definitions);
    struct pl_pulse pulse = {read_clock(script, index, script->end),
                             .exited = plan->fate == RUN_FINISHED,
                             .gone = plan->fate <= RUN_KILLED};
    struct pl_log *log = NULL;
    struct pl_error *error =
        pl_log_create(stem, &identity, plan->trace_limit ? plan->trace_limit : UINT64_MAX, &log);
    if (error)
        return error;
    error = pl_log_records(log, PL_DEFINITION_STREAM, definitions.at, definitions.count, false);
    const struct script_process *process = &script->processes.at[index];
    if (!error && process->observed.count)
        error = pl_log_records(log, PL_KEEPER_STREAM, process->observed.at, process->observed.count,
                               false);
    for (uint32_t i = 0; i < process->threads.count && !error; i++) {
        const pl_buffer *records = &process->threads.at[i].bytes;
        error = plan->fate == RUN_IN_RINGS && !i
                    ? write_live_file(stem, &identity, pulse, &process->threads.at[i])
                    : pl_log_records(log, i + 1, records->at, records->count, plan->compress);
    }
    if (!error) {
        add_pulse(log, pulse, process);
        error = pulse.gone ? pl_log_finish(log) : pl_log_commit(log);
    }
    pl_log_destroy(log);
    return error;
}

struct pl_error *invent_run(const char *directory, const struct run_plan *plan, const char *text)
{
    struct pl_manifest manifest = {"app", .trace_limit = plan->trace_limit, .started_ns = DATE_NS};
    struct script script = {plan->clock, pl_symbol_store_open(directory, DATE_NS)};
    script_read(&script, text);
    if (plan->fate == RUN_FINISHED)
        script_end_threads(&script);
    struct pl_error *error = pl_manifest_create(directory, &manifest);
    for (uint32_t i = 0; i < script.processes.count && !error; i++)
        error = write_process(directory, &script, plan, i);
    if (!error)
        error = pl_symbol_store_save(script.symbols);
    pl_symbol_store_destroy(script.symbols);
    script_deinit(&script);
    return error;
}
