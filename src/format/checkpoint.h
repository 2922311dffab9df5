/* A process's state as bytes, from which folding can go on. */
#pragma once

#include "format/state.h"

void pl_checkpoint_write(const struct pl_state *state, pl_buffer *out);

/* Fills an empty state. False, leaving it empty, if the bytes are not a sound checkpoint. */
bool pl_checkpoint_read(struct pl_cursor *cursor, struct pl_state *state);
