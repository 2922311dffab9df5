#include "format/ledger.h"

void pl_ledger_deinit(struct pl_ledger *ledger)
{
    PL_RELEASE(ledger->channels);
    PL_RELEASE(ledger->meetings);
    PL_RELEASE(ledger->holds);
    pl_map_deinit(&ledger->channel_index);
    pl_map_deinit(&ledger->meeting_index);
    pl_map_deinit(&ledger->hold_index);
}

static uint64_t lock_key(const struct pl_op *op)
{
    return pl_hash(pl_pair(op->group, (uint32_t)op->peer), (uint32_t)op->tag);
}

void pl_ledger_index(struct pl_ledger *ledger)
{
    pl_map_deinit(&ledger->channel_index);
    pl_map_deinit(&ledger->meeting_index);
    pl_map_deinit(&ledger->hold_index);
    for (uint32_t i = 0; i < ledger->channels.count; i++) {
        const struct pl_channel *row = &ledger->channels.at[i];
        pl_map_set(&ledger->channel_index, pl_pair(row->group, (uint32_t)row->peer),
                   pl_pair(row->direction, row->tag_class), i);
    }
    for (uint32_t i = 0; i < ledger->meetings.count; i++)
        pl_map_set(&ledger->meeting_index, ledger->meetings.at[i].group, 0, i);
    for (uint32_t i = 0; i < ledger->holds.count; i++)
        pl_map_set(&ledger->hold_index, lock_key(&ledger->holds.at[i].op),
                   ledger->holds.at[i].op.extra, i);
}

/* A group whose definition has not been read yet has a higher number than any that has. */
static bool has_ended(const struct pl_definitions *definitions, uint32_t group)
{
    return group <= definitions->last_group && !pl_find_group(definitions, group);
}

void pl_ledger_prune(struct pl_ledger *ledger, const struct pl_definitions *definitions)
{
    size_t dropped = 0;
#define PRUNE(rows, group)                        \
    {                                             \
        size_t kept = 0;                          \
        PL_EACH (row, rows)                       \
            if (!has_ended(definitions, (group))) \
                (rows).at[kept++] = *row;         \
        dropped += (rows).count - kept;           \
        (rows).count = kept;                      \
    }
    PRUNE(ledger->channels, row->group)
    PRUNE(ledger->meetings, row->group)
    PRUNE(ledger->holds, row->op.group)
    if (dropped)
        pl_ledger_index(ledger);
}

struct pl_channel *pl_find_channel(struct pl_ledger *ledger, uint32_t group, int32_t peer,
                                   enum pl_direction direction, int32_t tag)
{
    struct pl_channel *row =
        PL_FIND_OR_ADD(ledger->channels, ledger->channel_index, pl_pair(group, (uint32_t)peer),
                       pl_pair(direction, pl_tag_class(tag)));
    row->group = group;
    row->peer = peer;
    row->direction = (uint16_t)direction;
    row->tag_class = pl_tag_class(tag);
    return row;
}

const struct pl_meetings *pl_find_meetings(const struct pl_ledger *ledger, uint32_t group)
{
    uint32_t index = pl_map_get(&ledger->meeting_index, group, 0);
    return index == PL_NONE ? NULL : &ledger->meetings.at[index];
}

void pl_enter_meeting(struct pl_ledger *ledger, uint32_t site, const struct pl_op *op)
{
    struct pl_meetings *row = PL_FIND_OR_ADD(ledger->meetings, ledger->meeting_index, op->group, 0);
    row->group = op->group;
    row->latest[row->count++ % PL_KEPT_MEETINGS] = (struct pl_past_meeting){*op, site};
}

static void release(struct pl_ledger *ledger, const struct pl_op *op)
{
    uint32_t index = pl_map_take(&ledger->hold_index, lock_key(op), op->extra);
    if (index >= ledger->holds.count)
        return;
    const struct pl_hold *moved = &ledger->holds.at[index];
    ledger->holds.at[index] = PL_LAST(ledger->holds);
    if (index < --ledger->holds.count)
        pl_map_set(&ledger->hold_index, lock_key(&moved->op), moved->op.extra, index);
}

void pl_enter_handover(struct pl_ledger *ledger, uint32_t site, const struct pl_op *op)
{
    if (op->code == PL_OP_ACQUIRE) {
        struct pl_op held = pl_as_held(*op);
        struct pl_hold *hold =
            PL_FIND_OR_ADD(ledger->holds, ledger->hold_index, lock_key(&held), held.extra);
        if (!hold->op.code)
            *hold = (struct pl_hold){held, site};
    } else if (op->code == PL_OP_RELEASE) {
        release(ledger, op);
    } else if (op->flags & PL_EPOCH && !(op->detail & PL_PEEKS)) {
        pl_enter_message(ledger, &(uint32_t){0}, site, op->group, op,
                         op->code == PL_OP_SIGNAL ? PL_SIGNALLED : PL_AWAITED);
    }
}
