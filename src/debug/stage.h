/* The state of a rehearsal, shared by rehearsal.c, pairing.c and halts.c. */
#pragma once

#include "debug/calls.h"
#include "debug/races.h"

/* An operation, from its post until it is both met and ended. */
struct pl_act {
    struct pl_deed deed;   /* as it was posted */
    struct pl_deed sender; /* of a receive without a signature, once it is met */
    uint64_t group;        /* its id */
    uint64_t call;
    int32_t peer, tag;             /* of its message; PL_ANY if that is not known */
    uint32_t next;                 /* in its channel */
    uint32_t sibling;              /* in the same request */
    uint32_t meeting, suspicion;   /* or PL_NONE */
    uint32_t waiter;               /* the thread that is blocked on it, or PL_NONE */
    struct pl_vector_clock *clock; /* its rank's at the post; once met, what its end tells */
    struct pl_stake stake;
    bool is_in_use, is_met, is_ended;
    bool is_implied; /* an edge of a neighbour collective, or the signal of an epoch */
};

struct pl_player {
    struct pl_op_reader reader;
    const struct pl_run_thread *thread;
    pl_indices ending; /* the acts that its call ends */
    uint32_t lacking;  /* those of them that it is blocked on */
    uint32_t open_requests;
    uint64_t calls_done, last_call; /* it stops before the call after the last */
    bool is_in_call, is_over;
    bool has_company; /* other threads of its rank communicate too, in an order that is not known */
    PL_ARRAY(uint8_t) halts; /* by site: how often a send or collective there was given way to */
    const struct pl_group *group; /* the latest */
};

struct pl_gathering {
    uint64_t group, turn;
    size_t expected;
    pl_indices members;
    struct pl_vector_clock *joined, *of_root;
    bool has_root;
};

/* A cycle that was given way to. It is a possible deadlock once those acts have all met their
 * partners: a message that is never received is another fault. */
struct pl_suspicion {
    pl_deeds deeds;
    struct pl_deed later;
    uint32_t unmet;
    bool is_doubtful; /* a strict library might have matched its messages in time */
};

/* The sends or the receives that wait in a channel. */
struct pl_line {
    uint32_t first, last;
};

struct pl_stage {
    const struct pl_run *run;
    struct pl_incidents *incidents;
    bool is_lenient; /* it buffers every send, and reports nothing */
    /* It has given way where a strict library would have matched otherwise. From then on, it may be
     * where no such library could come, and a cycle proves nothing if one of its receivers has
     * taken a message from any rank since. */
    bool is_astray;
    struct pl_player *players;             /* for each thread */
    PL_ARRAY(struct pl_outcomes) outcomes; /* for each rank */
    pl_indices ready;
    pl_indices unheld; /* receives whose obstacles are gone, and that have yet to be posted */
    struct pl_races races;
    PL_POOL(struct pl_act) acts;
    PL_POOL(struct pl_line) channels;
    PL_POOL(struct pl_gathering) gatherings;
    PL_ARRAY(struct pl_suspicion) suspicions;
    struct pl_map channel_index, gathering_index, requests;
    struct pl_map turns;  /* by rank and group */
    struct pl_map strays; /* by rank and group: who has taken a wildcard's message while astray */
    struct pl_map broken; /* groups whose members are no longer in step */
};

enum {
    /* After this many halts at a site, it is given way to at once. */
    PL_MOST_HALTS = 8
};

static inline struct pl_act *pl_act_at(const struct pl_stage *stage, uint32_t index)
{
    return &stage->acts.items.at[index];
}

static inline bool pl_gives(const struct pl_act *act)
{
    return act->deed.op.code == PL_OP_SEND;
}

/* Frees the act once it is both met and ended. */
void pl_retire_act(struct pl_stage *stage, uint32_t index);

/* The act no longer blocks its waiter. */
void pl_unblock(struct pl_stage *stage, uint32_t index);

/* pairing.c */
void pl_post_message(struct pl_stage *stage, uint32_t index);
void pl_post_membership(struct pl_stage *stage, uint32_t index, const struct pl_group_facts *group);

void pl_compare_types(struct pl_stage *stage, const struct pl_deed *send,
                      const struct pl_deed *receive);

/* Whether a library may end the act although it is not met. */
bool pl_may_give_way(const struct pl_stage *stage, const struct pl_act *act);
void pl_give_way(struct pl_stage *stage, uint32_t index);

/* At the end: notes what was left without a partner. */
void pl_check_leftovers(struct pl_stage *stage);

/* halts.c: when no thread can go on. False if that is the end. */
bool pl_resolve_halt(struct pl_stage *stage);
