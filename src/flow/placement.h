/* Where and when a function's call runs.
 *
 * It stays with its owner until its inputs are done, since only then are their sizes and the loads
 * known. It then goes to its data, if moving that would take longer than waiting there. Otherwise
 * it enters the owner's pool. Threads here take the newest from that, which keeps recursion
 * shallow; ranks with less load are given the oldest. A short call that continues a chain follows
 * its producer at once, to spare the round trip. */
#pragma once

#include "flow/calls.h"

void pl_placement_init(void);

/* Takes a new call of a function. `caller` is NULL for main. */
void pl_place(struct pl_job *job, const struct pl_job *caller);

/* A reader is waiting for its result. */
void pl_hasten(struct pl_job *job);

/* It is on its rank, and nothing keeps it from running. */
void pl_make_ready(struct pl_job *job);

/* The next for a thread of this rank, or NULL. */
struct pl_job *pl_take_job(void);

/* Whether any that no reader waits for has no rank yet. */
bool pl_has_pooled_jobs(void);

/* How many pl_take_job could give; and of those, how many are worth waking a thread for. */
uint64_t pl_ready_jobs(void);
uint64_t pl_substantial_jobs(void);

/* Acts on all that has changed. It must follow any change, before the lock is given up. */
void pl_settle(void);

/* This rank's threads have been held up, so even brief calls are better off elsewhere. */
void pl_offer_brief_jobs(void);

/* Loads: the jobs that a rank is running or could run. */
void pl_count_arrival(struct pl_job *job, bool begins);
void pl_count_gift(const struct pl_job *job, int rank);
void pl_count_taking(int giver);
void pl_mention_load(int rank);
void pl_announce_idleness(void);
void pl_read_load(int sender, struct pl_cursor *in);
