#include "exchange/pairing.h"

struct call {
    struct pl_pairing *pairing;
    const struct pl_run_thread *thread;
    pl_paired_ops *out;
    struct pl_op own_receive;
    size_t own_receive_place; /* in `out` */
    bool has_dropped;         /* the latest operation, whose edges may follow */
};

void pl_pairing_deinit(struct pl_pairing *pairing)
{
    pl_map_deinit(&pairing->cut_off);
    pl_map_deinit(&pairing->counts);
    pl_map_deinit(&pairing->request_index);
    PL_POOL_RELEASE(pairing->requests);
    PL_RELEASE(pairing->threads);
}

void pl_pair_next_process(struct pl_pairing *pairing, const struct pl_process *process)
{
    pl_map_deinit(&pairing->counts);
    pl_map_deinit(&pairing->request_index);
    PL_POOL_RELEASE(pairing->requests);
    pairing->threads.count = 0;
    PL_EXTEND(pairing->threads, process->threads.count);
}

/* Gives the operation its place in its channel. False if a partner lies before the excerpt. */
static bool count_in(struct call *call, uint32_t group, bool receives, struct pl_paired_op *paired)
{
    const struct pl_op *op = &paired->op;
    const struct pl_group *members = pl_find_group(&call->thread->process->traced, group);
    if (!members)
        return true;
    uint32_t own = call->thread->process->rank;
    uint64_t channel = members->facts.id;
    if (op->code != PL_OP_COLLECTIVE)
        channel =
            pl_hash(pl_hash(channel, pl_pair(op->flags & PL_EPOCH, (uint32_t)op->tag)),
                    receives ? pl_pair((uint32_t)op->peer, own) : pl_pair(own, (uint32_t)op->peer));
    struct pl_pairing *pairing = call->pairing;
    uint32_t earlier = pl_map_get(&pairing->counts, channel, receives) + 1;
    uint32_t cut_off = pl_map_get(&pairing->cut_off, channel, 0) + 1;
    if (op->code != PL_OP_AWAIT || !(op->detail & PL_PEEKS)) {
        pl_map_set(&pairing->counts, channel, receives, earlier);
        if (!call->out && earlier >= cut_off)
            pl_map_set(&pairing->cut_off, channel, 0, earlier);
    }
    if (op->code == PL_OP_SEND || op->code == PL_OP_RECEIVED)
        paired->message = pl_hash(channel, earlier) | 1;
    return earlier >= cut_off;
}

static uint64_t request_id(uint32_t stream, uint64_t number)
{
    return (uint64_t)(stream - 1) << 40 | number;
}

static void post(struct call *call, const struct pl_op *op, bool has_failed)
{
    struct pl_pairing *pairing = call->pairing;
    struct pl_paired_op paired = {*op, *op};
    bool is_signal = op->flags & PL_EPOCH && (op->code == PL_OP_SIGNAL || op->code == PL_OP_AWAIT);
    if (op->code != PL_OP_NEIGHBOUR)
        call->has_dropped = !has_failed &&
                            (op->code == PL_OP_SEND || op->code == PL_OP_COLLECTIVE || is_signal) &&
                            !count_in(call, op->group, op->code == PL_OP_AWAIT, &paired);
    bool is_shown = call->out && !call->has_dropped;
    if (op->flags & PL_NONBLOCKING) {
        struct pl_request_counts *counts = &pairing->threads.at[call->thread->number];
        uint32_t stream = call->thread->state->stream;
        uint32_t index = PL_POOL_TAKE(pairing->requests);
        pairing->requests.items.at[index] =
            (struct pl_paired_request){*op, is_shown ? ++counts->shown : 0};
        pl_map_set(&pairing->request_index, stream, ++counts->all, index);
        paired.request = request_id(stream, counts->shown);
    } else if (op->code == PL_OP_RECEIVE) {
        call->own_receive = *op;
        call->own_receive_place = call->out ? call->out->count : 0;
    }
    if (is_shown)
        PL_PUSH(*call->out, paired);
}

static void end_own_receive(struct call *call, const struct pl_op *op)
{
    struct pl_paired_op paired = {*op, call->own_receive};
    bool is_kept = op->code != PL_OP_RECEIVED || count_in(call, paired.posted.group, true, &paired);
    pl_paired_ops *out = call->out;
    if (out && is_kept) {
        PL_PUSH(*out, paired);
    } else if (out && call->own_receive_place < out->count) {
        struct pl_paired_op *place = &out->at[call->own_receive_place];
        memmove(place, place + 1, (--out->count - call->own_receive_place) * sizeof *place);
    }
}

static void end_request(struct call *call, const struct pl_op *op)
{
    struct pl_pairing *pairing = call->pairing;
    const struct pl_request_counts *counts = &pairing->threads.at[call->thread->number];
    bool is_own = !(op->flags & PL_OTHER_THREAD);
    uint32_t stream = is_own ? call->thread->state->stream : op->group;
    uint32_t index = pl_map_take(&pairing->request_index, stream,
                                 is_own ? counts->all + 1 - op->extra : op->extra);
    if (index == PL_NONE)
        return;
    struct pl_paired_request request = pairing->requests.items.at[index];
    PL_POOL_GIVE(pairing->requests, index);
    struct pl_paired_op paired = {*op, request.op};
    bool has_message = op->code == PL_OP_RECEIVED && !(op->flags & PL_CANCELLED);
    bool is_kept = !has_message || count_in(call, request.op.group, true, &paired);
    if (call->out && request.number) {
        if (!is_kept)
            paired = (struct pl_paired_op){
                {.code = PL_OP_COMPLETED, .flags = op->flags | PL_CANCELLED, .group = op->group},
                request.op};
        paired.op.extra = is_own ? counts->shown + 1 - request.number : request.number;
        paired.request = request_id(stream, request.number);
        PL_PUSH(*call->out, paired);
    } else if (call->out && has_message && is_kept) {
        /* Its post lies before the excerpt, so this call does all of the receive. */
        paired.posted.flags &= (uint8_t)~PL_NONBLOCKING;
        paired.op = (struct pl_op){
            .code = PL_OP_RECEIVED, .peer = op->peer, .tag = op->tag, .bytes = op->bytes};
        PL_PUSH(*call->out, (struct pl_paired_op){paired.posted, paired.posted});
        PL_PUSH(*call->out, paired);
    }
}

void pl_pair_call(struct pl_pairing *pairing, const struct pl_run_thread *thread,
                  const struct pl_op *ops, size_t count, bool has_failed, pl_paired_ops *out)
{
    struct call call = {pairing, thread, out, .own_receive_place = SIZE_MAX};
    for (size_t i = 0; i < count; i++) {
        const struct pl_op *op = &ops[i];
        if (op->code != PL_OP_RECEIVED && op->code != PL_OP_COMPLETED)
            post(&call, op, has_failed);
        else if (op->extra)
            end_request(&call, op);
        else
            end_own_receive(&call, op);
    }
}
