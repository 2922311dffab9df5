/* A counter as perf_event_open knows it. Nothing here allocates. */
#pragma once

#include "base/compiler.h"

struct pl_counter_code {
    uint64_t type, config[3];
};

/* Opens it for the calling thread, to be read with its times enabled and running. It includes the
 * kernel's part if that is allowed. -1 on failure, with errno set. */
int pl_open_counter(struct pl_counter_code code);

/* For where perf events are forbidden: the thread's count as the kernel's own accounts have it.
 * False if they do not. */
bool pl_read_counter_without_perf(struct pl_counter_code code, uint64_t *out);
