/* Matches by time what has no order to go by: locks, conditions, threads, tasks, the barriers of
 * threads, and writes to the memory of another rank.
 *
 * A call gives at its start, and takes at its end whatever was last given under the name. Within a
 * process that is exact. Between hosts it is as good as the corrected clocks.
 *
 * Each name has one member of the team as its host. Moments queue there until every member has read
 * past their time, and are then played in order. So memory follows the names that are in use. */
#pragma once

#include "base/heap.h"
#include "graph/matcher.h"

/* Moments of the same time are played in this order, and then by lane and node. */
enum pl_action {
    /* At the start of a call. */
    PL_GIVE,
    PL_GIVE_FINISHED,
    PL_ARRIVE,
    PL_WATCH,
    PL_WRITE,
    /* At its end. */
    PL_TAKE_LOCK,
    PL_TAKE_SIGNAL,
    PL_TAKE_WORK,
    PL_TAKE_FINISHED,
    PL_DEPART,
    PL_TAKE_WRITE,
    PL_TAKE_ATTENTION, /* of a target that may have to be in its library to serve a transfer */
};

enum pl_ending {
    PL_FOLLOWS_JOIN = 1 << 0, /* of a join: the call before was one too */
    PL_ENDS_THREAD = 1 << 1,
};

struct pl_moment {
    struct pl_completion call;
    uint64_t name[2]; /* for the actions on a rank's memory: the rank, and an address */
    uint64_t amount;  /* bytes; for a thread that finishes after a life of rest, how long; in a
                         barrier, the round */
    uint32_t home;    /* the member of the call */
    uint16_t detail;  /* of the operation; for an ending, a pl_ending */
    uint8_t action;
};

/* What is known under one name. */
struct pl_named {
    struct pl_source latest, exclusive; /* with the earliest possible start if there is none */
    uint32_t heat;                      /* the next so many takers of a lock depend on it */
    bool is_in_use;    /* a task has used the data since its name was last up for reuse */
    int64_t first_end; /* among those in a barrier */
    PL_ARRAY(struct pl_moment) gathered;
};

/* The addresses that one process's tasks depend on, as a ring. */
struct pl_task_data {
    PL_ARRAY(uint64_t) addresses;
    size_t next;
};

struct pl_rank_memory;

struct pl_handovers {
    pl_heap queue;
    PL_POOL(struct pl_moment) moments;
    pl_indices due; /* the moments of one time */
    PL_POOL(struct pl_named) names;
    struct pl_map name_index;
    PL_ARRAY(struct pl_task_data) task_data;
    struct pl_map task_data_index;
    PL_ARRAY(struct pl_rank_memory *) memories;
    struct pl_map memory_index;
    const uint32_t *lane_of_rank; /* its first thread, or PL_NONE */
    bool awaits_writes;           /* some call of the run does */
};

void pl_handovers_deinit(struct pl_handovers *handovers);

void pl_submit_moment(struct pl_matcher *matcher, uint32_t host, const struct pl_moment *moment);
void pl_queue_moment(struct pl_matcher *matcher, const struct pl_moment *moment);
void pl_play_moments_before(struct pl_matcher *matcher, int64_t time);

/* Gives the moment's call its edge, wherever that is. */
void pl_answer(struct pl_matcher *matcher, const struct pl_moment *moment, struct pl_edge edge);

struct pl_answer {
    struct pl_completion call;
    struct pl_edge edge;
};

/* The two kinds of names: in named.c, and in rank_memory.c. */
void pl_play_named(struct pl_matcher *matcher, const struct pl_moment *moment);
void pl_play_in_memory(struct pl_matcher *matcher, const struct pl_moment *moment);
void pl_rank_memory_destroy(struct pl_rank_memory *memory);

/* The order of two starts, which does not depend on the team. */
static inline bool pl_is_later(const struct pl_source *a, const struct pl_source *b)
{
    return a->start != b->start ? a->start > b->start
                                : pl_pair(a->lane, a->node) > pl_pair(b->lane, b->node);
}
