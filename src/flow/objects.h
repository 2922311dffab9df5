/* Persistent objects, on the rank where they live. One comes into being with the first call that
 * arrives for it, so its name may travel faster than any news of its making. */
#pragma once

#include "flow/calls.h"

struct pl_object {
    uint64_t name;
    void *state;
    struct pl_job *current;             /* ready or running */
    struct pl_list eligible;            /* whose turn has come, and whose inputs are here */
    PL_ARRAY(struct pl_list) set_aside; /* a list for each method */
    uint64_t set_aside_count, turns;
    struct pl_blob *failure; /* of a method, after which the state is not to be trusted */
    uint64_t jobs;
    bool is_deleted;
};

/* In the order of their arrival. */
void pl_line_up(struct pl_job *job);
void pl_method_has_inputs(struct pl_job *job);

/* `failure` may be NULL. */
void pl_method_ends(struct pl_job *job, struct pl_blob *failure);

/* The call that this one, which is in line, comes after; or NULL. */
const struct pl_job *pl_job_ahead(const struct pl_job *job);

/* Once the run is cancelled, no guard holds a call back. */
void pl_lift_guards(void);

/* Whether the calling thread is evaluating one. It needs no lock. */
bool pl_is_in_guard(void);
