/* Changes what is measured, for a thread that stays at a steering point. See control/host.h. */
#pragma once

#include "base/compiler.h"

void pl_set_sample_rate(uint64_t rate);
bool pl_set_filters(const char *include, const char *exclude);
bool pl_set_tracing(bool on);

/* The cost of sampling is worked out from one period, so after a change that must be the mean. */
void pl_note_mean_sample_period(void);
