#include "analysis/call_summary.h"

#include "format/fold.h"

enum {
    UNSET = INT32_MIN
};

/* What was sent counts before what was received, and that before what was only asked for. */
enum {
    SENT,
    RECEIVED,
    SOUGHT,
    LEVELS
};

static int level_of(const struct pl_op *op)
{
    switch (op->code) {
    case PL_OP_SEND:
    case PL_OP_PUT:
    case PL_OP_ATOMIC:
        return SENT;
    case PL_OP_GET:
    case PL_OP_RECEIVED:
    case PL_OP_PROBED:
        return RECEIVED;
    case PL_OP_RECEIVE:
    case PL_OP_PROBE:
    case PL_OP_COLLECTIVE:
        return SOUGHT;
    case PL_OP_ACQUIRE:
    case PL_OP_SIGNAL:
    case PL_OP_AWAIT:
    case PL_OP_FLUSH:
        return op->group && op->peer >= 0 ? SOUGHT : LEVELS;
    default:
        return LEVELS;
    }
}

static int32_t merge(int32_t known, int32_t value)
{
    return known == UNSET || known == value ? value : PL_NO_PEER;
}

struct pl_call_summary pl_summarise_call(const struct pl_op *ops, size_t count)
{
    struct pl_call_summary summary = {.peer = UNSET, .tag = UNSET};
    int best = SOUGHT;
    for (size_t i = 0; i < count; i++) {
        const struct pl_op *op = &ops[i];
        bool is_collective = op->code == PL_OP_COLLECTIVE;
        summary.bytes_sent += op->code == PL_OP_SEND || is_collective ? op->bytes : 0;
        summary.bytes_received += op->code == PL_OP_RECEIVED ? op->bytes
                                  : is_collective            ? op->extra
                                                             : 0;
        if (pl_is_one_sided(op->code)) {
            summary.bytes_sent += pl_bytes_out(op);
            summary.bytes_received += pl_bytes_in(op);
        }
        summary.file_bytes += op->code == PL_OP_FILE ? op->bytes + op->extra : 0;
        summary.is_resumed |= op->code == PL_OP_RESUME;
        int level = level_of(op);
        if (level < best) {
            summary.peer = summary.tag = UNSET;
            best = level;
        }
        if (level == best) {
            summary.peer = merge(summary.peer, op->peer);
            summary.tag = merge(summary.tag, op->code >= PL_OP_COLLECTIVE ? PL_NO_PEER : op->tag);
        }
    }
    return summary;
}
