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

/* For when nothing else can run: the calls that would let the others end may be yet to come. */
bool pl_has_full_windows(void);
void pl_widen_windows(void);

/* Of this rank's making. */
uint64_t pl_pending_calls(void);
