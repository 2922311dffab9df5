#include "trace/process.h"

#include "format/checkpoint.h"
#include "trace/holes.h"
#include "trace/stream.h"

void pl_process_destroy(struct pl_process *process)
{
    if (!process)
        return;
    PL_EACH (thread, process->threads) {
        PL_RELEASE(thread->blocks);
        PL_RELEASE(thread->remainder);
        PL_RELEASE(thread->floors);
        pl_release_holes(thread);
    }
    PL_RELEASE(process->threads);
    pl_state_deinit(&process->state);
    pl_definitions_deinit(&process->traced);
    free(process->stem);
    free(process);
}

/* The state */

/* The latest sound checkpoint of the file, if its number is above `*number`. */
static void load_checkpoint(struct pl_process *process, const struct pl_block_file *file,
                            uint64_t *number)
{
    PL_AUTO_BUFFER bytes = {0};
    for (size_t i = file->blocks.count; i-- > 0;) {
        const struct pl_block *block = &file->blocks.at[i];
        if (block->header.type != PL_BLOCK_CHECKPOINT || block->header.offset <= *number)
            continue;
        struct pl_state state = {0};
        bool readable = pl_block_read(file->descriptor, block, &bytes);
        struct pl_cursor cursor = pl_cursor_over(bytes.at, bytes.count);
        if (readable && pl_checkpoint_read(&cursor, &state)) {
            pl_state_deinit(&process->state);
            process->state = state;
            *number = block->header.offset;
            return;
        }
        process->damaged = true;
    }
}

/* Applies what is new of these bytes, which start at `offset` in the stream. */
static void apply(struct pl_process *process, uint32_t stream, uint64_t offset,
                  const pl_buffer *bytes)
{
    uint64_t known = pl_state_offset(&process->state, stream);
    struct pl_cursor cursor = pl_cursor_over(bytes->at, bytes->count);
    if (offset <= known && known - offset >= bytes->count)
        return;
    if (offset > known || !pl_cursor_take(&cursor, known - offset) ||
        !pl_state_apply(&process->state, stream, &cursor, SIZE_MAX))
        process->profile_lost = process->damaged = true;
}

static void apply_blocks(struct pl_process *process, const struct pl_block_file *file)
{
    PL_AUTO_BUFFER bytes = {0};
    PL_EACH (block, file->blocks) {
        const struct pl_block_header *header = &block->header;
        if (header->type != PL_BLOCK_RECORDS ||
            header->offset + header->size <= pl_state_offset(&process->state, header->stream))
            continue;
        if (pl_block_read(file->descriptor, block, &bytes))
            apply(process, header->stream, header->offset, &bytes);
        else
            process->profile_lost = process->damaged = true;
    }
}

/* True if it is that of the closing checkpoint, which no damage before it can touch. */
static bool load_state(struct pl_process *process, const struct pl_process_files *files)
{
    uint64_t checkpoint = 0;
    load_checkpoint(process, &files->log, &checkpoint);
    load_checkpoint(process, &files->tail, &checkpoint);
    apply_blocks(process, &files->log);
    apply_blocks(process, &files->tail);
    PL_EACH (ring, files->rings)
        apply(process, ring->mark.stream, ring->offset, &ring->bytes);
    pl_state_settle_requests(&process->state);
    const pl_blocks *blocks = &files->log.blocks;
    return files->complete && checkpoint == blocks->at[blocks->count - 2].header.offset;
}

/* The trace */

static void add_traced_definitions(struct pl_process *process, uint64_t offset,
                                   const pl_buffer *bytes)
{
    struct pl_cursor cursor = pl_cursor_over(bytes->at, bytes->count);
    if (offset <= process->traced.offset &&
        pl_cursor_take(&cursor, process->traced.offset - offset))
        process->damaged |= !pl_definitions_read(&process->traced, &cursor);
}

/* Gives each thread the unbroken start of its stream. The threads are still in the state's order.
 */
