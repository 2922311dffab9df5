/* Back-pressure. A caller may have only so many calls, and so many bytes of their arguments and
 * results, pending; and likewise all callers of one rank at one object. */
#pragma once

#include "flow/calls.h"

/* Opens the debt of a new call's result. */
void pl_borrow(struct pl_job *job);

/* The call is done. */
void pl_repay(struct pl_value *result);

/* Suspends the caller while its window, or that of the object, which may be 0, is full. Returns
 * whether it was. */
bool pl_await_room(uint64_t caller, uint64_t object);

/* Whether so many bodies are waiting that a new one would likely only join them, with its stack and
 * all that it has made. */
bool pl_is_crowded(void);

/* For when nothing else can run: the calls that would let the others end may be yet to come. */
bool pl_has_full_windows(void);
void pl_widen_windows(void);

/* The same may be so while other calls keep running. This allows more of them, though not more
 * bytes, when none that is held back has gone on for a time, which then grows. */
void pl_review_windows(void);

/* Of this rank's making. */
uint64_t pl_pending_calls(void);
