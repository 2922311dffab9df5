/* Hands the operations of each call to the matching, and keeps track of requests. */
#pragma once

#include "graph/matcher.h"
#include "graph/timeline.h"

struct pl_fed_thread {
    struct pl_timeline timeline;
    uint64_t requests;
    /* To see a thread that hands out work: it answers whichever peer it happens to hear from. */
    int64_t open_receives;
    bool takes_any; /* its latest receive was from any peer */
    int32_t chosen_peer, first_answered;
    uint64_t answers; /* to others than the first */
};

struct pl_feeder {
    struct pl_matcher matcher;
    struct pl_fed_thread *threads; /* of the whole run; only the member's own are used */
    struct pl_map requests; /* by process and stream, and number: the first of its operations */
    struct pl_map turns;    /* by process and group: how many collectives it has entered */
    const struct pl_process *group_owner;
    const struct pl_group *group;
};

void pl_feed(struct pl_feeder *feeder, const struct pl_event *event);