static void find_traces(struct pl_process *process, const struct pl_process_files *files)
{
    PL_AUTO_FREE uint64_t *lengths = pl_alloc(process->threads.count, sizeof *lengths);
    PL_AUTO_BUFFER bytes = {0};
    struct pl_state stopped PL_CLEANUP(pl_state_deinit) = {0};
    process->traced.keeps_ended_groups = true;
    PL_EACH (block, files->log.blocks) {
        const struct pl_block_header *header = &block->header;
        uint32_t index = pl_map_get(&process->state.thread_index, header->stream, 0);
        if (header->type == PL_BLOCK_CHECKPOINT)
            pl_find_holes(process, files->log.descriptor, block, lengths, &stopped);
        if (header->type != PL_BLOCK_RECORDS)
            continue;
        if (header->stream == PL_DEFINITION_STREAM) {
            process->damaged |= !pl_block_read(files->log.descriptor, block, &bytes);
            add_traced_definitions(process, header->offset, &bytes);
        } else if (index != PL_NONE && header->offset == lengths[index]) {
            PL_PUSH(process->threads.at[index].blocks, *block);
            lengths[index] += header->size;
        }
    }
    for (size_t i = 0; i < files->rings.count && !files->pulse.trace_cut; i++) {
        const struct pl_ring_copy *ring = &files->rings.at[i];
        uint32_t index = pl_map_get(&process->state.thread_index, ring->mark.stream, 0);
        uint64_t known = index == PL_NONE ? UINT64_MAX : lengths[index] - ring->offset;
        if (ring->mark.stream == PL_DEFINITION_STREAM) {
            add_traced_definitions(process, ring->offset, &ring->bytes);
        } else if (known < ring->bytes.count) {
            pl_buffer_add(&process->threads.at[index].remainder, ring->bytes.at + known,
                          ring->bytes.count - known);
            lengths[index] += ring->bytes.count - known;
        }
    }
    for (size_t i = 0; i < process->threads.count; i++) {
        struct pl_run_thread *thread = &process->threads.at[i];
        thread->trace_is_whole =
            lengths[i] == thread->state->decoder.at.offset && !thread->state->broken;
    }
}

/* The end */

/* Keeps of the mark what the stream has not overtaken. */
static void take_mark(struct pl_run_thread *thread, struct pl_thread_mark mark)
{
    const struct pl_decoder *decoder = &thread->state->decoder;
    bool current = mark.poll_records == decoder->at.poll_records && !decoder->at.open_site;
    if (!current || mark.poll_sites > PL_MAX_POLL_SITES)
        mark.poll_sites = 0;
    for (size_t i = 0; i < mark.poll_sites; i++)
        if (mark.polls[i].site >= decoder->sites.count || !mark.polls[i].timed)
            mark.poll_sites = i;
    if (!current || mark.polling_site > decoder->sites.count ||
        mark.polling_since < decoder->at.time)
        mark.polling_site = 0;
    if (!decoder->at.open_site || mark.awaited_since != decoder->at.time ||
        mark.awaited_count > PL_MAX_AWAITED)
        mark.awaited_since = mark.awaited_count = 0;
    mark.lock_count = PL_MIN(mark.lock_count, PL_MAX_HELD_LOCKS);
    for (uint32_t i = 0; i < mark.lock_count; i++)
        if (mark.locks[i].site >= decoder->sites.count)
            mark.lock_count = i;
    thread->ending.mark = mark;
}

static uint64_t latest_sign(const struct pl_run_thread *thread)
{
    const struct pl_thread_mark *mark = &thread->ending.mark;
    uint64_t sign = PL_MAX(thread->state->decoder.at.time, thread->state->fold.now.latest_sign);
    sign = PL_MAX(sign, PL_MAX(mark->seen, mark->polling_site ? mark->polling_since : 0));
    for (size_t i = 0; i < mark->poll_sites; i++)
        sign = PL_MAX(sign, PL_MAX(mark->polls[i].last_start, mark->polls[i].last_end));
    return sign;
}

