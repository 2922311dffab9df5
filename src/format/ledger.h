/* The part of the fold that says what a thread owes and is owed: how many messages and collectives
 * it has had with whom, and which locks between ranks it holds. With the ledgers of its partners,
 * that tells whether a call can return, without the trace. */
#pragma once

#include "base/map.h"
#include "format/definitions.h"

/* Tags share this many rows, so that a program that counts in its tags has a bounded ledger. */
enum {
    PL_TAG_CLASSES = 61,
    PL_KEPT_MEETINGS = 4
};

enum pl_direction {
    PL_SENT,
    PL_RECEIVED,
    PL_SIGNALLED, /* in an epoch */
    PL_AWAITED,
};

struct pl_channel {
    uint32_t group;
    int32_t peer;
    uint16_t direction, tag_class;
    uint32_t site; /* of the latest */
    uint64_t count;
    int64_t tag_sum; /* gives the tag, where one message is outstanding */
};

struct pl_meetings {
    uint64_t count; /* of those that the thread has left, or started as requests */
    uint32_t group, unused;
    /* The n-th, from 0, is at n modulo their number. */
    struct pl_past_meeting {
        struct pl_op op;
        uint32_t site, unused;
    } latest[PL_KEPT_MEETINGS];
};

struct pl_hold {
    struct pl_op op;
    uint32_t site, unused;
};

/* Zeroed, it is empty. */
struct pl_ledger {
    PL_ARRAY(struct pl_channel) channels;
    PL_ARRAY(struct pl_meetings) meetings;
    PL_ARRAY(struct pl_hold) holds;
    struct pl_map channel_index, meeting_index, hold_index;
};

void pl_ledger_deinit(struct pl_ledger *ledger);

/* Rebuilds the maps from the arrays. */
void pl_ledger_index(struct pl_ledger *ledger);

/* Drops the rows of groups that have ended. */
void pl_ledger_prune(struct pl_ledger *ledger, const struct pl_definitions *definitions);

static inline uint16_t pl_tag_class(int32_t tag)
{
    return (uint16_t)((uint32_t)tag % PL_TAG_CLASSES);
}

/* Adds the row if need be. */
struct pl_channel *pl_find_channel(struct pl_ledger *ledger, uint32_t group, int32_t peer,
                                   enum pl_direction direction, int32_t tag);

/* `guess` is 1 + the index of a likely row, and is updated. */
PL_HOT void pl_enter_message(struct pl_ledger *ledger, uint32_t *guess, uint32_t site,
                             uint32_t group, const struct pl_op *op, enum pl_direction direction)
{
    struct pl_channel *row =
        *guess - 1 < ledger->channels.count ? &ledger->channels.at[*guess - 1] : NULL;
    if (PL_UNLIKELY(!row || row->group != group || row->peer != op->peer ||
                    row->direction != direction || row->tag_class != pl_tag_class(op->tag))) {
        row = pl_find_channel(ledger, group, op->peer, direction, op->tag);
        *guess = (uint32_t)(row - ledger->channels.at) + 1;
    }
    row->site = site;
    row->count++;
    row->tag_sum = (int64_t)((uint64_t)row->tag_sum + (uint64_t)op->tag);
}

/* NULL if there were none. */
const struct pl_meetings *pl_find_meetings(const struct pl_ledger *ledger, uint32_t group);
void pl_enter_meeting(struct pl_ledger *ledger, uint32_t site, const struct pl_op *op);

/* For a lock, signal or await that has a group. */
void pl_enter_handover(struct pl_ledger *ledger, uint32_t site, const struct pl_op *op);

/* The name under which the lock that `op` acquires is held and released. A lock on all peers and
 * the exclusive ones keep each other out by a pair of names, the tags 1 and 2 with no peer: each
 * side acquires one, and releases the other. */
static inline struct pl_op pl_as_held(struct pl_op op)
{
    op.tag ^= op.peer == PL_NO_PEER && op.tag ? 3 : 0;
    return op;
}
