/* The recorder's state for the whole process. See guest.h for the rules that it lives by. */
#pragma once

#include "format/live.h"
#include "record/guest.h"

struct pl_recorder {
    enum pl_tick_source tick_source;
    _Atomic uint32_t code_epoch; /* raised whenever code may have been unloaded */
    atomic_bool measuring;
    struct pl_live_header *live;
    _Atomic uint64_t sample_period_ns; /* 0 for no sampling */
    bool are_samples_dear;             /* perf's, at a rate that the user did not ask for */
    uint64_t tally_cost;               /* in thousandths of a tick */
    atomic_bool has_threads;           /* a second thread is, or was, measured */
    uint64_t work_began;               /* the process's start, and later the end of its runtime's */
    void (*_Atomic at_work_end)(void);
    void (*_Atomic at_sample)(void); /* or after a sleep; the thread is busy */
    void (*_Atomic at_exit)(void);
    bool (*is_probe_code)(uintptr_t address); /* set before any thread has activations */
    /* Of a runtime that reports its own waits, and whose use of threads is not the program's. */
    _Atomic uintptr_t runtime_code, runtime_code_size;
    uint64_t poll_margin; /* ticks of a poll's wrapper that lie outside its clock reads */
    bool is_steered, has_line_points;
    void (*_Atomic keep_messages_moving)(void); /* for a thread that waits at a steering point */
    bool (*set_filters)(const char *include, const char *exclude);
};

extern __attribute__((visibility("hidden"))) struct pl_recorder pl_recorder;

PL_HOT uint64_t pl_now(void)
{
    return pl_ticks(pl_recorder.tick_source);
}

/* Starts measuring if this is the first call and the process is one to measure. Another library's
 * constructor may get here before ours has run. Returns whether it is measuring. */
bool pl_process_ready(void);

/* Ends all measuring in this process, and leaves the reason, an errno, for the report. */
void pl_process_stop(int reason);

/* An adapter calls these just after its runtime has started, and just before it shuts down. */
void pl_note_work_begins(void);
void pl_note_work_ends(void);

/* The path of another file of the installation. `out` has PATH_MAX bytes. */
bool pl_beside_recorder(const char *name, char *out);

void pl_count_loss(enum pl_loss loss);

/* `monotonic_ns` and `ticks` are the two clocks now; they refine the rate. */
uint64_t pl_ticks_in(int64_t nanoseconds, int64_t monotonic_ns, uint64_t ticks);

/* True in a child made by vfork or clone, whose memory may be the measured parent's own. */
bool pl_is_unmeasured_child(void);
