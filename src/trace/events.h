/* Reads a trace as whole calls, in the run's time. */
#pragma once

#include "base/heap.h"
#include "trace/run.h"
#include "trace/stream.h"

/* A sample, or a sleep that ended at `ticks`. */
struct pl_sighting {
    uint64_t ticks, weight;
    uint32_t stack;
    bool is_sleep;
};

/* What else happened since the end of the thread's previous call, in ticks. */
struct pl_asides {
    uint64_t pauses[2][PL_PAUSE_COUNT]; /* before the call, and in it */
    PL_ARRAY(struct pl_sighting) sightings;
    bool any;
};

/* A call, or the failed polls of one site between two calls. */
struct pl_event {
    const struct pl_run_thread *thread;
    uint32_t site;
    uint32_t mishap; /* 0, or the code of the operation that says how the call went wrong */
    int64_t start, end;
    uint64_t start_ticks, end_ticks;
    uint64_t failed_polls; /* 0 for a call */
    int64_t inside;        /* the time spent in the polls; for a call, its length */
    bool spinning;         /* nothing was done between the polls */
    size_t op_count;
    const struct pl_op *ops; /* valid until the thread's next event is read, as is the next */
    const struct pl_asides *asides;
};

struct pl_event_reader {
    struct pl_stream stream;
    const struct pl_clock *clock;
    struct pl_event event;
    PL_ARRAY(struct pl_op) ops;
    PL_ARRAY(struct pl_polls) polls; /* of the latest record, the next one last */
    struct pl_asides asides;         /* at the end of the trace, those after the last call */
    bool spinning, has_given_call;
    bool keeps_all_sightings; /* in their order, though a long gap then takes much room */
};

void pl_event_reader_init(struct pl_event_reader *reader, const struct pl_run *run,
                          const struct pl_run_thread *thread);
void pl_event_reader_deinit(struct pl_event_reader *reader);

/* NULL at the end of the trace. */
const struct pl_event *pl_next_event(struct pl_event_reader *reader);

/* The events of all threads of a process, in the order of their starts. */
struct pl_process_reader {
    PL_ARRAY(struct pl_event_reader) threads;
    pl_heap order;
    bool started;
};

void pl_process_reader_init(struct pl_process_reader *reader, const struct pl_run *run,
                            const struct pl_process *process);
void pl_process_reader_deinit(struct pl_process_reader *reader);
const struct pl_event *pl_next_process_event(struct pl_process_reader *reader);
