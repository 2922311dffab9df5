/* Brings all ranks to one visit. The client asks each for its next, and aims at the latest of
 * those, so no rank is told to stop at a visit that another has passed. If they do not all get
 * there in time they are released, and the error says who was missing. */
#pragma once

#include "steer/job.h"

/* These return once all ranks have stopped. A step of a running job counts from a pause. */
struct pl_error *pl_job_pause(struct pl_steered_job *job);
struct pl_error *pl_job_step(struct pl_steered_job *job, uint64_t visits);

struct pl_error *pl_job_resume(struct pl_steered_job *job);

/* Until the job has stopped or ended, or so long has passed; below 0 for no limit. */
struct pl_error *pl_job_wait(struct pl_steered_job *job, int64_t most_ns);

/* Between these two, all tasks are done at one visit, and no other client gives orders. */
struct pl_error *pl_job_hold(struct pl_steered_job *job);
void pl_job_release(struct pl_steered_job *job);

typedef PL_ARRAY(pl_buffer) pl_replies;
void pl_replies_deinit(pl_replies *replies);

/* Has every rank do the task at one visit. Unless the job is held, a rank goes on as soon as it is
 * done, and a task may be done twice: it must then change nothing. */
struct pl_error *pl_job_ask(struct pl_steered_job *job, const void *task, size_t size,
                            pl_replies *out);

/* Finishes what no client is attending to: a stop that was asked for by --pause, by a breakpoint or
 * by a client that has died. Returns at once if there is none. */
struct pl_error *pl_job_tend(struct pl_steered_job *job);
