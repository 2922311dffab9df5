/* Sorts the processes that a command started into jobs and ranks.
 *
 * A rank is a process that a parallel runtime made one, and its descendants are further processes
 * of it. Anything else, such as a script that launches the job, is no part of the run. If there is
 * no parallel runtime at all, each rank of the launcher (or just rank 0) is its longest-lived
 * process that no other of them started. */
#pragma once

#include "trace/process.h"

typedef PL_ARRAY(struct pl_process *) pl_processes;

struct pl_job {
    pl_processes processes; /* by rank, and then by number */
    uint32_t size;
};

typedef PL_ARRAY(struct pl_job) pl_jobs;

/* Takes the processes, numbers those that belong to a job, and destroys the rest. The jobs are in
 * the order in which they started. */
pl_jobs pl_find_jobs(pl_processes *all);
void pl_jobs_deinit(pl_jobs *jobs);
