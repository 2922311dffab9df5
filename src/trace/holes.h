/* The stretches in which the trace was switched off. To readers, each is one call of a site of its
 * own, which no thread has made. */
#pragma once

#include "trace/process.h"

enum {
    PL_MAX_HOLE_RECORDS = 8
};

/* For each checkpoint of the log, in order. `lengths` says how far each thread's trace has come,
 * and moves past a hole. `stopped` is the caller's to keep between calls, and to release. */
void pl_find_holes(struct pl_process *process, int log, const struct pl_block *checkpoint,
                   uint64_t *lengths, struct pl_state *stopped);

/* After the last of those calls, and once the thread has all of its own sites. */
void pl_add_hole_site(struct pl_run_thread *thread);

void pl_release_holes(struct pl_run_thread *thread);

/* The records that lead from `from` to the end of the hole. They point into the hole. */
size_t pl_hole_records(const struct pl_run_thread *thread, const struct pl_trace_hole *hole,
                       const struct pl_decoder_position *from, struct pl_record *out);

/* The decoder that reads on after the hole. */
void pl_decoder_after_hole(const struct pl_trace_hole *hole, struct pl_decoder *out);
