/* Why a blocked call waits, in words, with the slip that is likely to be behind it. */
#pragma once

#include "results/phrases.h"

/* Adds "waits for ...", or nothing if that is not known. */
void pl_say_wants(pl_buffer *out, const struct pl_paths *paths, const struct pl_standing *standing,
                  const struct pl_stand *stand);

/* Adds "; ..." for a call in a deadlock, if anything stands out. */
void pl_say_slip(pl_buffer *out, const struct pl_paths *paths, const struct pl_standing *standing,
                 const struct pl_stand *stand);
