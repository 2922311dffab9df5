/* Puts a thread's stacks and sites into a tree of paths. */
#pragma once

#include "trace/frames.h"
#include "trace/paths.h"

void pl_place_thread(struct pl_paths *paths, const struct pl_run_thread *thread,
                     const struct pl_frames *frames);

/* Adds the path if need be. `fresh` gives the parent, kind, names and lines; the texts must be
 * interned. `call_key` tells its parent's call sites apart. */
uint32_t pl_find_path(struct pl_paths *paths, struct pl_path fresh, uint64_t call_key,
                      bool is_users);