static uint64_t find_end(const struct pl_process *process)
{
    uint64_t end = process->identity.start.ticks;
    bool exit_is_timed = false;
    PL_EACH (thread, process->threads) {
        end = PL_MAX(end, latest_sign(thread));
        exit_is_timed |=
            process->pulse.exited && thread->state->stream == 1 && thread->state->decoder.at.ended;
    }
    bool watched_to_end = !process->profile_lost && !process->pulse.stop_errno;
    return watched_to_end && !exit_is_timed ? PL_MAX(end, process->pulse.clock.ticks) : end;
}

static void end_thread(struct pl_run_thread *thread)
{
    const struct pl_process *process = thread->process;
    struct pl_thread_state *state = thread->state;
    struct pl_stream_ending *ending = &thread->ending;
    thread->begin = state->decoder.at.begin;
    thread->end = state->decoder.at.ended ? state->decoder.at.time : process->end;
    ending->open_site = PL_NONE;
    ending->needed = !state->decoder.at.ended && !state->broken;
    if (!ending->needed)
        return;
    ending->time = process->end;
    ending->open_site = (state->decoder.at.open_site | ending->mark.polling_site) - 1;
    ending->open_since =
        state->decoder.at.open_site ? state->decoder.at.time : ending->mark.polling_since;
    /* A thread that ran would have been sampled. */
    if (pl_process_figure(process, PL_FIGURE_SAMPLE_PERIOD_NS))
        ending->asleep = pl_excess(process->end, latest_sign(thread));
    struct pl_record records[PL_MAX_ENDING_RECORDS];
    size_t count = pl_ending_records(ending, records);
    for (size_t i = 0; i < count; i++)
        pl_fold_record(&state->fold, &state->decoder, &records[i]);
}

const struct pl_crash *pl_crash_of(const struct pl_process *process)
{
    /* A handler may have gone on with the program, by a long jump. */
    static const double longest_handler_ns = 1e10;
    const struct pl_crash *crash = &process->state.definitions.crash;
    const struct pl_pulse *pulse = &process->pulse;
    const struct pl_clock_reading *start = &process->identity.start;
    uint64_t state = crash->signal ? pl_process_figure(process, PL_FIGURE_CRASH) : PL_CRASH_NONE;
    double since = (double)pl_excess(pulse->clock.ticks, crash->ticks) *
                   ((double)pulse->clock.monotonic_ns - (double)start->monotonic_ns) /
                   (double)(pl_excess(pulse->clock.ticks, start->ticks) + 1);
    bool ended_badly = !process->running && (!pulse->exited || pulse->exit_status);
    return state == PL_CRASH_FATAL ||
                   (state == PL_CRASH_HANDLED && ended_badly && since < longest_handler_ns)
               ? crash
               : NULL;
}

static void add_crash_stack(struct pl_run_thread *thread)
{
    const struct pl_crash *crash = pl_crash_of(thread->process);
    struct pl_decoder *decoder = &thread->state->decoder;
    if (!crash || crash->stream != thread->state->stream)
        return;
    uint32_t node = PL_NONE;
    for (uint32_t depth = 1; depth <= crash->depth; depth++) {
        uint64_t frame = crash->frames[crash->depth - depth];
        struct pl_stack_node *child =
            PL_FIND_OR_ADD(decoder->stacks, decoder->stack_index, node, frame);
        *child = (struct pl_stack_node){frame, node, depth};
        node = (uint32_t)(child - decoder->stacks.at);
    }
    thread->ending.crash_stack = node + 1;
}

static int by_stream(const void *a, const void *b)
{
    return PL_COMPARE(((const struct pl_run_thread *)a)->state->stream,
                      ((const struct pl_run_thread *)b)->state->stream);
}

/* Leaves out threads that never did anything to be seen, such as those of an idle pool. */
static void number_threads(struct pl_process *process)
{
    PL_SORT(process->threads, by_stream);
    uint32_t kept = 0;
    PL_EACH (thread, process->threads) {
        const struct pl_thread_state *state = thread->state;
        if (state->decoder.at.begun && (!kept || state->fold.sites.count ||
                                        state->fold.samples.count || thread->ending.crash_stack)) {
            thread->number = kept;
            pl_add_hole_site(thread);
            process->threads.at[kept++] = *thread;
        } else {
            PL_RELEASE(thread->blocks);
            PL_RELEASE(thread->remainder);
            pl_release_holes(thread);
        }
    }
    process->threads.count = kept;
}

