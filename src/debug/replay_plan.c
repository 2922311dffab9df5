#include "debug/replay_plan.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/text.h"
#include "debug/calls.h"
#include "debug/rehearsal.h"
#include "format/replay.h"

static bool takes_steps(const struct pl_run_thread *thread)
{
    PL_EACH (site, thread->state->decoder.sites)
        if (site->traits & PL_STEP)
            return true;
    return false;
}

/* NULL if none of its threads takes steps, or several do. */
static const struct pl_run_thread *find_stepper(const struct pl_process *process, size_t *count)
{
    const struct pl_run_thread *found = NULL;
    *count = 0;
    PL_EACH (thread, process->threads) {
        *count += takes_steps(thread);
        found = takes_steps(thread) ? thread : found;
    }
    return *count == 1 ? found : NULL;
}

static bool chooses(const struct pl_process *process)
{
    PL_EACH (thread, process->threads) {
        const struct pl_decoder *decoder = &thread->state->decoder;
        if (thread->state->fold.now.wildcards)
            return true;
        PL_EACH (site, decoder->sites)
            if (site->traits & (PL_CHOOSES | PL_POLLS))
                return true;
    }
    return false;
}

static bool starts_wildcards(const struct pl_run_thread *thread)
{
    bool starts = false;
    PL_EACH (site, thread->state->decoder.sites)
        starts |= site->kind == PL_KIND_START;
    struct pl_op_reader reader PL_CLEANUP(pl_op_reader_deinit);
    pl_op_reader_init(&reader, thread);
    while (starts && thread->state->fold.now.wildcards && pl_next_ops(&reader))
        PL_EACH (op, reader.ops)
            if (op->code == PL_OP_RECEIVE && op->peer == PL_ANY &&
                thread->state->decoder.sites.at[reader.site].kind == PL_KIND_START)
                return true;
    return false;
}

static struct pl_error *check_process(const struct pl_run *run, const struct pl_process *process)
{
    size_t steppers;
    const struct pl_run_thread *thread = find_stepper(process, &steppers);
    if (pl_process_figure(process, PL_FIGURE_TRACE_SWITCHED))
        return pl_errorf("%s cannot be replayed: its trace was switched off for a time; record it "
                         "again",
                         run->path);
    if (process->pulse.trace_cut)
        return pl_errorf("%s cannot be replayed: the trace of rank %u reached its limit; record it "
                         "again with a larger --trace-limit",
                         run->path, process->rank);
    if (process->damaged || process->pulse.stop_errno || (thread && !thread->trace_is_whole))
        return pl_errorf("%s cannot be replayed: the trace of rank %u is damaged or ends early; "
                         "record it again",
                         run->path, process->rank);
    if (steppers > 1 && chooses(process))
        return pl_errorf("%s cannot be replayed: several threads of rank %u communicate, and their "
                         "order cannot be forced",
                         run->path, process->rank);
    if (thread && starts_wildcards(thread))
        return pl_errorf("%s cannot be replayed: rank %u has a persistent receive from any rank, "
                         "which cannot be given another source for each start",
                         run->path, process->rank);
    return NULL;
}

struct pl_error *pl_check_replayable(const struct pl_run *run)
{
    if (run->ended == PL_RUN_RUNNING)
        return pl_errorf("%s is still running; replay it when it has ended", run->path);
    uint32_t ranks = 0;
    bool has_steps = false;
    PL_EACH (process, run->processes) {
        struct pl_error *error = (*process)->number ? NULL : check_process(run, *process);
        if (error)
            return error;
        ranks += (*process)->rank == ranks && !(*process)->number;
        PL_EACH (thread, (*process)->threads)
            has_steps |= takes_steps(thread);
    }
    if (ranks < run->size)
        return pl_errorf("%s cannot be replayed: it has no data from rank %u", run->path, ranks);
    return has_steps ? NULL
                     : pl_errorf("%s cannot be replayed: it has no messages or collectives of MPI",
                                 run->path);
}

struct step {
    unsigned parts;
    struct pl_op message;
    pl_indices chosen;
};

typedef PL_ARRAY(bool) request_marks;

/* The requests that got a message, by number; none if the thread never cancels. They are forced
 * even without a wildcard, since MPI_Cancel must come too late for them again. */
static request_marks find_answered(const struct pl_run_thread *thread)
{
    const struct pl_decoder *decoder = &thread->state->decoder;
    request_marks answered = {0};
    bool cancels = false;
    for (uint32_t site = 0; site < decoder->sites.count; site++)
        cancels |= pl_equal(pl_site_name(decoder, site), "MPI_Cancel");
    struct pl_op_reader reader PL_CLEANUP(pl_op_reader_deinit);
    for (pl_op_reader_init(&reader, thread); cancels && pl_next_ops(&reader);) {
        PL_EACH (op, reader.ops) {
            uint64_t number = pl_request_ended_by(thread, op, reader.requests).number;
            if (op->code != PL_OP_RECEIVED || op->flags & (PL_CANCELLED | PL_OTHER_THREAD) ||
                number > reader.requests)
                continue;
            while (answered.count <= number)
                PL_PUSH(answered, false);
            answered.at[number] = true;
        }
    }
    return answered;
}

