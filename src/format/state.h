/* All that is known of a process apart from its trace. A checkpoint stores exactly this. */
#pragma once

#include "format/definitions.h"
#include "format/fold.h"

struct pl_thread_state {
    uint32_t stream;
    bool broken; /* a bad record was met; the state is as it was before that */
    struct pl_decoder decoder;
    struct pl_fold fold;
};

/* Zeroed, it is empty. */
struct pl_state {
    struct pl_definitions definitions, observed; /* the latter by the keeper */
    PL_ARRAY(struct pl_thread_state) threads;
    struct pl_map thread_index;
};

void pl_state_deinit(struct pl_state *state);

/* Adds the thread if it is new, which moves the others. */
struct pl_thread_state *pl_state_thread(struct pl_state *state, uint32_t stream);

/* How much of the stream has been applied. */
uint64_t pl_state_offset(struct pl_state *state, uint32_t stream);

/* Applies the stream's next records, until at least `goal` bytes are used or all of them. False at
 * a bad record. */
bool pl_state_apply(struct pl_state *state, uint32_t stream, struct pl_cursor *cursor, size_t goal);

/* Closes the requests that one thread made and another ended. */
void pl_state_settle_requests(struct pl_state *state);
