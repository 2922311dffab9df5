/* A vectoriser gives the jumps of its loops the lines of their bodies. Where the source is at hand,
 * it tells which line such a loop starts on. */
#pragma once

#include <time.h>

#include "base/buffer.h"

/* The latest file that was read. Zeroed, it is empty. */
struct pl_source_text {
    const char *file;
    pl_buffer bytes;
    PL_ARRAY(const char *) lines;
};

void pl_source_text_deinit(struct pl_source_text *text);

/* The line after `outer_line` that opens the loop which `line` is indented in; or `line` itself, if
 * that has a loop or none is found. `file` is told by its address, and not used if it was changed
 * after `built`. */
uint32_t pl_find_loop_head(struct pl_source_text *text, const char *file, time_t built,
                           uint32_t line, uint32_t outer_line);
