/* Finds the moment when no rank can do anything: the program's end, a window that must widen, or a
 * deadlock.
 *
 * Rank 0 asks when it has been idle for a while, and each rank answers once it is idle too. If two
 * rounds give the same counts of messages, and as many received as sent, none is on its way
 * (Mattern's four counters). A busy job sees one question at most. */
#pragma once

#include "flow/wire.h"

/* For a thread that has had nothing to do for this long, on a rank that is idle. */
void pl_watch_for_standstill(int64_t idle_ns);

/* For main. Returns when all calls are over, or false if they never will be. With `cancels`, those
 * that have not started do not run. */
bool pl_await_end(bool cancels);

/* For a reader that has been resumed. */
void pl_end_main_if_deadlocked(void);

void pl_read_ask(int sender, struct pl_cursor *in);
void pl_read_answer(int sender, struct pl_cursor *in);
void pl_read_widen(int sender, struct pl_cursor *in);
void pl_read_cancel(int sender, struct pl_cursor *in);
void pl_read_stop(int sender, struct pl_cursor *in);
