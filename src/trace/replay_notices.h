#pragma once

#include "trace/paths.h"

/* Says where a replay left the run that it was to repeat, if it did. */
void pl_note_replay(struct pl_run *run, const struct pl_paths *paths);