static void find_message(struct pl_outcomes *outcomes, const struct pl_op_reader *reader,
                         const request_marks *answered, struct step *step)
{
    const struct pl_run_thread *thread = reader->stream.thread;
    bool is_forced = false;
    uint64_t made = reader->requests;
    PL_EACH (op, reader->ops) {
        made += (op->flags & PL_NONBLOCKING) != 0;
        if (op->code == PL_OP_CHOSEN) {
            PL_PUSH(step->chosen, (uint32_t)op->tag);
            step->parts |= PL_STEP_CHOSEN;
        } else if (op->code == PL_OP_PROBED || (op->code == PL_OP_RECEIVED && !op->extra)) {
            step->message = *op;
        } else if ((op->code == PL_OP_RECEIVE || op->code == PL_OP_PROBE) && !is_forced) {
            is_forced =
                op->peer == PL_ANY || op->tag == PL_ANY ||
                (op->flags & PL_NONBLOCKING && made < answered->count && answered->at[made]);
            step->message = *op;
            if (op->flags & PL_NONBLOCKING && pl_was_cancelled(outcomes, thread, made))
                step->parts |= PL_STEP_NOTHING;
            else if (op->flags & PL_NONBLOCKING)
                pl_resolve_receive(outcomes, thread, made, &step->message);
        }
    }
    if (is_forced && !step->parts && step->message.peer >= 0 && step->message.tag != PL_ANY)
        step->parts |= PL_STEP_MESSAGE;
}

static void write_step(const struct pl_op_reader *reader, const struct step *step, pl_buffer *out)
{
    const struct pl_decoder *decoder = &reader->stream.thread->state->decoder;
    uint64_t check = pl_step_check(pl_site_name(decoder, reader->site),
                                   reader->ops.count ? reader->ops.at : NULL);
    unsigned parts = step->parts | (reader->polls ? PL_STEP_POLLS : 0);
    pl_buffer_varint(out, check << 1 | (parts != 0));
    if (parts)
        pl_buffer_varint(out, parts);
    if (parts & PL_STEP_POLLS)
        pl_buffer_varint(out, reader->polls);
    if (parts & PL_STEP_MESSAGE) {
        pl_buffer_varint(out, (uint32_t)step->message.peer);
        pl_buffer_varint(out, (uint32_t)step->message.tag);
    }
    if (parts & PL_STEP_CHOSEN) {
        pl_buffer_varint(out, step->chosen.count);
        PL_EACH (index, step->chosen)
            pl_buffer_varint(out, *index);
    }
}

/* `calls` is how many are forced as they were; the branch's follows if it is this thread's. */
static bool write_script(int descriptor, const struct pl_run_thread *thread, uint64_t calls,
                         const struct pl_branch *branch)
{
    struct pl_outcomes outcomes PL_CLEANUP(pl_outcomes_deinit) = {thread->process};
    struct pl_op_reader reader PL_CLEANUP(pl_op_reader_deinit);
    PL_AUTO_BUFFER bytes = {0};
    struct step step = {0};
    request_marks answered = find_answered(thread);
    uint64_t last = branch && branch->thread == thread ? branch->call : calls;
    bool is_written = true;
    for (pl_op_reader_init(&reader, thread);
         is_written && reader.calls < last && pl_next_ops(&reader);) {
        if (!(thread->state->decoder.sites.at[reader.site].traits & PL_STEP))
            continue;
        step.parts = 0;
        step.chosen.count = 0;
        if (branch && branch->thread == thread && reader.calls == last)
            step =
                (struct step){PL_STEP_MESSAGE, {.peer = branch->peer, .tag = PL_ANY}, step.chosen};
        else if (reader.mishap)
            step.parts = PL_STEP_FREE;
        else
            find_message(&outcomes, &reader, &answered, &step);
        /* What such a receive got may follow from the branch. */
        if (reader.calls > calls && reader.calls < last && step.parts & PL_STEP_MESSAGE &&
            PL_LAST(reader.ops).flags & PL_NONBLOCKING)
            step.parts = 0;
        write_step(&reader, &step, &bytes);
        reader.polls = 0;
        if (bytes.count >= 1 << 20) {
            is_written = pl_write_all(descriptor, bytes.at, bytes.count);
            bytes.count = 0;
        }
    }
    PL_RELEASE(step.chosen);
    PL_RELEASE(answered);
    return is_written && pl_write_all(descriptor, bytes.at, bytes.count);
}

struct pl_error *pl_write_replay(const struct pl_run *run, const struct pl_branch *branch,
                                 const char *directory)
{
    if (mkdir(directory, 0777) != 0)
        return pl_system_errorf("cannot create %s", directory);
    PL_AUTO_FREE uint64_t *calls = branch ? pl_find_calls_before(run, branch) : NULL;
    PL_EACH (process, run->processes) {
        if ((*process)->number)
            continue;
        size_t steppers;
        const struct pl_run_thread *thread = find_stepper(*process, &steppers);
        PL_AUTO_FREE char *path = pl_format("%s/%u", directory, (*process)->rank);
        PL_AUTO_CLOSE int descriptor = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
        PL_AUTO_BUFFER size = {0};
        pl_buffer_varint(&size, run->size);
        if (descriptor < 0 || !pl_write_all(descriptor, size.at, size.count) ||
            (thread &&
             !write_script(descriptor, thread, calls ? calls[thread->index] : UINT64_MAX, branch)))
            return pl_system_errorf("cannot write %s", path);
    }
    return NULL;
}
