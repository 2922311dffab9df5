/* Where every thread stands at the run's last moment, for whom it waits, and whether any wait can
 * never end. It needs no trace. A thread counts as stuck only if that is certain. */
#pragma once

#include "base/ranges.h"
#include "debug/envelopes.h"
#include "debug/wait_graph.h"

enum pl_posture {
    PL_COMPUTING,
    PL_NOT_RUNNING, /* asleep, or blocked outside the measured calls */
    PL_IN_CALL,
    PL_POLLING,
    PL_IDLE, /* a worker between regions */
    PL_STOPPED,
    PL_ENDED,
    PL_CRASHED,
};

/* One thing that a call lacks. */
struct pl_want {
    struct pl_deed deed;
    struct pl_deed other; /* a lock's holder, or a member that disagrees; its thread may be NULL */
    uint64_t group;
    uint32_t circle; /* those who could give it: an index into the standing's circles */
};

struct pl_stand {
    const struct pl_run_thread *thread;
    enum pl_posture posture;
    uint32_t site;  /* of its call; else of its last, or PL_NONE */
    uint32_t stack; /* at which it crashed, or was lately sampled; or PL_NONE */
    int64_t since;  /* in the run's time */
    double seconds;
    PL_ARRAY(struct pl_want) wants;
    bool is_stuck;
    uint32_t deadlock; /* of which it is a part, from 0; or PL_NONE */
};

/* Ranks, or threads of the waiter's process, and the node that stands for them. */
struct pl_circle {
    pl_ranges members;
    enum pl_need need;
    bool is_of_threads;
    uint32_t node;
    struct pl_deed odd; /* for a collective, a member that disagrees */
};

struct pl_standing {
    const struct pl_run *run;
    struct pl_accounts accounts;
    struct pl_envelopes envelopes;
    struct pl_stand *stands; /* for each thread of the run, which is also its node */
    PL_ARRAY(struct pl_circle) circles;
    uint32_t deadlocks;
    /* The rest serves the files of this folder. */
    struct pl_wait_graph graph;
    struct pl_map circle_index;
    PL_ARRAY(pl_deeds) variants; /* the members of a collective that differ from each other */
    struct pl_map variant_index; /* by group and turn */
    bool *has_just_moved;        /* by rank */
    uint32_t free_node, first_rank_node;
    int64_t moment; /* up to which all ranks are known */
};

void pl_standing_init(struct pl_standing *standing, const struct pl_run *run);
void pl_standing_deinit(struct pl_standing *standing);

/* How long the oldest deadlock has stood, in seconds; or -1. `identity` gets a number that is the
 * same at a later look if none of its threads has moved. */
double pl_age_of_deadlock(const struct pl_standing *standing, uint64_t *identity);

/* The rest is shared by standing.c, rank_waits.c and thread_waits.c. */

/* A call must have lasted this long, in seconds, before it is taken for blocked. */
#define PL_LEAST_STAND 0.5

/* The circle under this key, and whether it is new and has yet to get its members. */
uint32_t pl_find_circle(struct pl_standing *standing, uint64_t first, uint64_t second,
                        enum pl_need need, bool *is_new);
void pl_add_rank(struct pl_standing *standing, uint32_t circle, uint32_t rank);
void pl_add_thread(struct pl_standing *standing, uint32_t circle,
                   const struct pl_run_thread *thread);

/* Whether the process has threads of the program that the run does not show. */
bool pl_has_unseen_threads(const struct pl_process *process);
bool pl_is_between_ranks(const struct pl_stand *stand);

/* These find the stand's wants, and return the node that it waits for, or PL_NONE. */
uint32_t pl_find_rank_waits(struct pl_standing *standing, struct pl_stand *stand);
uint32_t pl_find_thread_waits(struct pl_standing *standing, struct pl_stand *stand);

/* Whether it is in a wait of a team's own, which ends as soon as the team's work does. */
bool pl_waits_for_team(const struct pl_stand *stand);
