/* The options that limit a command to some ranks and a stretch of time. */
#pragma once

#include "base/error.h"
#include "base/ranges.h"
#include "trace/window.h"

#define PL_RANKS_OPTION                                    \
    {                                                      \
        "ranks", "LIST", "only these ranks, such as 0-3,8" \
    }
#define PL_TIME_OPTION                                                                            \
    {                                                                                             \
        "time", "FROM:TO", "only this stretch, in seconds from the start; an end may be left out" \
    }

/* Either text may be NULL, which leaves its result as it is. */
struct pl_error *pl_parse_selection(const char *ranks_text, const char *time_text, pl_ranges *ranks,
                                    struct pl_window *window);
