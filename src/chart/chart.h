/* A run's timeline at every level of detail, in measured time. It is a cache in the run, from which
 * any picture is read in a time that follows its size and not the trace's. */
#pragma once

#include "base/error.h"
#include "base/progress.h"
#include "chart/tree.h"

struct pl_chart_lane {
    uint32_t rank, process, thread;
    bool is_worker;
    struct pl_tree tree;
    struct pl_page tracks;
};

struct pl_chart_path {
    uint32_t parent, kind, line;
    char *name, *file;
};

struct pl_chart {
    int descriptor;
    int64_t length, bin_width;
    struct pl_page mean_tracks;
    PL_ARRAY(struct pl_chart_lane) lanes; /* one for each thread, in the run's order */
    PL_ARRAY(struct pl_chart_path) paths; /* their ids are not those of the tables */
};

/* Makes the file if it is missing or stale, or with `rebuild`. That of a running job, or of a run
 * that cannot be written, is nameless and lies in TMPDIR. `progress` may be NULL. */
struct pl_error *pl_chart_open(const char *run, bool rebuild, pl_progress *progress,
                               struct pl_chart **out);
void pl_chart_close(struct pl_chart *chart);

static inline void pl_chart_release(struct pl_chart **chart)
{
    pl_chart_close(*chart);
}
