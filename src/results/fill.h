/* Runs every analysis, and writes its results into an empty database. */
#pragma once

#include <sqlite3.h>

#include "base/progress.h"
#include "trace/paths.h"
#include "trace/window.h"

struct pl_fill_options {
    struct pl_window window;
    bool raw;              /* leave the cost of measuring in */
    pl_progress *progress; /* or NULL */
    struct pl_team *team;  /* as for pl_run_open; only for the whole run */
    bool on_cpu;           /* leave time switched out out of the profile */
};

/* Corrects the run's clocks, and adds to its notices and paths. An error that has a number comes
 * from the database's file. */
struct pl_error *pl_fill_tables(sqlite3 *database, struct pl_run *run, struct pl_paths *paths,
                                const struct pl_fill_options *options);

/* For a run that was only glanced at: the notices, where the threads stand, and the problems that
 * need no trace. */
struct pl_error *pl_fill_glance(sqlite3 *database, struct pl_run *run, struct pl_paths *paths);

/* A team of processes leaves out the problems that need all traces in one place. This adds them. */
struct pl_error *pl_fill_verification(sqlite3 *database, struct pl_run *run,
                                      struct pl_paths *paths);
