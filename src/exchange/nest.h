/* Turns a thread's nested slices into a flat row of calls.
 *
 * A slice whose routine is an operation becomes a call, and any other a function with exact counts.
 * What lies inside a call between ranks is part of it. A call among threads is left for a function
 * inside it, as for a task, and resumed afterwards. */
#pragma once

#include "exchange/scribe.h"

struct pl_open_slice {
    uint32_t routine;
    uint32_t path; /* in which further slices lie */
    struct pl_line at;
    enum {
        PL_SLICE_SCOPE,
        PL_SLICE_CALL,
        PL_SLICE_ABSORBED
    } sort;
};

struct pl_late_value {
    const char *name;
    double value;
};

struct pl_nest {
    struct pl_scribe scribe;
    PL_ARRAY(struct pl_open_slice) open;
    uint32_t base; /* the path in which the outermost slice lies */
    uint64_t team; /* names the barriers of threads */
    uint64_t requests;
    /* The call that has not been written yet. */
    size_t call; /* 1 + its place in `open`, or 0 */
    int64_t call_start;
    bool is_resumed;
    PL_ARRAY(struct pl_op) ops;
    uint64_t counts[PL_MAX_COUNTERS];
    PL_ARRAY(struct pl_late_value) late_values;
};

void pl_nest_begin(struct pl_nest *nest, struct pl_draft *draft, uint32_t stream, int64_t time);

/* Ends the slices that are open, and releases the nest. */
void pl_nest_end(struct pl_nest *nest, int64_t time);

void pl_nest_enter(struct pl_nest *nest, int64_t time, uint32_t routine, struct pl_line at);

/* Ends the innermost slice of that routine, and any inside it; with PL_NONE, the innermost. */
void pl_nest_leave(struct pl_nest *nest, int64_t time, uint32_t routine);

/* The path in which the thread is. */
uint32_t pl_nest_path(const struct pl_nest *nest);

/* That of the call that the thread is in, or NULL. */
const struct pl_routine *pl_nest_call(const struct pl_nest *nest);

/* Adds operations to the open call. With none open, they get a call of their own from `start` to
 * `end`, which has that name and kind. Non-blocking ones count in `requests`. */
void pl_nest_operate(struct pl_nest *nest, int64_t start, int64_t end, const char *name,
                     unsigned kind_and_traits, const struct pl_op *ops, size_t count);

/* `name` is one of the draft's texts. */
void pl_nest_set_counter(struct pl_nest *nest, int64_t time, const char *name, double value);

/* What the process's PL_MAX_COUNTERS have gained since the last time. */
void pl_nest_count(struct pl_nest *nest, const uint64_t *gains);
