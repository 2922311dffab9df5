/* Hands the operations of each call to the matching, and keeps track of requests. */
#pragma once

#include "graph/handovers.h"
#include "graph/timeline.h"

struct pl_fed_thread {
    struct pl_timeline timeline;
    uint64_t requests;
    size_t holes_crossed;
    /* To see a thread that hands out work: it answers whichever peer it happens to hear from. */
    int64_t open_receives;
    bool takes_any; /* its latest receive was from any peer */
    int32_t chosen_peer, first_answered;
    uint64_t answers; /* to others than the first */
    /* The time in work that went to whichever thread asked first. */
    bool has_claimed, claims_among_ranks;
    int64_t claimed;
    /* One-sided transfers that may still be under way; their target, or PL_ANY for several. */
    uint64_t unflushed_bytes;
    int32_t unflushed_peer;
};

struct pl_feeder {
    struct pl_matcher matcher;
    struct pl_handovers handovers;
    struct pl_fed_thread *threads; /* of the whole run; only the member's own are used */
    struct pl_map requests; /* by process and stream, and number: the first of its operations */
    struct pl_map turns;    /* by process and group: how many collectives it has entered */
    const struct pl_process *group_owner;
    const struct pl_group *group;
};

void pl_feed(struct pl_feeder *feeder, const struct pl_event *event);

/* Whether any call of the process waits for a write to its memory. */
bool pl_awaits_writes(const struct pl_process *process);

/* The rest is shared by feed.c and feed_handovers.c. */

struct pl_fed_call {
    const struct pl_event *event;
    struct pl_lane *lane;
    struct pl_node *node;
    struct pl_fed_thread *thread;
    struct pl_source source;
    int64_t previous_end;
    uint32_t own_receive; /* the blocking one that it posted, or PL_NONE */
    bool is_local;
    const struct pl_op *first_met; /* of its operations; NULL until that is needed */
};

/* NULL if the process has no such group. */
const struct pl_group_facts *pl_group_of(struct pl_feeder *feeder, const struct pl_fed_call *call,
                                         uint32_t number);
struct pl_edge *pl_add_edge(struct pl_feeder *feeder, struct pl_fed_call *call);

/* `is_met` is false if the call ended without what the operation waited for. */
void pl_feed_handover(struct pl_feeder *feeder, struct pl_fed_call *call, const struct pl_op *op,
                      bool is_met);
