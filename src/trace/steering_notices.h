/* What steering did to a run. */
#pragma once

#include "trace/run.h"

/* The most that any rank spent at steering points, in nanoseconds. */
int64_t pl_time_stopped(const struct pl_run *run);

bool pl_has_switched_trace(const struct pl_run *run);

void pl_note_steering(struct pl_run *run);
