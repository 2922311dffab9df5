/* Faults as the checks find them: in terms of threads and sites, and not yet of words. */
#pragma once

#include "debug/agreement.h"

#define PL_PROBLEM_KINDS(X)                       \
    X(CRASH, "crash")                             \
    X(DEADLOCK, "deadlock")                       \
    X(COLLECTIVE_MISMATCH, "collective_mismatch") \
    X(TYPE_MISMATCH, "type_mismatch")             \
    X(POSSIBLE_DEADLOCK, "possible_deadlock")     \
    X(UNRECEIVED_MESSAGE, "unreceived_message")   \
    X(MESSAGE_RACE, "message_race")               \
    X(LEAKED_REQUEST, "leaked_request")

#define PL_PROBLEM_ID(id, name) PL_PROBLEM_##id,
enum pl_problem_kind {
    PL_PROBLEM_KINDS(PL_PROBLEM_ID) PL_PROBLEM_KIND_COUNT
};

static inline bool pl_is_error(enum pl_problem_kind kind)
{
    return kind < PL_PROBLEM_MESSAGE_RACE;
}

/* Where a receive could have taken another message. */
struct pl_branch {
    const struct pl_run_thread *thread;
    uint64_t call; /* from 1, in that thread */
    int32_t peer;  /* the other sender */
};

/* Its deeds are, by kind:
 *   collective mismatch  the odd member, and one that it differs from unless it was alone
 *   type mismatch        the receive, and the send
 *   possible deadlock    the calls of the cycle, each with an operation that it lacks
 *   race                 the receive, the send that it took, and one that it could have taken
 *   else                 the one operation */
struct pl_incident {
    enum pl_problem_kind kind;
    pl_deeds deeds;
    uint64_t count; /* of times that it happened at these sites; the rest is of the first */
    enum pl_discord discord;
    unsigned elements[2]; /* sent and received, of a type mismatch; none if only the size differs */
    uint64_t turn;        /* of a collective, from 0 */
    struct pl_deed later; /* of a possible deadlock: the receive that came too late, if any */
    struct pl_branch branch;
};

/* Zeroed, it is empty. */
struct pl_incidents {
    PL_ARRAY(struct pl_incident) all;
    struct pl_map index;
    bool has_all_messages; /* those that were not received are among them */
    bool lacks_ranks;
    bool has_crowds;          /* of threads that communicate in one rank */
    bool is_incomplete;       /* the messages could not be matched to the end of the trace */
    uint64_t unwatched_ranks; /* whose wildcard receives were not checked for races */
};

void pl_incidents_deinit(struct pl_incidents *incidents);

/* Counts it. Returns it if it is the first of its kind at these sites, and else NULL. */
struct pl_incident *pl_add_incident(struct pl_incidents *incidents, enum pl_problem_kind kind,
                                    const struct pl_deed *deeds, size_t count);
