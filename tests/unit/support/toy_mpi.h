/* MPI's rules of matching and completion for tiny programs, and a search of all their
 * interleavings. It shares nothing with the analyses, which are tested against it. */
#pragma once

#include "base/buffer.h"

enum {
    TOY_RANKS = 4,
    TOY_CALLS = 16,
    TOY_ANY = -1,
    TOY_MOST_MOVES = TOY_RANKS * TOY_RANKS * TOY_CALLS
};

enum toy_verb {
    TOY_SEND,
    TOY_SSEND,
    TOY_BSEND,
    TOY_ISEND,
    TOY_SENDRECV,
    TOY_RECV,
    TOY_IRECV,
    TOY_PROBE,
    TOY_WAITALL, /* of one request, it is a Wait */
    TOY_WAITANY,
    TOY_BCAST,
    TOY_REDUCE,
    TOY_BARRIER,
    TOY_FINALIZE,
};

struct toy_call {
    enum toy_verb verb;
    int to, send_tag; /* `to` is also the root */
    int from, receive_tag;
    unsigned awaits; /* a bit for each call whose request it is given */
    /* The library buffers this send, or lets the rank leave this collective once it has its data.
     */
    bool is_eager;
};

/* All ranks have the same collectives in the same order, and end with TOY_FINALIZE. */
struct toy_program {
    int ranks;
    int lengths[TOY_RANKS];
    struct toy_call calls[TOY_RANKS][TOY_CALLS];
};

/* Zeroed, it is the start. */
struct toy_state {
    struct toy_rank {
        uint8_t entered, left; /* numbers of calls */
        uint16_t delivered;    /* a bit for each send that has been matched */
        uint16_t ended;        /* and for each request that has been waited for */
        uint8_t outcomes[TOY_CALLS];
    } ranks[TOY_RANKS];
};

/* An outcome names a call: the send that a receive or probe got, or the request that a Waitany
 * ended. 0 is none. */
static inline uint8_t toy_outcome(int rank, int call)
{
    return (uint8_t)(1 + rank * TOY_CALLS + call);
}

static inline int toy_rank_of(uint8_t outcome)
{
    return (outcome - 1) / TOY_CALLS;
}

static inline int toy_call_of(uint8_t outcome)
{
    return (outcome - 1) % TOY_CALLS;
}

struct toy_move {
    enum {
        TOY_ENTER,
        TOY_MATCH, /* of the receive of that call */
        TOY_LEAVE
    } kind;
    int rank, call;
    uint8_t outcome;
};

static inline bool toy_sends(const struct toy_call *call)
{
    return call->verb <= TOY_SENDRECV;
}

static inline bool toy_receives(const struct toy_call *call)
{
    return call->verb >= TOY_SENDRECV && call->verb <= TOY_IRECV;
}

static inline bool toy_is_collective(const struct toy_call *call)
{
    return call->verb >= TOY_BCAST;
}

/* `out` has room for TOY_MOST_MOVES. Returns how many are possible. */
size_t toy_list_moves(const struct toy_program *program, const struct toy_state *state,
                      struct toy_move *out);
void toy_make_move(const struct toy_program *program, struct toy_state *state,
                   struct toy_move move);
bool toy_is_finished(const struct toy_program *program, const struct toy_state *state);

/* Is shown each possible move of each state that is reached, and says whether to follow it. */
typedef bool toy_guide(struct toy_move move, void *context);

/* Visits all states that can follow `start`. `guide` may be NULL. Returns whether there is one
 * that is not finished and has no move. */
bool toy_explore(const struct toy_program *program, const struct toy_state *start, toy_guide *guide,
                 void *context);

/* The program under a library that is eager wherever it may be, or nowhere. */
struct toy_program toy_with_eagerness(struct toy_program program, bool is_eager);
