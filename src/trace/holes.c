#include "trace/holes.h"

#include "format/checkpoint.h"

/* Without that of the interval which is still open. */
static uint64_t ticks_measuring(const struct pl_fold *fold)
{
    uint64_t ticks = 0;
    PL_EACH (site, fold->sites)
        ticks += site->pauses[PL_PAUSE_MEASURING];
    PL_EACH (gap, fold->gaps)
        ticks += gap->pauses[PL_PAUSE_MEASURING];
    return ticks;
}

static void add_holes(struct pl_process *process, struct pl_state *stopped,
                      struct pl_state *resumed, uint64_t *lengths)
{
    PL_EACH (after, resumed->threads) {
        uint32_t index = pl_map_get(&process->state.thread_index, after->stream, 0);
        const struct pl_thread_state *before = pl_state_thread(stopped, after->stream);
        if (index == PL_NONE || lengths[index] != before->decoder.at.offset ||
            lengths[index] >= after->decoder.at.offset)
            continue;
        struct pl_run_thread *thread = &process->threads.at[index];
        if (after->decoder.sites.count > thread->state->decoder.sites.count ||
            after->decoder.stacks.count > thread->state->decoder.stacks.count)
            continue;
        PL_PUSH(thread->holes, (struct pl_trace_hole){
                                   .block = thread->blocks.count,
                                   .decoder = after->decoder,
                                   .requests = after->fold.now.requests,
                                   .measuring = pl_excess(ticks_measuring(&after->fold),
                                                          ticks_measuring(&before->fold)),
                                   .measuring_after = after->fold.now.pauses[PL_PAUSE_MEASURING]});
        lengths[index] = after->decoder.at.offset;
        after->decoder = (struct pl_decoder){0};
    }
}

void pl_find_holes(struct pl_process *process, int log, const struct pl_block *checkpoint,
                   uint64_t *lengths, struct pl_state *stopped)
{
    PL_AUTO_BUFFER bytes = {0};
    struct pl_state state PL_CLEANUP(pl_state_deinit) = {0};
    if (checkpoint->header.stream == PL_TRACE_GOES_ON || !pl_block_read(log, checkpoint, &bytes))
        return;
    struct pl_cursor cursor = pl_cursor_over(bytes.at, bytes.count);
    if (!pl_checkpoint_read(&cursor, &state))
        return;
    if (checkpoint->header.stream == PL_TRACE_RESUMES) {
        add_holes(process, stopped, &state, lengths);
        return;
    }
    struct pl_state earlier = *stopped;
    *stopped = state;
    state = earlier;
}

void pl_add_hole_site(struct pl_run_thread *thread)
{
    static const char name[] = "(not traced)";
    struct pl_decoder *decoder = &thread->state->decoder;
    if (!thread->holes.count)
        return;
    thread->hole_site = (uint32_t)decoder->sites.count;
    PL_PUSH(decoder->sites, (struct pl_site_facts){(uint32_t)decoder->names.count, PL_KIND_ASLEEP,
                                                   PL_NONE, .traits = PL_LOCAL});
    pl_buffer_add(&decoder->names, name, sizeof name);
    PL_EXTEND(thread->state->fold.sites, decoder->sites.count);
}

void pl_release_holes(struct pl_run_thread *thread)
{
    PL_EACH (hole, thread->holes)
        pl_decoder_deinit(&hole->decoder);
    PL_RELEASE(thread->holes);
}

size_t pl_hole_records(const struct pl_run_thread *thread, const struct pl_trace_hole *hole,
                       const struct pl_decoder_position *from, struct pl_record *out)
{
    static const struct pl_op abandoned = {.code = PL_OP_ABANDONED};
    const struct pl_decoder_position *to = &hole->decoder.at;
    uint64_t start = from->begun ? from->time : to->begin;
    uint64_t end = PL_MAX(to->time, start);
    struct pl_record *next = out;
    if (!from->begun)
        *next++ = (struct pl_record){PL_RECORD_BEGIN, 0, start};
    if (from->open_site)
        *next++ = (struct pl_record){PL_RECORD_LEAVE, from->open_site - 1, start, 0, 1, &abandoned};
    *next++ = (struct pl_record){PL_RECORD_ENTER, thread->hole_site, start};
    *next++ = (struct pl_record){PL_RECORD_PAUSE, PL_PAUSE_MEASURING, start, hole->measuring};
    *next++ = (struct pl_record){PL_RECORD_LEAVE, thread->hole_site, end};
    if (to->open_site) {
        struct pl_op_memory ops = hole->decoder.sites.at[to->open_site - 1].entering;
        *next++ = (struct pl_record){PL_RECORD_ENTER,
                                     to->open_site - 1,
                                     end,
                                     0,
                                     ops.count,
                                     pl_remembered_ops(&hole->decoder, ops)};
    }
    *next++ = to->ended ? (struct pl_record){PL_RECORD_END, 0, end}
                        : (struct pl_record){PL_RECORD_PAUSE, PL_PAUSE_MEASURING, end,
                                             hole->measuring_after};
    return (size_t)(next - out);
}

void pl_decoder_after_hole(const struct pl_trace_hole *hole, struct pl_decoder *out)
{
    const struct pl_decoder *from = &hole->decoder;
    pl_decoder_deinit(out);
    *out = (struct pl_decoder){from->at};
    PL_EACH (site, from->sites)
        PL_PUSH(out->sites, *site);
    PL_EACH (op, from->remembered)
        PL_PUSH(out->remembered, *op);
    PL_EACH (node, from->stacks) {
        pl_map_set(&out->stack_index, node->parent, node->frame, (uint32_t)out->stacks.count);
        PL_PUSH(out->stacks, *node);
    }
    pl_buffer_add(&out->names, from->names.at, from->names.count);
}
