#pragma once

#include "trace/paths.h"

/* Says which functions were switched off, how their counting was confined, and which of the user's
 * patterns did nothing. */
void pl_note_probes(struct pl_run *run, const struct pl_paths *paths);
