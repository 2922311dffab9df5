/* Reads a rank's replay script, and records how far it was followed. One thread at a time,
 * though any may end the replay. */
#pragma once

#include "base/cursor.h"
#include "format/replay.h"
#include "record/guest.h"

struct pl_step {
    uint32_t check;
    unsigned parts;
    uint64_t polls; /* that are still to fail */
    int32_t peer, tag;
    size_t chosen_count;
    struct pl_cursor chosen;
};

/* Whether `parlens run` was asked for a replay. */
bool pl_replay_is_wanted(void);
void pl_replay_start(uint32_t rank, uint32_t size);

/* The step that comes next, or NULL once nothing is forced any more. */
struct pl_step *pl_replay_step(void);
void pl_replay_advance(void);

/* Ends the replay, for all ranks. `site` is that of the calling thread's call. */
void pl_replay_diverge(uint32_t site);

bool pl_replay_has_diverged(void);

/* For a loop that waits for a forced outcome: false once any rank has diverged. */
bool pl_replay_holds(void);
