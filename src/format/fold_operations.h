/* The part of the fold that counts a call's operations: traffic, files and open requests. What
 * every call needs is inline. */
#pragma once

#include "format/fold.h"

void pl_fold_index_operations(struct pl_fold *fold);
struct pl_traffic_totals *pl_find_traffic(struct pl_fold *fold, uint32_t site,
                                          const struct pl_op *op);
PL_COLD void pl_keep_old_request(struct pl_fold *fold, const struct pl_open_request *request);

void pl_count_file(struct pl_fold *fold, uint32_t site, const struct pl_op *op, uint64_t calls,
                   uint64_t ticks);

PL_HOT uint32_t pl_object_of(const struct pl_op *op)
{
    return pl_is_one_sided(op->code) ? (uint32_t)op->tag : 0;
}

PL_HOT void pl_count_message(struct pl_fold *fold, uint32_t site, const struct pl_op *op)
{
    uint32_t guess = fold->sites.at[site].likely_traffic[op->code == PL_OP_SEND] - 1;
    struct pl_traffic_totals *row = guess < fold->traffic.count ? &fold->traffic.at[guess] : NULL;
    if (PL_UNLIKELY(!row || row->peer != op->peer || row->size_class != pl_size_class(op->bytes) ||
                    row->object != pl_object_of(op) || row->code != op->code))
        row = pl_find_traffic(fold, site, op);
    row->messages++;
    row->bytes += op->bytes;
}

PL_HOT void pl_note_request(struct pl_fold *fold, uint32_t site, const struct pl_op *op)
{
    PL_EXTEND(fold->recent_requests, PL_RECENT_REQUESTS);
    uint64_t number = ++fold->now.requests;
    struct pl_open_request *place = &fold->recent_requests.at[number % PL_RECENT_REQUESTS];
    if (PL_UNLIKELY(place->number))
        pl_keep_old_request(fold, place);
    *place = (struct pl_open_request){number, fold->now.start, site, 0, *op};
    if (PL_UNLIKELY(op->code == PL_OP_COLLECTIVE))
        place->turn = (uint32_t)pl_find_meetings(&fold->ledger, op->group)->count - 1;
}

PL_HOT void pl_note_request_end(struct pl_fold *fold, uint32_t site, const struct pl_op *op)
{
    bool has_message = op->code == PL_OP_RECEIVED;
    struct pl_foreign_end end = {op->extra, op->group, op->flags,
                                 has_message ? op->peer : PL_NO_PEER, op->tag};
    if (PL_UNLIKELY(op->flags & PL_OTHER_THREAD)) {
        PL_PUSH(fold->foreign_ends, end);
        return;
    }
    uint32_t group = fold->now.receive_group;
    if (op->extra) {
        if (!fold->recent_requests.count)
            return;
        end.number = fold->now.requests + 1 - op->extra;
        struct pl_open_request *place = &fold->recent_requests.at[end.number % PL_RECENT_REQUESTS];
        if (PL_UNLIKELY(place->number != end.number || op->flags & (PL_CANCELLED | PL_DETACHED))) {
            pl_fold_end_request(fold, &end);
            return;
        }
        place->number = 0;
        group = place->op.group;
    }
    if (has_message)
        pl_enter_message(&fold->ledger, &fold->sites.at[site].likely_channels[PL_RECEIVED], site,
                         group, op, PL_RECEIVED);
}

/* `ticks` is the call's length. */
PL_HOT void pl_apply_ops(struct pl_fold *fold, uint32_t site, const struct pl_op *ops, size_t count,
                         uint64_t ticks)
{
    struct pl_site_totals *totals = &fold->sites.at[site];
    for (size_t i = 0; i < count; i++) {
        const struct pl_op *op = &ops[i];
        if (op->code == PL_OP_SEND) {
            totals->bytes_sent += op->bytes;
            pl_count_message(fold, site, op);
            pl_enter_message(&fold->ledger, &totals->likely_channels[PL_SENT], site, op->group, op,
                             PL_SENT);
        } else if (op->code == PL_OP_RECEIVE || op->code == PL_OP_PROBE) {
            fold->now.receive_group = op->group;
            fold->now.wildcards += op->peer == PL_ANY;
        } else if (op->code == PL_OP_RECEIVED) {
            totals->bytes_received += op->bytes;
            pl_count_message(fold, site, op);
            pl_note_request_end(fold, site, op);
        } else if (op->code == PL_OP_COMPLETED) {
            pl_note_request_end(fold, site, op);
        } else if (op->code == PL_OP_COLLECTIVE) {
            totals->bytes_sent += op->bytes;
            totals->bytes_received += op->extra;
            pl_enter_meeting(&fold->ledger, site, op);
            fold->now.unflushed = 0;
        } else if (pl_is_one_sided(op->code)) {
            totals->bytes_sent += pl_bytes_out(op);
            totals->bytes_received += pl_bytes_in(op);
            pl_count_message(fold, site, op);
            fold->now.unflushed += op->bytes;
        } else if (op->code >= PL_OP_ACQUIRE && op->code <= PL_OP_AWAIT) {
            if (op->group)
                pl_enter_handover(&fold->ledger, site, op);
            if (op->code == PL_OP_AWAIT)
                fold->now.unflushed = 0;
        } else if (op->code == PL_OP_FLUSH) {
            fold->now.unflushed = 0;
        } else if (op->code == PL_OP_RESUME) {
            totals->resumed++;
        } else if (op->code == PL_OP_FILE) {
            pl_count_file(fold, site, op, 1, ticks);
        } else if (op->code == PL_OP_ADD || op->code == PL_OP_SET) {
            totals->amount = (union pl_amount){.bits = op->bytes}.value +
                             (op->code == PL_OP_ADD ? totals->amount : 0);
        }
        if (op->flags & PL_NONBLOCKING)
            pl_note_request(fold, site, op);
    }
}
