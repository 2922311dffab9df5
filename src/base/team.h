/* Members that do one piece of work together, on threads or in processes of their own.
 *
 * They share nothing but letters. Every member must make the same exchanges in the same order.
 * Member 0 leads: it decides what is done, and gets the results. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

struct pl_team {
    uint32_t size, own;
    pl_buffer *out, *in; /* one for each member */
    /* Moves each `out` to its member's `in`, which is empty. Returns when all have arrived. */
    void (*deliver)(struct pl_team *team);
    void *link; /* for `deliver` */
};

/* `deliver` may be NULL for a team of one. */
void pl_team_init(struct pl_team *team, uint32_t size, uint32_t own,
                  void (*deliver)(struct pl_team *), void *link);
void pl_team_deinit(struct pl_team *team);

/* Replaces `in` with what each member had in its `out` for this one, and empties `out`. */
void pl_team_exchange(struct pl_team *team);

static inline struct pl_cursor pl_team_letter(const struct pl_team *team, uint32_t from)
{
    return pl_cursor_over(team->in[from].at, team->in[from].count);
}

/* The leader's bytes, for every member, valid until the next exchange. Others' are ignored. */
struct pl_cursor pl_team_broadcast(struct pl_team *team, const void *bytes, size_t size);

enum pl_reduction {
    PL_REDUCE_SUM,
    PL_REDUCE_MAX
};

/* Every member gets the result in place of its values. */
void pl_team_reduce(struct pl_team *team, enum pl_reduction reduction, int64_t *values,
                    size_t count);

/* Work that goes through a run in rounds, with an exchange after each. Start with PL_FIRST_ROUND.
 */
struct pl_rounds {
    int64_t position, slowest; /* of this member, and the least of all, at the last exchange */
    bool may_work; /* false while this member is more than a round ahead of the slowest */
};

#define PL_FIRST_ROUND ((struct pl_rounds){INT64_MIN, INT64_MIN, true})

/* Exchanges. `position` rises with a member's progress, and is INT64_MAX if it has nothing to do.
 * False once no member has anything to do, and none has sent anything. */
bool pl_team_round(struct pl_team *team, struct pl_rounds *rounds, int64_t position);

/* The cores that this process may use. */
uint32_t pl_core_count(void);

typedef void pl_team_work(struct pl_team *team, void *context);

/* Runs `work` on up to `size` threads, of which the caller's is the leader. */
void pl_team_of_threads(uint32_t size, pl_team_work *work, void *context);

/* Runs `task` for each index below `count`, on all cores. */
void pl_run_tasks(size_t count, void (*task)(size_t index, void *context), void *context);
