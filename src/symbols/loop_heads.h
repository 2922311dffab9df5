/* Vectorisers and OpenMP give the jumps of their loops the lines of their bodies. Where the source
 * is at hand, it tells which line such a loop starts on. */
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

/* Makes `file` the one that the functions below look into. It is told by its address, and taken for
 * empty if it was changed after `built`. */
void pl_source_text_load(struct pl_source_text *text, const char *file, time_t built);

/* The line after `outer_line` that opens the loop which `line` is a part of; or `line` itself, if
 * none is found. 0 for a directive that stands before no loop. */
uint32_t pl_find_loop_head(const struct pl_source_text *text, uint32_t line, uint32_t outer_line);

/* The nearest loop on or around `line`, from `first_line` on, that OpenMP shares out; or 0. */
uint32_t pl_find_shared_loop(const struct pl_source_text *text, uint32_t line, uint32_t first_line);
