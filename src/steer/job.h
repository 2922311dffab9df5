/* A client's view of a job that can be steered: its order, and what its ranks say. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "control/orders.h"

struct pl_job_rank {
    char *stem; /* NULL until it has been heard of */
    struct pl_status status;
};

struct pl_steered_job {
    char *run, *directory;
    char host[PL_HOST_BYTES];
    int64_t patience_ns;
    struct pl_order order;
    PL_ARRAY(struct pl_job_rank) ranks;
    bool is_complete; /* every rank has been heard of */
    int lock;
    /* Called between naps. True gives up the wait. May be NULL. */
    bool (*is_interrupted)(void *context);
    void *context;
};

/* For `parlens run`. Several copies may call these. */
struct pl_error *pl_prepare_steering(const char *run, bool starts_paused, int64_t patience_ns);
void pl_end_steering(const char *run);

/* Fails unless the run was started for steering, and by this user. */
struct pl_error *pl_job_init(struct pl_steered_job *job, const char *run);
void pl_job_deinit(struct pl_steered_job *job);

/* The caller frees it. */
char *pl_job_file(const struct pl_steered_job *job, const char *name);

/* Reads the order and every status again. */
struct pl_error *pl_job_look(struct pl_steered_job *job);
uint64_t pl_job_visits(const struct pl_steered_job *job); /* of all ranks together */
bool pl_job_has_ended(const struct pl_steered_job *job);

/* Only the holder of the lock may give an order. Its serial and patience are filled in. */
bool pl_job_try_lock(struct pl_steered_job *job);
void pl_job_unlock(struct pl_steered_job *job);
struct pl_error *pl_job_give(struct pl_steered_job *job, struct pl_order order);
