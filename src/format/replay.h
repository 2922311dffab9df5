/* The script that makes a rank repeat the choices of an earlier run. `parlens run` writes one for
 * each rank, and the recorder reads it. It lasts only as long as that command, so it is no part of
 * the run format.
 *
 * After the number of ranks, it has a step for each call with the trait PL_STEP, but for failed
 * polls. A step is a varint `check << 1 | more`; with `more`, a varint of pl_step_part bits and
 * those parts follow. */
#pragma once

#include "base/hash.h"
#include "format/vocabulary.h"

#define PL_REPLAY_DIRECTORY "replay"
/* The first rank to leave its script makes this file there, so that none waits for it in vain. */
#define PL_DIVERGED_FILE "diverged"

enum pl_step_part {
    PL_STEP_POLLS = 1 << 0,   /* how many polls fail before the call */
    PL_STEP_MESSAGE = 1 << 1, /* the rank and tag (as 32 bits, or PL_ANY) of its message */
    PL_STEP_NOTHING = 1 << 2, /* its receive takes no message */
    PL_STEP_CHOSEN = 1 << 3,  /* a count, and the indices of the requests that it ends */
    PL_STEP_FREE = 1 << 4,    /* its outcome is not known */
};

/* Tells a call from those that a diverging program might make instead. `first` may be NULL. */
static inline uint32_t pl_step_check(const char *name, const struct pl_op *first)
{
    uint64_t hash = pl_hash_text(0, name);
    if (first && (first->code == PL_OP_SEND || first->code == PL_OP_RECEIVE))
        hash = pl_hash(hash, pl_pair((uint32_t)first->peer, (uint32_t)first->tag));
    return (uint32_t)(hash >> 44);
}
