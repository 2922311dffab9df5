#include "format/fold_operations.h"

static uint64_t traffic_key(uint32_t code, uint32_t size_class, uint32_t object)
{
    return pl_pair(object, code << 8 | size_class);
}

void pl_fold_index_operations(struct pl_fold *fold)
{
    for (uint32_t i = 0; i < fold->traffic.count; i++) {
        const struct pl_traffic_totals *row = &fold->traffic.at[i];
        pl_map_set(&fold->traffic_index, pl_pair(row->site, (uint32_t)row->peer),
                   traffic_key(row->code, row->size_class, row->object), i);
    }
    for (uint32_t i = 0; i < fold->files.count; i++)
        pl_map_set(&fold->file_index, fold->files.at[i].site, fold->files.at[i].file, i);
    for (uint32_t i = 0; i < fold->old_requests.count; i++)
        pl_map_set(&fold->old_request_index, fold->old_requests.at[i].number, 0, i);
}

struct pl_traffic_totals *pl_find_traffic(struct pl_fold *fold, uint32_t site,
                                          const struct pl_op *op)
{
    uint32_t size_class = pl_size_class(op->bytes);
    struct pl_traffic_totals *row =
        PL_FIND_OR_ADD(fold->traffic, fold->traffic_index, pl_pair(site, (uint32_t)op->peer),
                       traffic_key(op->code, size_class, pl_object_of(op)));
    row->site = site;
    row->peer = op->peer;
    row->code = op->code;
    row->size_class = size_class;
    row->object = pl_object_of(op);
    fold->sites.at[site].likely_traffic[op->code == PL_OP_SEND] =
        (uint32_t)(row - fold->traffic.at) + 1;
    return row;
}

void pl_count_file(struct pl_fold *fold, uint32_t site, const struct pl_op *op, uint64_t calls,
                   uint64_t ticks)
{
    struct pl_file_totals *row =
        PL_FIND_OR_ADD(fold->files, fold->file_index, site, (uint32_t)op->tag);
    *row = (struct pl_file_totals){site,
                                   (uint32_t)op->tag,
                                   row->calls + calls,
                                   row->ticks + ticks,
                                   row->bytes_read + op->bytes,
                                   row->bytes_written + op->extra};
}

static void uncount_cancelled_send(struct pl_fold *fold, const struct pl_open_request *request)
{
    struct pl_traffic_totals *row = pl_find_traffic(fold, request->site, &request->op);
    row->messages = pl_excess(row->messages, 1);
    row->bytes = pl_excess(row->bytes, request->op.bytes);
    uint64_t *sent = &fold->sites.at[request->site].bytes_sent;
    *sent = pl_excess(*sent, request->op.bytes);
    const struct pl_op *op = &request->op;
    struct pl_channel *channel =
        pl_find_channel(&fold->ledger, op->group, op->peer, PL_SENT, op->tag);
    channel->count = pl_excess(channel->count, 1);
    channel->tag_sum = (int64_t)((uint64_t)channel->tag_sum - (uint64_t)op->tag);
}

void pl_keep_old_request(struct pl_fold *fold, const struct pl_open_request *request)
{
    *PL_FIND_OR_ADD(fold->old_requests, fold->old_request_index, request->number, 0) = *request;
}

static bool take_request(struct pl_fold *fold, uint64_t number, struct pl_open_request *out)
{
    size_t place = number % PL_RECENT_REQUESTS;
    if (number && fold->recent_requests.count && fold->recent_requests.at[place].number == number) {
        *out = fold->recent_requests.at[place];
        fold->recent_requests.at[place].number = 0;
        return true;
    }
    uint32_t index = pl_map_take(&fold->old_request_index, number, 0);
    if (index >= fold->old_requests.count)
        return false;
    *out = fold->old_requests.at[index];
    fold->old_requests.at[index] = PL_LAST(fold->old_requests);
    if (index < --fold->old_requests.count)
        pl_map_set(&fold->old_request_index, fold->old_requests.at[index].number, 0, index);
    return true;
}

bool pl_fold_end_request(struct pl_fold *fold, const struct pl_foreign_end *end)
{
    struct pl_open_request request;
    if (!take_request(fold, end->number, &request))
        return false;
    struct pl_op *op = &request.op;
    fold->now.cancelled += (end->flags & PL_CANCELLED) != 0;
    if (end->flags & PL_CANCELLED) {
        if (op->code == PL_OP_SEND)
            uncount_cancelled_send(fold, &request);
    } else if (op->code == PL_OP_RECEIVE) {
        /* One that is given up still takes the message that it names. */
        op->peer = end->peer == PL_NO_PEER ? op->peer : end->peer;
        op->tag = end->peer == PL_NO_PEER ? op->tag : end->tag;
        if (op->peer != PL_ANY && op->tag != PL_ANY)
            pl_enter_message(&fold->ledger, &(uint32_t){0}, request.site, op->group, op,
                             PL_RECEIVED);
        else
            fold->now.vague_ends = 1;
    }
    return true;
}
