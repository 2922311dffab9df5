/* Links operations to their requests and partners by counting, so that each process can be exported
 * alone: the n-th send of a channel is for its n-th receive to end.
 *
 * Other tools match by counting too. So where an excerpt starts, an operation is left out if a
 * partner lies before that, and requests are numbered afresh. */
#pragma once

#include "base/pool.h"
#include "trace/run.h"

struct pl_paired_op {
    struct pl_op op;
    struct pl_op posted; /* for an end: the operation that it ends; else `op` again */
    uint64_t request;    /* unique in the process; 0 for what blocks */
    uint64_t message;    /* the same for a send and the end of its receive; else 0 */
};

typedef PL_ARRAY(struct pl_paired_op) pl_paired_ops;

struct pl_paired_request {
    struct pl_op op;
    uint64_t number; /* in the excerpt, or 0 */
};

struct pl_request_counts {
    uint64_t all, shown;
};

/* Zeroed, it is ready. */
struct pl_pairing {
    struct pl_map cut_off; /* by channel: how many lie before the excerpt, on any side */
    struct pl_map counts;  /* of the present process */
    struct pl_map request_index;
    PL_POOL(struct pl_paired_request) requests;
    PL_ARRAY(struct pl_request_counts) threads;
};

void pl_pairing_deinit(struct pl_pairing *pairing);
void pl_pair_next_process(struct pl_pairing *pairing, const struct pl_process *process);

/* Takes a process's calls in the order of their ends. `out` is NULL for one before the excerpt. All
 * processes must have given those once before any call with an `out`. */
void pl_pair_call(struct pl_pairing *pairing, const struct pl_run_thread *thread,
                  const struct pl_op *ops, size_t count, bool has_failed, pl_paired_ops *out);
