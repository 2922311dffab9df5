/* Reads Chrome's Trace Event Format: first all events into a sorter, and then thread by thread. */
#pragma once

#include "exchange/draft.h"
#include "exchange/sorter.h"

struct pl_error *pl_read_chrome(const char *path, struct pl_draft *draft);

enum pl_chrome_type {
    PL_CHROME_SLICE,
    PL_CHROME_BEGIN,
    PL_CHROME_END,
    PL_CHROME_COUNTER,
    PL_CHROME_FLOW_START,
    PL_CHROME_FLOW_STEP,
    PL_CHROME_FLOW_END
};

struct pl_chrome_event {
    int64_t time;
    union {
        int64_t length; /* of a slice */
        double value;   /* of a counter */
        uint64_t flow;  /* its id; once its ends are paired, a number */
    };
    uint64_t place; /* in the file */
    uint32_t process, thread;
    union {
        uint32_t routine; /* PL_NONE for an end without a name */
        uint32_t peer;    /* the process at a flow's other end */
    };
    uint32_t bytes : 29; /* of a flow */
    uint32_t type : 3;
};

/* A process or a thread. */
struct pl_chrome_track {
    const char *name;
    int64_t order;      /* its id, if that is a number */
    int64_t start, end; /* of its events; an end before the start says that it has none */
    uint32_t process;   /* of a thread */
    uint32_t number;    /* its rank, or its stream */
    uint32_t threads;   /* of a process */
};

struct pl_chrome_trace {
    struct pl_draft *draft;
    PL_ARRAY(struct pl_chrome_track) processes, threads;
    struct pl_sorter events; /* by process, thread and time */
    uint64_t event_count;
};

/* Writes the draft's processes. */
void pl_build_chrome_threads(struct pl_chrome_trace *trace);
