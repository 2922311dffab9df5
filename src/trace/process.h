/* One process of a run, read from its files: finished, killed or still running alike. */
#pragma once

#include "format/block.h"
#include "format/process.h"
#include "format/state.h"
#include "trace/process_files.h"

/* From `at` on, a thread's clock shows at least `floor`. */
struct pl_time_floor {
    int64_t at, floor;
};

/* How a stream with no end record is taken to end. */
struct pl_stream_ending {
    struct pl_thread_mark mark; /* only what still held of it */
    uint64_t time;
    uint64_t asleep;    /* of the last gap */
    uint32_t open_site; /* the call that the thread was in, or PL_NONE */
    uint64_t open_since;
    uint32_t crash_stack; /* 1 + the stack at which it crashed, or 0 */
    bool needed;
};

/* Where a trace that was switched off goes on. See trace/holes.h. */
struct pl_trace_hole {
    size_t block; /* the first after it */
    struct pl_decoder decoder;
    uint64_t requests;                   /* that the thread had made by its end */
    uint64_t measuring, measuring_after; /* ticks in it, and since its last event */
};

struct pl_run_thread {
    struct pl_process *process;
    struct pl_thread_state *state; /* folded to the very end */
    uint32_t number;               /* in its process, from 0 */
    uint32_t index;                /* in the run */
    uint64_t begin, end;           /* in ticks */
    struct pl_stream_ending ending;
    /* The trace: blocks of the log, then what was still in the ring. */
    pl_blocks blocks;
    pl_buffer remainder;
    PL_ARRAY(struct pl_trace_hole) holes;
    uint32_t hole_site;  /* if it has holes */
    bool trace_is_whole; /* it reaches the end, with holes or without */
    PL_ARRAY(struct pl_time_floor) floors;
};

struct pl_process {
    char *stem;
    struct pl_identity identity;
    struct pl_pulse pulse;
    struct pl_state state;
    struct pl_definitions traced; /* the definitions of the trace, with groups that have ended */
    PL_ARRAY(struct pl_run_thread) threads;
    uint64_t end;           /* in ticks */
    double calibrated_cost; /* of all its calls and polls, in ticks */
    bool running, has_live_file;
    bool damaged;          /* some bytes were bad or missing */
    bool profile_lost;     /* and the profile may lack calls because of it */
    uint32_t rank, number; /* number 0 is the rank itself */
    uint32_t reader;       /* the member of the run's team that has its trace */
    uint32_t clock;        /* an index into the run's clocks */
};

/* `stem` is the path of the files, without an ending; `stop_errno` that of its marker, or 0. NULL
 * if the files do not even say whose they are. Only PL_READ_ALL gives the threads their traces. */
struct pl_process *pl_process_read(const char *stem, uint32_t stop_errno, enum pl_depth depth);
void pl_process_destroy(struct pl_process *process);

static inline uint64_t pl_process_figure(const struct pl_process *process, enum pl_figure figure)
{
    return process->state.definitions.figures[figure];
}

/* Whether it is the first thread of the rank itself. */
static inline bool pl_is_first_thread(const struct pl_run_thread *thread)
{
    return !thread->number && !thread->process->number;
}

/* Whether it was in a call among threads when another ended the process, as pools are. */
static inline bool pl_is_parked(const struct pl_run_thread *thread)
{
    uint32_t site = thread->ending.open_site;
    return thread->process->pulse.exited && site != PL_NONE &&
           thread->state->decoder.sites.at[site].traits & PL_LOCAL;
}

/* The fault that ended the process, or NULL. */
const struct pl_crash *pl_crash_of(const struct pl_process *process);

enum pl_process_phase {
    PL_PROCESS_RUNNING,
    PL_PROCESS_SILENT, /* not known to have ended, but gives no sign of life */
    PL_PROCESS_OVER,   /* its files will not change again */
};

/* Far cheaper than reading the process. `launcher_rank` may get -1. */
enum pl_process_phase pl_process_peek(const char *stem, int32_t *launcher_rank);
