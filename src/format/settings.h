/* The environment variables that reach the recorder. Nothing here allocates. */
#pragma once

#include "base/compiler.h"

enum pl_setting_id {
    PL_SETTING_RUN,
    PL_SETTING_TRACE_LIMIT,
    PL_SETTING_SAMPLE_RATE,
    PL_SETTING_SAMPLER,
    PL_SETTING_STORAGE,
    PL_SETTING_CLOCK,
    PL_SETTING_SOURCES,
    PL_SETTING_INCLUDE,
    PL_SETTING_EXCLUDE,
    PL_SETTING_FUNCTIONS_WITHIN,
    PL_SETTING_FUNCTIONS_TIME,
    PL_SETTING_COUNTERS,
    PL_SETTING_REPLAY,
    PL_SETTING_STEER,
    PL_SETTING_POINTS,
    PL_SETTING_PATIENCE,
    PL_SETTING_ADVICE,
    PL_SETTING_COUNT
};

enum pl_setting_type {
    PL_TYPE_TEXT,
    PL_TYPE_SIZE,
    PL_TYPE_COUNT,
    PL_TYPE_CHOICE,
    PL_TYPE_INTERVAL
};

struct pl_setting {
    const char *name, *fallback, *help;
    const char *expects; /* for a choice: the words, separated by '|' */
    uint64_t most;
    enum pl_setting_type type;
    bool is_internal; /* parlens run sets it, from its options */
};

extern const struct pl_setting pl_settings[PL_SETTING_COUNT];

/* The values of the choices. */
enum {
    PL_SAMPLER_AUTO,
    PL_SAMPLER_TIMER
};
enum {
    PL_STORAGE_AUTO,
    PL_STORAGE_LOCAL,
    PL_STORAGE_NETWORK
};
enum {
    PL_CLOCK_AUTO,
    PL_CLOCK_MONOTONIC
};
enum {
    PL_SOURCES_KEEP,
    PL_SOURCES_NONE
};

/* Between the patterns of one setting. No function has it in its name. */
#define PL_PATTERN_SEPARATOR ";"

/* The variable's text, or "". */
const char *pl_setting_text(enum pl_setting_id id);

/* A choice gives its position among the words; a text or interval gives 0. */
bool pl_setting_parse(enum pl_setting_id id, const char *text, uint64_t *out);

/* The variable's value, or the fallback's if it is unset or wrong. */
uint64_t pl_setting_value(enum pl_setting_id id);
