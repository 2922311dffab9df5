/* A run, open for reading. It is a snapshot: a running job is seen as it was when opened. */
#pragma once

#include "base/team.h"
#include "format/manifest.h"
#include "trace/clocks.h"
#include "trace/jobs.h"
#include "trace/notices.h"

enum pl_run_end {
    PL_RUN_FINISHED,
    PL_RUN_FAILED,
    PL_RUN_RUNNING,
    PL_RUN_UNKNOWN
};

struct pl_run {
    char *path;
    struct pl_manifest manifest;
    uint64_t fingerprint;
    uint32_t size;                            /* the job's ranks, measured or not */
    pl_processes processes;                   /* by rank, and then by number */
    PL_ARRAY(struct pl_run_thread *) threads; /* of all processes, in their order */
    PL_ARRAY(struct pl_clock) clocks;
    enum pl_run_end ended;
    bool has_status;
    int status;
    bool has_other_jobs;
    pl_notices notices;
    struct pl_team *team; /* the processes that share its reading, or NULL */
};

/* Damage is noted in `notices`. It is an error only if nothing can be read. `team` is NULL, or is
 * led by the caller and outlasts the run. */
struct pl_error *pl_run_open(const char *path, struct pl_team *team, struct pl_run **out);

/* The same without traces, in a time that does not follow their length. Of several jobs, it is the
 * last that is running, if there is one. */
struct pl_error *pl_run_glance(const char *path, struct pl_run **out);
void pl_run_destroy(struct pl_run *run);

static inline void pl_run_release(struct pl_run **run)
{
    pl_run_destroy(*run);
}

/* Lists the threads of its processes. */
void pl_run_number_threads(struct pl_run *run);

/* `counts` has one for each pl_import_gap. */
void pl_note_import_gaps(const uint64_t *counts, pl_notices *out);

/* Whether it was imported from a trace whose messages cannot be expected to add up. */
bool pl_lacks_messages(const struct pl_run *run);

const char *pl_run_end_name(enum pl_run_end end);

static inline const struct pl_clock *pl_clock_of(const struct pl_run *run,
                                                 const struct pl_run_thread *thread)
{
    return &run->clocks.at[thread->process->clock];
}

/* The time at which the last process ended, or was last seen. */
int64_t pl_run_length(const struct pl_run *run);
