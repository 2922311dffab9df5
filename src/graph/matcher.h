/* One member's state of matching, shared by messages.c, meetings.c and handovers.h. Its size
 * follows the number of operations that are under way at one time.
 *
 * A message is matched by the member that has its receiver, and a collective by one chosen by hash.
 * An operation from elsewhere gets a stand-in there, and the outcome is sent home. */
#pragma once

#include "base/pool.h"
#include "graph/graph.h"
#include "graph/orders.h"

/* Every library sends this much without waiting for the receiver. */
enum {
    PL_SURELY_EAGER = 4000
};

/* The call that ended an operation. */
struct pl_completion {
    struct pl_source call;
    int64_t end;
    int64_t previous_end;     /* of the call before it */
    struct pl_edge *edges[2]; /* for the operation to fill; NULL if it was not waited for */
    uint32_t first_edge;      /* the index of the first */
};

/* What a matched send learns of its receive. */
struct pl_receipt {
    struct pl_source post, completion;
    int64_t previous_end;
};

enum pl_role {
    PL_ROLE_SEND,
    PL_ROLE_RECEIVE,
    PL_ROLE_PROBE,
    PL_ROLE_MEMBER
};

/* An operation from its post until it has both ended and met its partner. */
struct pl_pending {
    struct pl_source post;
    uint64_t group;            /* its id */
    uint32_t home, home_index; /* the member that awaits its outcome, or PL_NONE; and where */
    uint32_t rank;
    int32_t peer, tag;
    float bytes;
    uint8_t role, flags;
    uint8_t stands_for; /* the pattern, if it is no message but is matched as one; else 0 */
    /* A send's stand-in has only the fields above. */
    uint8_t shape, side;                /* of a member */
    uint32_t own_index, expected, turn; /* likewise: among how many, in the group's which meeting */
    struct pl_completion completion;
    /* A member's stand-in has only the fields above. */
    uint64_t order;                  /* of a receive, among those posted */
    int32_t posted_peer, posted_tag; /* of a receive, perhaps PL_ANY */
    uint32_t next;                   /* in the one queue that it is in */
    uint32_t sibling;                /* the next operation of the same request */
    uint32_t blocked, next_blocked;  /* receives that wait for this one's outcome */
    bool ended, matched, dead, queued;
    bool has_no_end; /* the call that ended it never returned */
    union {
        struct pl_receipt receipt; /* of a matched send */
        struct pl_edge results[2]; /* of a matched member */
    };
};

struct pl_queue {
    uint32_t first, last;
};

struct pl_meeting {
    pl_indices members;
};

struct pl_handovers;

struct pl_matcher {
    const struct pl_run *run;
    struct pl_graph *graph;
    struct pl_team *team;
    struct pl_spill *spill;
    const uint32_t *member_of_rank;
    struct pl_orders orders;
    struct pl_handovers *handovers;
    PL_POOL(struct pl_pending) pending;
    PL_POOL(struct pl_queue) queues;
    PL_POOL(struct pl_meeting) meetings;
    struct pl_map channels;      /* messages or receives that have no partner yet */
    struct pl_map posted;        /* receives whose place in their channel is not known yet */
    struct pl_map held;          /* sends that may yet be cancelled, and those behind them */
    struct pl_map meeting_index; /* by group and turn */
    uint64_t receives_posted, wildcards_posted;
    pl_indices to_retry;
    float largest_eager;  /* of the sends that ended before their receives were posted */
    int64_t *rank_is_cut; /* by rank: its trace ends early, so partners that lack it are no fault */
};

static inline struct pl_pending *pl_pending_at(const struct pl_matcher *matcher, uint32_t index)
{
    return &matcher->pending.items.at[index];
}

void pl_matcher_deinit(struct pl_matcher *matcher);

/* Gives one of the completion's edges, if it has it, the source, pattern and flags of `edge`. Links
 * the source to it, unless the call cannot have waited for that. */
void pl_set_edge(struct pl_matcher *matcher, const struct pl_completion *completion, uint32_t which,
                 const struct pl_edge *edge);

/* The link's `next` is ignored. */
void pl_link(struct pl_matcher *matcher, const struct pl_source *source, struct pl_link link);

/* Starts a junction. The result is a source that is filled in by its inputs, which must be added
 * before another is started. */
struct pl_source pl_open_junction(struct pl_matcher *matcher);
void pl_add_input(struct pl_matcher *matcher, struct pl_source *junction,
                  const struct pl_source *input);

/* For each kind of operation: its post, and its end, after `completion` has been filled in. */
void pl_post_send(struct pl_matcher *matcher, uint32_t index);
void pl_end_send(struct pl_matcher *matcher, uint32_t index);
void pl_post_receive(struct pl_matcher *matcher, uint32_t index);
void pl_end_receive(struct pl_matcher *matcher, uint32_t index);
void pl_post_member(struct pl_matcher *matcher, uint32_t index);
void pl_end_member(struct pl_matcher *matcher, uint32_t index);

/* After the last event: settles what can be. Once the letters of that are read, counts the rest. */
void pl_end_open_messages(struct pl_matcher *matcher);
uint64_t pl_count_unmatched_messages(const struct pl_matcher *matcher);
uint64_t pl_count_unmatched_meetings(const struct pl_matcher *matcher);

enum pl_letter {
    PL_LETTER_SEND,    /* the start of a pl_pending */
    PL_LETTER_RECEIPT, /* for the send at `index` */
    PL_LETTER_MEMBER,  /* the start of a pl_pending */
    PL_LETTER_RESULTS, /* two edges, for the member at `index` */
    PL_LETTER_LINK,    /* for the node at `index`, whose lane is in `next` */
    PL_LETTER_MOMENT,  /* a pl_moment */
    PL_LETTER_ANSWER,  /* a pl_answer */
};

PL_HOT void pl_write_letter(struct pl_matcher *matcher, uint32_t member, enum pl_letter type,
                            uint32_t index, const void *bytes, size_t size)
{
    pl_buffer *out = &matcher->team->out[member];
    uint64_t head = pl_pair(type, index);
    PL_RESERVE(*out, out->count + sizeof head + size);
    memcpy(out->at + out->count, &head, sizeof head);
    memcpy(out->at + out->count + sizeof head, bytes, size);
    out->count += sizeof head + size;
}

/* Acts on those of the latest exchange, through the functions after it. */
void pl_read_letters(struct pl_matcher *matcher);
void pl_deliver_send(struct pl_matcher *matcher, uint32_t index);
void pl_take_receipt(struct pl_matcher *matcher, uint32_t index);
void pl_seat_member(struct pl_matcher *matcher, uint32_t index);
void pl_take_results(struct pl_matcher *matcher, uint32_t index);
