/* The options of `parlens run`, and the settings by which they reach the recorder. */
#pragma once

#include "cli/command.h"

enum {
    OPTION_OUTPUT,
    OPTION_NO_REPORT,
    OPTION_NO_SOURCES,
    OPTION_TRACE_LIMIT,
    OPTION_SAMPLE_RATE,
    OPTION_INCLUDE,
    OPTION_EXCLUDE,
    OPTION_FUNCTIONS_WITHIN,
    OPTION_FUNCTIONS_TIME,
    OPTION_COUNTERS,
    OPTION_MEMORY,
    OPTION_HANG_AFTER,
    OPTION_REPLAY,
    OPTION_OTHER_BRANCH,
    OPTION_STEER,
    OPTION_POINT,
    OPTION_PAUSE,
    OPTION_ADVICE
};

/* Checks them, and puts them into this process's environment. */
struct pl_error *pl_apply_run_options(const struct pl_arguments *arguments);

/* The seconds of --hang-after, once they have been checked; or -1. */
double pl_hang_after(const struct pl_arguments *arguments);

void pl_warn_of_unknown_settings(void);
