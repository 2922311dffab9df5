#pragma once

#include <stdint.h>

/* Measures what recording a call and a poll costs on this machine, now, and notes it in the run.
 * Takes some 100 microseconds. Adapters call it when their runtimes start; the first counts. */
void pl_calibrate(void);

/* The same for a sample, when the process starts. Takes about a millisecond. */
void pl_calibrate_sampling(void);

/* The thousandths of a tick that `pretend` takes on a thread that is at work, but whose records go
 * nowhere. The caller must be busy. */
uint64_t pl_time_unseen(uint64_t (*pretend)(int));
