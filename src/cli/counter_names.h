/* The counters of this machine, by the names that users know. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* From "NAME,..." to the recorder's setting. Fails for a counter that cannot be read here. */
struct pl_error *pl_encode_counters(const char *names, pl_buffer *out);

/* Words that list those that can. The caller frees them. */
char *pl_list_counters(bool *has_hardware);
