/* The counters that the user asked for.
 *
 * Reading one takes a system call. So, as with time off the processor, they are read at samples and
 * at most every 20 microseconds at events, and what they have gained goes to the interval that just
 * ended. An interval that is longer than that has its own counts; shorter ones are sampled. */
#pragma once

#include "format/records.h"

struct pl_counters {
    size_t count;
    struct pl_counter {
        int descriptor; /* -1 if it is read without perf, or not at all */
        bool is_lost;
        uint64_t id, value;
    } at[PL_MAX_COUNTERS];
};

/* Once for the process, and then for each of its definition streams. */
void pl_counters_configure(void);
void pl_counters_describe(void);

void pl_counters_start(struct pl_counters *counters);
void pl_counters_stop(struct pl_counters *counters);

/* The first in the parent before a fork, and the second in the child, which closes them. */
void pl_counters_note_fork(const struct pl_counters *counters);
void pl_counters_forget_parent(void);

struct pl_thread;

/* Writes what they have gained. `at_stack` is as for pl_put_counts. The caller must be busy. */
void pl_note_counts(struct pl_thread *thread, bool at_stack);
