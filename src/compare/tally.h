/* The figures of several runs, side by side. Items are matched by name, never by line or address,
 * so they stay the same across rebuilds. */
#pragma once

#include "base/names.h"
#include "compare/statistics.h"
#include "results/tables.h"

enum pl_aspect {
    PL_ASPECT_RUN,
    PL_ASPECT_FUNCTION,
    PL_ASPECT_PATH,
    PL_ASPECT_WAIT,
    PL_ASPECT_TRAFFIC,
    PL_ASPECT_COUNT
};

extern const char *const pl_aspect_names[PL_ASPECT_COUNT];

enum pl_measure {
    PL_MEASURE_MEAN,     /* seconds for each worker; an operation's are without its waits */
    PL_MEASURE_PEAK,     /* those of the thread that has the most */
    PL_MEASURE_CRITICAL, /* those on the critical path */
    PL_MEASURE_CALLS,    /* or waits, or messages */
    PL_MEASURE_BYTES,
    PL_MEASURE_COUNT
};

struct pl_figures {
    double of[PL_MEASURE_COUNT];
};

struct pl_item {
    enum pl_aspect aspect;
    const char *name, *file; /* the place is that of the last run that has one */
    uint32_t line;
    PL_ARRAY(struct pl_figures) runs; /* up to the last run that has the item */
};

struct pl_tallied_run {
    const char *path;
    uint32_t workers, ranks;
    bool is_finished, is_traced_whole, shares_cores;
    unsigned group; /* the caller's */
};

struct pl_tally {
    PL_ARRAY(struct pl_tallied_run) runs;
    PL_ARRAY(struct pl_item) items; /* the first is the whole run */
    struct pl_map index;
    struct pl_names texts;
};

void pl_tally_deinit(struct pl_tally *tally);

/* Refuses a run that has been added already, unless it was in another group. */
struct pl_error *pl_tally_run(struct pl_tally *tally, const char *path, unsigned group,
                              pl_progress *progress);

/* Over the runs of a group. One that lacks the item counts as 0. */
struct pl_series pl_series_of(const struct pl_tally *tally, const struct pl_item *item,
                              enum pl_measure measure, unsigned group);
