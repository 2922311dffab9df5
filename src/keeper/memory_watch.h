/* Follows the resident size of the measured process. It is read from outside, so that the program
 * needs no descriptor for it, and is seen even while it sleeps. */
#pragma once

#include "base/buffer.h"
#include "format/process.h"

struct pl_memory_watch {
    const struct pl_identity *identity;
    int status;        /* the process's file in /proc, or -1 */
    int64_t due_ns;    /* the monotonic time of the next look */
    pl_buffer records; /* definitions that the log does not have yet */
};

void pl_memory_watch_init(struct pl_memory_watch *watch, const struct pl_identity *identity);

/* Looks if that is due, or `wanted`. */
void pl_look_at_memory(struct pl_memory_watch *watch, int64_t now_ns, bool wanted);
