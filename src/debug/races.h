/* Message races, by happens-before. A wildcard receive is a choice. It races with a message that
 * it fits, that no earlier receive takes, that is from another sender, and whose send does not
 * follow from the choice.
 *
 * Vector clocks count the choices that are settled. They have a place only for ranks that make
 * choices, and are shared until they change, so a program without wildcards pays nothing. */
#pragma once

#include "base/pool.h"
#include "debug/incidents.h"
#include "trace/run.h"

/* NULL is all zeroes. */
struct pl_vector_clock {
    uint32_t users;
    uint64_t at[];
};

/* A request for any tag from one rank has no choice, but is kept as one, since it holds up the
 * later receives in the same way. */
struct pl_choice {
    struct pl_deed receive; /* as it was posted */
    struct pl_deed taken;   /* its thread is NULL until the message is known */
    uint64_t call;
    uint64_t epoch; /* of its rank's clock; 0 while it is not settled */
    int32_t source;
    uint32_t users;
    /* These serve a request, which later receives may find still open. */
    struct pl_vector_clock *clock; /* of its match */
    pl_indices ahead; /* choices that are matched before it; some may have been freed since */
    pl_indices held;  /* what waits for its match, by the caller's numbers */
};

/* The choices that bear on one receive: its own, and the latest before it that fit its message. */
struct pl_stake {
    uint32_t own;       /* or PL_NONE */
    uint32_t obstacles; /* those of `earlier` that are not matched yet */
    pl_indices earlier;
};

/* The choices of one site and tag. */
struct pl_choice_class {
    uint32_t site, next;
    int32_t tag;
    uint32_t latest[2]; /* the second has another source than the first */
};

/* A choice that was made by the time a message was matched. */
struct pl_trail {
    uint32_t choice; /* it may have been freed since */
    uint64_t call;   /* of the choice */
    uint64_t sent_in;
};

struct pl_trails {
    PL_ARRAY(struct pl_trail) all;
    size_t sweep_at; /* this many, so that sweeping costs a few steps for each */
};

struct pl_races {
    struct pl_incidents *incidents;
    uint32_t width;
    uint32_t *places;                /* in the clocks, by rank; PL_NONE for one that has none */
    struct pl_vector_clock **clocks; /* by rank */
    size_t ranks;
    PL_POOL(struct pl_choice) choices;
    PL_ARRAY(struct pl_choice_class)
    classes;
    struct pl_map class_index;
    PL_ARRAY(struct pl_trails) trails; /* of the messages from one rank to one thread */
    struct pl_map trail_index;
    pl_indices unsettled; /* room for pl_stake_settle */
};

/* `is_watched` says for each rank whether its choices are to be checked. */
void pl_races_init(struct pl_races *races, const bool *is_watched, size_t ranks,
                   struct pl_incidents *incidents);
void pl_races_deinit(struct pl_races *races);

/* The rank's clock as it is now, for the caller to release. */
static inline struct pl_vector_clock *pl_clock_now(const struct pl_races *races, uint32_t rank)
{
    struct pl_vector_clock *clock = races->clocks[rank];
    if (clock)
        clock->users++;
    return clock;
}

static inline void pl_clock_release(struct pl_vector_clock **clock)
{
    if (*clock && !--(*clock)->users)
        free(*clock);
    *clock = NULL;
}

/* Makes `into` at least `from`, which it may come to share. */
void pl_clock_merge(const struct pl_races *races, struct pl_vector_clock **into,
                    struct pl_vector_clock *from);

static inline bool pl_is_watched(const struct pl_races *races, const struct pl_deed *receive)
{
    return races->places[receive->thread->process->rank] != PL_NONE;
}

/* When a receive or probe of a watched rank is posted. `message` has the source and the tag that it
 * will get. `stake` must be empty, but may have room. */
void pl_stake_post(struct pl_races *races, struct pl_stake *stake, const struct pl_deed *posted,
                   uint64_t group, const struct pl_op *message, uint64_t call);

/* An earlier receive that fits a message would take it, unless it has one already. So this one
 * cannot be matched before those are. Adds `number` to the `held` of each that is not, and counts
 * them in `obstacles`. */
void pl_stake_hold(struct pl_races *races, struct pl_stake *stake, uint32_t number);

/* When it is matched with a send. `clock` gains all that the match follows from. */
void pl_stake_match(struct pl_races *races, const struct pl_stake *stake,
                    const struct pl_deed *send, struct pl_vector_clock *sent,
                    struct pl_vector_clock **clock);

/* Just before that. A receive of any tag gets a message only once all before it from the same
 * sender are matched; this adds the choices that those needed. `sent_in` is the sender's call. */
void pl_stake_trail(struct pl_races *races, struct pl_stake *stake, const struct pl_deed *posted,
                    uint64_t group, int32_t source, uint64_t sent_in);

/* Reports the earlier choices that could have taken its message. */
void pl_stake_contest(struct pl_races *races, const struct pl_stake *stake,
                      const struct pl_deed *send, const struct pl_vector_clock *sent);

/* The same for a message that the thread never received. */
void pl_contest_leftover(struct pl_races *races, const struct pl_run_thread *receiver,
                         uint64_t group, const struct pl_deed *send,
                         const struct pl_vector_clock *sent);

/* When others may learn that it was matched. */
void pl_stake_settle(struct pl_races *races, const struct pl_stake *stake);

/* Leaves it empty. */
void pl_stake_drop(struct pl_races *races, struct pl_stake *stake);
