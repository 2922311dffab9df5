/* The run directory as a set of files. */
#pragma once

#include "base/error.h"
#include "base/team.h"
#include "trace/jobs.h"

struct pl_listing {
    pl_texts stems;          /* the path of each process's files, without an ending */
    pl_indices stop_reasons; /* for each stem: the errno of its marker, or 0 */
    uint64_t fingerprint;    /* changes whenever the run's data does */
    enum pl_depth depth;     /* to which the processes are read; at first, all */
};

void pl_listing_deinit(struct pl_listing *listing);
struct pl_error *pl_list_run(const char *run, struct pl_listing *out);

/* Reads every process, with the team if there is one. `unreadable` gets the stems of those that
 * could not be. */
pl_jobs pl_read_jobs(const struct pl_listing *listing, struct pl_team *team, pl_texts *unreadable);

/* Moves every job but the first into a run of its own beside this one, and adds their paths to
 * `out`. Does nothing while one of those is running. */
struct pl_error *pl_split_jobs(const char *run, pl_texts *out);
