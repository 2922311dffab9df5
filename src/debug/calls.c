#include "debug/calls.h"

void pl_op_reader_init(struct pl_op_reader *reader, const struct pl_run_thread *thread)
{
    *reader = (struct pl_op_reader){0};
    pl_stream_init(&reader->stream, thread);
}

void pl_op_reader_deinit(struct pl_op_reader *reader)
{
    pl_stream_deinit(&reader->stream);
    PL_RELEASE(reader->ops);
}

bool pl_next_ops(struct pl_op_reader *reader)
{
    const struct pl_site_facts *sites = reader->stream.thread->state->decoder.sites.at;
    PL_EACH (op, reader->ops)
        reader->requests += (op->flags & PL_NONBLOCKING) != 0;
    reader->ops.count = reader->mishap = 0;
    for (struct pl_record record; pl_stream_next(&reader->stream, &record);) {
        if (record.type == PL_RECORD_POLLS)
            for (size_t i = 0; i < record.count; i++)
                reader->polls +=
                    sites[record.polls[i].site].traits & PL_STEP ? record.polls[i].count : 0;
        if (record.type < PL_RECORD_ENTER && record.type != PL_RECORD_OPS)
            continue;
        if (record.type == PL_RECORD_LEAVE && record.count && pl_is_mishap(record.ops[0].code))
            reader->mishap = record.ops[0].code;
        for (size_t i = 0; i < record.count && !reader->mishap; i++)
            *PL_APPEND(reader->ops) = record.ops[i];
        if (record.type == PL_RECORD_LEAVE) {
            reader->site = record.id;
            reader->calls++;
            return true;
        }
    }
    reader->ops.count = 0;
    return false;
}

void pl_outcomes_deinit(struct pl_outcomes *outcomes)
{
    PL_EACH (list, outcomes->of_threads)
        PL_RELEASE(*list);
    PL_RELEASE(outcomes->of_threads);
    pl_map_deinit(&outcomes->cancelled);
}

static struct pl_outcome *find_outcome(const struct pl_outcomes *outcomes, struct pl_request_id id)
{
    uint32_t thread = pl_map_get(&outcomes->process->state.thread_index, id.stream, 0);
    if (thread >= outcomes->of_threads.count)
        return NULL;
    __auto_type list = outcomes->of_threads.at[thread];
    size_t place = PL_COUNT_LEADING(list, item, item->number < id.number);
    return place < list.count && list.at[place].number == id.number ? &list.at[place] : NULL;
}

struct late_end {
    struct pl_request_id id;
    int32_t peer, tag;
};

typedef PL_ARRAY(struct late_end) late_ends;

static void read_thread(struct pl_outcomes *outcomes, const struct pl_run_thread *thread,
                        late_ends *late)
{
    struct pl_op_reader reader PL_CLEANUP(pl_op_reader_deinit);
    __auto_type own = &outcomes->of_threads.at[thread->state - thread->process->state.threads.at];
    for (pl_op_reader_init(&reader, thread); pl_next_ops(&reader);) {
        uint64_t made = reader.requests;
        PL_EACH (op, reader.ops) {
            made += (op->flags & PL_NONBLOCKING) != 0;
            if (op->code == PL_OP_RECEIVE && op->flags & PL_NONBLOCKING &&
                (op->peer == PL_ANY || op->tag == PL_ANY))
                PL_PUSH(*own, (struct pl_outcome){made, op->peer, op->tag});
            if (op->code != PL_OP_RECEIVED && op->code != PL_OP_COMPLETED)
                continue;
            struct pl_request_id id = pl_request_ended_by(thread, op, made);
            struct pl_outcome *outcome =
                op->code == PL_OP_RECEIVED ? find_outcome(outcomes, id) : NULL;
            if (op->flags & PL_CANCELLED)
                pl_map_set(&outcomes->cancelled, id.stream, id.number, 0);
            else if (outcome)
                *outcome = (struct pl_outcome){id.number, op->peer, op->tag};
            else if (op->code == PL_OP_RECEIVED && op->flags & PL_OTHER_THREAD)
                PL_PUSH(*late, (struct late_end){id, op->peer, op->tag});
        }
    }
}

static void read_ahead(struct pl_outcomes *outcomes)
{
    if (outcomes->is_read)
        return;
    outcomes->is_read = true;
    late_ends late = {0};
    PL_EXTEND(outcomes->of_threads, outcomes->process->state.threads.count);
    PL_EACH (thread, outcomes->process->threads)
        read_thread(outcomes, thread, &late);
    PL_EACH (end, late) {
        struct pl_outcome *outcome = find_outcome(outcomes, end->id);
        if (outcome)
            *outcome = (struct pl_outcome){end->id.number, end->peer, end->tag};
    }
    PL_RELEASE(late);
}

bool pl_was_cancelled(struct pl_outcomes *outcomes, const struct pl_run_thread *thread,
                      uint64_t number)
{
    if (!thread->state->fold.now.cancelled)
        return false;
    read_ahead(outcomes);
    return pl_map_get(&outcomes->cancelled, thread->state->stream, number) != PL_NONE;
}

void pl_resolve_receive(struct pl_outcomes *outcomes, const struct pl_run_thread *thread,
                        uint64_t number, struct pl_op *op)
{
    if (op->peer != PL_ANY && op->tag != PL_ANY)
        return;
    read_ahead(outcomes);
    const struct pl_outcome *outcome =
        find_outcome(outcomes, (struct pl_request_id){thread->state->stream, number});
    op->peer = outcome ? outcome->peer : op->peer;
    op->tag = outcome ? outcome->tag : op->tag;
}
