#pragma once

/* Measures what recording a call and a poll costs on this machine, now, and notes it in the run.
 * Takes some 100 microseconds. Adapters call it when their runtimes start; the first counts. */
void pl_calibrate(void);

/* The same for a sample, when the process starts. Takes about a millisecond. */
void pl_calibrate_sampling(void);