static void add_up_cost(struct pl_process *process)
{
    double call = (double)pl_process_figure(process, PL_FIGURE_COST_INSIDE_CALL) +
                  (double)pl_process_figure(process, PL_FIGURE_COST_OUTSIDE_CALL);
    double tally = (double)pl_process_figure(process, PL_FIGURE_COST_OF_TALLY);
    double poll = (double)pl_process_figure(process, PL_FIGURE_COST_OF_POLL);
    double probe = (double)pl_process_figure(process, PL_FIGURE_COST_OF_PROBE);
    PL_EACH (thread, process->threads) {
        for (size_t i = 0; i < thread->state->fold.sites.count; i++) {
            const struct pl_site_totals *site = &thread->state->fold.sites.at[i];
            double each =
                thread->state->decoder.sites.at[i].kind == PL_KIND_FUNCTION ? probe : call;
            process->calibrated_cost +=
                ((double)pl_excess(site->calls, site->failed_polls) * each +
                 (double)site->failed_polls * poll + (double)site->tallied * tally) /
                1000;
        }
    }
}

static bool has_holes(const struct pl_process_files *files)
{
    return files->log.scan.skipped || files->tail.scan.skipped ||
           (files->lacks_rings && !files->running);
}

static bool files_are_damaged(const struct pl_process_files *files)
{
    /* A keeper that was killed, or is still at work, may be in the middle of a block. */
    bool was_cut_short =
        !files->complete && !files->running && !files->pulse.stop_errno &&
        (files->pulse.gone ? !files->has_live_file : files->log.scan.torn && !files->has_live_file);
    return has_holes(files) || was_cut_short;
}

/* Records that are lost at the end of a stream leave no gap to show it. */
static bool may_lack_last_records(const struct pl_process_files *files)
{
    return has_holes(files) ||
           (!files->has_live_file && (!files->pulse.gone || files->pulse.trace_cut));
}

struct pl_process *pl_process_read(const char *stem, uint32_t stop_errno, enum pl_depth depth)
{
    struct pl_process_files files PL_CLEANUP(pl_process_files_close);
    pl_process_files_open(stem, depth, &files);
    if (!files.has_identity)
        return NULL;
    if (stop_errno)
        files.pulse.stop_errno = stop_errno;
    struct pl_process *process = pl_alloc(1, sizeof *process);
    process->stem = pl_copy_text(stem);
    process->identity = files.identity;
    process->pulse = files.pulse;
    process->running = files.running && !files.pulse.gone;
    process->has_live_file = files.has_live_file;
    process->damaged = files_are_damaged(&files);
    bool is_final = load_state(process, &files);
    process->profile_lost |= process->damaged && !is_final && may_lack_last_records(&files);

    PL_EACH (state, process->state.threads)
        PL_PUSH(process->threads, (struct pl_run_thread){.process = process, .state = state});
    if (depth == PL_READ_ALL)
        find_traces(process, &files);
    PL_EACH (mark, files.marks) {
        uint32_t index = pl_map_get(&process->state.thread_index, mark->stream, 0);
        if (index != PL_NONE)
            take_mark(&process->threads.at[index], *mark);
    }
    process->end = find_end(process);
    PL_EACH (thread, process->threads)
        if (thread->state->decoder.at.begun)
            end_thread(thread);
    PL_EACH (thread, process->threads)
        add_crash_stack(thread);
    number_threads(process);
    add_up_cost(process);
    return process;
}

enum pl_process_phase pl_process_peek(const char *stem, int32_t *launcher_rank)
{
    struct pl_process_files files PL_CLEANUP(pl_process_files_close);
    pl_process_files_open(stem, PL_READ_PULSE, &files);
    *launcher_rank = files.has_identity ? files.identity.launcher_rank : -1;
    if (files.running)
        return PL_PROCESS_RUNNING;
    return files.complete || files.has_live_file || files.pulse.stop_errno ? PL_PROCESS_OVER
                                                                           : PL_PROCESS_SILENT;
}
