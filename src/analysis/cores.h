/* Whether ranks had cores of their own. If not, waits may be the scheduler's and not the program's.
 */
#pragma once

#include "trace/run.h"

/* In nanoseconds, outside the runtime's start and end. */
double pl_time_switched_out(const struct pl_run *run, const struct pl_run_thread *thread);

/* `switched_out` is the share of the threads' time in which they could have run and did not.
 * Returns whether it added a notice. */
bool pl_check_cores(const struct pl_run *run, double switched_out, pl_notices *out);
