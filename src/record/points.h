/* Which calls are steering points: those that the program names, and those on chosen lines. */
#pragma once

#include "record/steering.h"

void pl_points_configure(void);

/* The name under which a named call counts, or NULL if --point has chosen others. */
const char *pl_point_named(const char *name, size_t length);

/* The point that the calling wrapper is on, or NULL. Slow; the caller must be busy. */
const char *pl_point_of_call(struct pl_thread *thread, const struct pl_call_type *type);

/* Part of the function below. */
void pl_pass_line_slowly(const struct pl_call_type *type, const void *frame);

/* For a wrapper that looks for no site. */
PL_HOT void pl_pass_line(const struct pl_call_type *type, const void *frame)
{
    if (PL_UNLIKELY(pl_recorder.has_line_points))
        pl_pass_line_slowly(type, frame);
}
