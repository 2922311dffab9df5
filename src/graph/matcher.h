/* The state of matching, shared by graph.c, messages.c and meetings.c. Its size follows the number
 * of operations that are under way at one time. */
#pragma once

#include "base/pool.h"
#include "graph/graph.h"

/* The call that ended an operation. */
struct pl_completion {
    struct pl_call_ref call;
    int64_t end;
    int64_t previous_end;     /* of the call before it */
    struct pl_edge *edges[2]; /* for the operation to fill; NULL if it was not waited for */
};

enum pl_role {
    PL_ROLE_SEND,
    PL_ROLE_RECEIVE,
    PL_ROLE_PROBE,
    PL_ROLE_MEMBER
};

/* An operation from its post until it has both ended and met its partner. */
struct pl_pending {
    struct pl_call_ref post;
    struct pl_completion completion;
    uint64_t group; /* its id */
    uint64_t order; /* of a receive, among those posted */
    uint32_t rank;
    int32_t peer, tag;
    int32_t posted_peer, posted_tag; /* of a receive, perhaps PL_ANY */
    uint32_t next;                   /* in the one queue that it is in */
    uint32_t sibling;                /* the next operation of the same request */
    uint32_t blocked, next_blocked;  /* receives that wait for this one's outcome */
    uint8_t role, flags;
    uint8_t shape, side; /* of a member */
    bool ended, matched, dead, queued, is_edge_of_collective;
    union {
        struct { /* of a matched send */
            struct pl_call_ref post, completion;
            int64_t previous_end;
        } receiver;
        struct pl_edge results[2]; /* of a matched member */
        uint32_t own_index;        /* of a member until then */
    };
};

struct pl_queue {
    uint32_t first, last;
};

struct pl_meeting {
    pl_indices members;
};

struct pl_matcher {
    const struct pl_run *run;
    struct pl_graph *graph;
    const struct pl_order_observer *observer;
    PL_POOL(struct pl_pending) pending;
    PL_POOL(struct pl_queue) queues;
    PL_POOL(struct pl_meeting) meetings;
    struct pl_map channels;      /* messages or receives that have no partner yet */
    struct pl_map posted;        /* receives whose place in their channel is not known yet */
    struct pl_map held;          /* sends that may yet be cancelled, and those behind them */
    struct pl_map meeting_index; /* by group and turn */
    uint64_t receives_posted, wildcards_posted;
    pl_indices to_retry;
    uint64_t unmatched_messages, unmatched_collectives;
    bool *rank_is_cut; /* by rank: its trace ends early, so partners that lack it are no fault */
};

static inline struct pl_pending *pl_pending_at(const struct pl_matcher *matcher, uint32_t index)
{
    return &matcher->pending.items.at[index];
}

/* Fills one of the completion's edges, if it has it. */
static inline void pl_set_edge(const struct pl_matcher *matcher,
                               const struct pl_completion *completion, int which,
                               struct pl_edge edge)
{
    if (!completion->edges[which] || !edge.pattern)
        return;
    *completion->edges[which] = edge;
    if (edge.firm && matcher->observer)
        matcher->observer->precedes(matcher->observer->context, edge.source.thread,
                                    edge.source.start, completion->call.thread, completion->end);
}

/* For each kind of operation: its post, and its end, after `completion` has been filled in. */
void pl_post_send(struct pl_matcher *matcher, uint32_t index);
void pl_end_send(struct pl_matcher *matcher, uint32_t index);
void pl_post_receive(struct pl_matcher *matcher, uint32_t index);
void pl_end_receive(struct pl_matcher *matcher, uint32_t index);
void pl_post_member(struct pl_matcher *matcher, uint32_t index, uint64_t turn, uint32_t expected);
void pl_end_member(struct pl_matcher *matcher, uint32_t index);

/* After the last event: settles what can be, and counts the rest. */
void pl_finish_messages(struct pl_matcher *matcher);
void pl_finish_meetings(struct pl_matcher *matcher);
