/* Tells a run's trace as slices that nest, which is how other tools see a thread.
 *
 * Calls, regions and probed functions have their true ends. Any other function is a slice from the
 * first call or sample that shows it to the last. Times are nanoseconds of the run, as measured. */
#pragma once

#include "exchange/export.h"
#include "exchange/pairing.h"
#include "format/decoder.h"

struct pl_slice {
    uint32_t path;
    uint32_t site;   /* the thread's; PL_NONE if this end of the slice is only inferred */
    uint32_t mishap; /* as in pl_event */
    uint64_t calls;  /* 0 unless it stands for failed polls or untimed calls */
    double value;    /* of a counter, after this call */
    const struct pl_paired_op *ops; /* of a call */
    size_t op_count;
};

/* Each thread's times never fall. The threads of a process take turns. */
struct pl_visitor {
    void (*begin)(void *context, const struct pl_run_thread *thread, int64_t time);
    void (*enter)(void *context, const struct pl_run_thread *thread, int64_t time,
                  const struct pl_slice *slice);
    void (*leave)(void *context, const struct pl_run_thread *thread, int64_t time,
                  const struct pl_slice *slice);
    /* These two may be NULL. */
    void (*end)(void *context, const struct pl_run_thread *thread, int64_t time);
    /* A sample, sleep or pause in the open slice, or what that slice counts. The
     * record is in nanoseconds. Polls come one run at a time, with `count` runs still to come. */
    void (*aside)(void *context, const struct pl_run_thread *thread, int64_t time,
                  const struct pl_record *record);
};

void pl_walk(const struct pl_export *export, const struct pl_visitor *visitor, void *context);

/* "rank 3", or "rank 3, child 1". The caller frees it. */
char *pl_process_title(const struct pl_process *process);

/* Whether a message's other end is in one of the excerpt's ranks. */
static inline bool pl_has_arrow(const struct pl_export *export, const struct pl_paired_op *paired)
{
    return paired->message && paired->op.peer >= 0 &&
           pl_has_rank(export->excerpt, (uint32_t)paired->op.peer);
}

/* The time of a reading of resident size, or -1 if it lies outside the excerpt. */
int64_t pl_residence_time(const struct pl_export *export, const struct pl_process *process,
                          const struct pl_residence *residence);
