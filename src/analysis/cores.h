/* Whether ranks had cores of their own. If not, waits may be the scheduler's and not the program's.
 */
#pragma once

#include "trace/run.h"

/* `switched_out` is the share of the threads' time in which they could have run and did not. */
void pl_check_cores(const struct pl_run *run, double switched_out, pl_notices *out);
