/* A failure is a value, and travels as one. Rank 0 hears of each, and of each that the program has
 * noticed, so that none passes in silence. */
#pragma once

#include "flow/sites.h"

/* "PLACE failed: REASON" */
struct pl_blob *pl_failure_create(const struct pl_place *place, const char *reason);

/* "PLACE `consequence`, because" and the text of the first failure that led to `cause`. */
struct pl_blob *pl_failure_follow(const struct pl_place *place, const char *consequence,
                                  const struct pl_blob *cause);

/* Of a call that did not run because main had failed. It is never reported. */
struct pl_blob *pl_failure_of_cancelled(void);

const char *pl_failure_text(const struct pl_blob *failure);
void pl_notice_failure(const struct pl_blob *failure);

/* For rank 0, at the end. Prints those that were not noticed, and returns whether there were any.
 */
bool pl_report_failures(void);

void pl_read_failed(int sender, struct pl_cursor *in);
void pl_read_noticed(int sender, struct pl_cursor *in);
