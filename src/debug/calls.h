/* A trace as its calls and their operations, without times. It uses nothing of the run that other
 * analyses change, so it may be read beside them. */
#pragma once

#include "trace/stream.h"

struct pl_op_reader {
    struct pl_stream stream;
    uint64_t calls;    /* read so far */
    uint64_t requests; /* made before the latest call */
    uint64_t polls;    /* that failed, at sites with PL_STEP; whoever counts them may reset this */
    /* The latest call. */
    uint32_t site;
    uint32_t mishap; /* as in pl_event */
    PL_ARRAY(struct pl_op) ops;
};

void pl_op_reader_init(struct pl_op_reader *reader, const struct pl_run_thread *thread);
void pl_op_reader_deinit(struct pl_op_reader *reader);

/* False at the end of the trace. */
bool pl_next_ops(struct pl_op_reader *reader);

/* Requests are named by the stream that made them, and their number there. */
struct pl_request_id {
    uint32_t stream;
    uint64_t number;
};

/* The request that `op` ends, given how many its thread has made. Number 0 is the call's own. */
static inline struct pl_request_id pl_request_ended_by(const struct pl_run_thread *thread,
                                                       const struct pl_op *op, uint64_t made)
{
    return op->flags & PL_OTHER_THREAD
               ? (struct pl_request_id){op->group, op->extra}
               : (struct pl_request_id){thread->state->stream,
                                        op->extra ? made + 1 - op->extra : 0};
}

struct pl_outcome {
    uint64_t number;
    int32_t peer, tag;
};

/* What became of the requests of a process that leave it open, found by reading ahead. */
struct pl_outcomes {
    const struct pl_process *process;
    bool is_read;
    struct pl_map cancelled;
    PL_ARRAY(PL_ARRAY(struct pl_outcome))
    of_threads;
};

void pl_outcomes_deinit(struct pl_outcomes *outcomes);

bool pl_was_cancelled(struct pl_outcomes *outcomes, const struct pl_run_thread *thread,
                      uint64_t number);

/* Fills in the wildcards of a receive. They stay if the trace does not say. */
void pl_resolve_receive(struct pl_outcomes *outcomes, const struct pl_run_thread *thread,
                        uint64_t number, struct pl_op *op);
