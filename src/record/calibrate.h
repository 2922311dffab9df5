#pragma once

/* Measures what recording a call and a poll costs on this machine, now, and notes it in the run.
 * Takes about a millisecond. An adapter calls it when its runtime starts. */
void pl_calibrate(void);
