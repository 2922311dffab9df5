/* Message races, by happens-before. A wildcard receive is a choice. It races with a message that
 * it fits, that a later receive takes from another sender, and whose send does not follow from the
 * choice.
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

struct pl_choice {
    struct pl_deed receive; /* as it was posted */
    struct pl_deed taken;   /* its thread is NULL until the message is known */
    uint64_t call;
    uint64_t epoch; /* of its rank's clock; 0 while it is not settled */
    int32_t source;
    uint32_t users;
};

/* The choices that bear on one receive: its own, and the latest before it that fit its message. */
struct pl_stake {
    uint32_t own; /* or PL_NONE */
    pl_indices earlier;
};

/* The choices of one site and tag. */
struct pl_choice_class {
    uint32_t site, next;
    int32_t tag;
    uint32_t latest[2]; /* the second has another source than the first */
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

/* When it is matched with a send that had this clock. */
void pl_stake_match(struct pl_races *races, const struct pl_stake *stake,
                    const struct pl_deed *send, const struct pl_vector_clock *clock);

/* When others may learn that it was matched. */
void pl_stake_settle(struct pl_races *races, const struct pl_stake *stake);

/* Leaves it empty. */
void pl_stake_drop(struct pl_races *races, struct pl_stake *stake);
