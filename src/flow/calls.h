/* A call, from its making to the moment when it can run. It is called a job here, since "call"
 * names too much in C. */
#pragma once

#include "flow/values.h"

/* A parameter that was given a future. */
struct pl_input {
    struct pl_waiter waiter;
    struct pl_job *job;
    struct pl_value *value;
    const void *elements;
    int parameter;
};

enum pl_stage {
    PL_UNPLACED, /* on its owner, until its inputs are done */
    PL_POOLED,   /* there, until some thread has room for it */
    PL_ARRIVING, /* on its rank, until its inputs are */
    PL_IN_LINE,  /* behind its caller's earlier calls, or until its object is free */
    PL_SET_ASIDE,
    PL_READY,
    PL_RUNNING,
};

struct pl_job {
    struct pl_item item; /* in the list of its stage */
    struct pl_item alive;
    struct pl_place *place;
    struct pl_value *result; /* which has the call's name */
    uint64_t caller;         /* main, a function's call, or an object */
    uint64_t object;         /* 0 for a function */
    struct pl_object *home;
    struct pl_list *pool;
    struct pl_blob *failure; /* of an input */
    size_t size;
    uint64_t turn; /* in which it was set aside */
    enum pl_stage stage;
    int missing, input_count;
    bool is_dealt;       /* its rank is the runtime's choice */
    bool is_successor;   /* its caller is about to end or wait, and so leaves it a thread */
    bool is_wanted;      /* by a reader */
    bool is_awaited;     /* it counts as load already, while its inputs travel */
    bool is_substantial; /* worth waking a thread for */
    const void **arguments;
    struct pl_input inputs[];
};

#define PL_EACH_INPUT(input, job)                                                            \
    for (struct pl_input *input = (job)->inputs; input < (job)->inputs + (job)->input_count; \
         input++)

/* `futures` has a value, of which the job becomes a user, or NULL, for each parameter. The others
 * are copied from `arguments`. */
struct pl_job *pl_job_create(struct pl_place *place, struct pl_value *const *futures,
                             const struct parlens_argument *arguments);
void pl_job_destroy(struct pl_job *job);

/* For the owner: the job will run on that rank. It is gone from here unless that is this one. */
void pl_commit(struct pl_job *job, int rank);
void pl_read_call(int sender, struct pl_cursor *in);

/* All on this rank, linked by `alive`. */
const struct pl_list *pl_all_jobs(void);

static inline const struct parlens_function *pl_function_of(const struct pl_job *job)
{
    return job->place->routine->function;
}
