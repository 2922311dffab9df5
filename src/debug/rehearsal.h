/* Runs the traced calls again, with the recorded matching, as the strictest library might: no send
 * is buffered, and every collective waits for all its members. Where that comes to a halt, the
 * program relied on something that it may not; the halt is noted, and given way to. On the way,
 * partners are compared and races are found. Memory follows the operations under way. */
#pragma once

#include "debug/incidents.h"
#include "trace/run.h"

void pl_rehearse(const struct pl_run *run, struct pl_incidents *out);

/* For each thread, the number of its first calls whose outcomes do not depend on the branch's
 * receive; none if a rank was not measured. The caller frees it. */
uint64_t *pl_find_calls_before(const struct pl_run *run, const struct pl_branch *branch);
