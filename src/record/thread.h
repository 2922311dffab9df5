/* The recorder's state for one thread. Only that thread and its sample handler touch it. */
#pragma once

#include "record/counters.h"
#include "record/cpu_watch.h"
#include "record/ring.h"
#include "record/sampler.h"
#include "record/sites.h"

struct pl_poll_state {
    uint64_t previous_start, previous_period;
    struct pl_polls *previous_untimed; /* the latest poll's run, if its end was not timed */
    struct pl_site *sites[PL_MAX_POLL_SITES];
};

struct pl_tally_state {
    struct pl_site *sites; /* those with calls that are not yet a record */
    uint64_t unpaid;       /* calls whose cost is not yet a pause */
    uint32_t samples;      /* since the last records */
    uint32_t walks;        /* made for tallies, and not yet earned */
};

/* Those whose taking was traced, so that their release must be. */
struct pl_held_locks {
    uint32_t count;
    bool traces_next; /* whichever lock that release is of */
    struct pl_held_lock {
        uintptr_t name;
        unsigned manner;
    } at[8];
};

struct pl_thread {
    struct pl_ring ring;
    uint64_t time;      /* of the latest event written */
    uint64_t attention; /* from then on, an event takes the slow path */
    /* The wrapper that the thread is in, or NULL. While there is one, calls are the runtime's own
     * and are not recorded, and samples write nothing. */
    const void *volatile wrapper;
    struct pl_site *volatile open_site; /* of that call, once its entry is written */
    volatile bool sampled_in_call;
    volatile bool sleeps; /* a sample now would take the sleep for time blocked elsewhere */
    bool is_unseen;       /* it stands in for the real one, to calibrate */
    uint32_t stream;
    uint64_t requests;
    struct pl_activations *activations; /* of functions with probes; NULL until the first */
    struct pl_tally_state tally;
    struct pl_held_locks locks;
    void (*at_end)(struct pl_thread *thread); /* an adapter's last records, or NULL */
    struct pl_poll_state polling;
    struct pl_cpu_watch cpu;
    struct pl_sampler sampler;
    struct pl_counters counters;
    struct pl_sites sites;
    struct pl_stack_memory last_stack;
    struct pl_unwinder unwinder;
    struct pl_ring_spare spare;
};

/* NULL while the thread is not being measured. */
extern PL_TLS __attribute__((visibility("hidden"))) struct pl_thread *pl_this_thread;

/* Set while the thread is in a part of the recorder that a sample must not interrupt. */
extern PL_TLS __attribute__((visibility("hidden"))) volatile bool pl_thread_is_busy;

static inline bool pl_busy_begin(void)
{
    bool was = pl_thread_is_busy;
    pl_thread_is_busy = true;
    atomic_signal_fence(memory_order_seq_cst);
    return was;
}

static inline void pl_busy_end(const bool *was)
{
    atomic_signal_fence(memory_order_seq_cst);
    pl_thread_is_busy = *was;
}

/* Keeps the thread busy until the end of the scope. */
#define PL_BUSY \
    const bool was_busy PL_CLEANUP(pl_busy_end) __attribute__((unused)) = pl_busy_begin()

bool pl_threads_init(void);

/* Starts to measure the calling thread. NULL if it is one of the runtime's, or on failure. */
struct pl_thread *pl_thread_attach(void);

/* What the maker of a thread settles for it. Threads are numbered in the order of their making. */
struct pl_thread_plan {
    uint32_t stream;
    bool is_for_program, blocks_sample_signal;
};

struct pl_thread_plan pl_plan_thread(void);

uint32_t pl_count_threads_made(void);

/* The new thread's first act. NULL as for pl_thread_attach; `since` as below. */
struct pl_thread *pl_thread_begin(struct pl_thread_plan plan, uint64_t since);

/* Starts to measure one of a runtime's threads, which is about to run the program's code. Its
 * stream begins at `since`, or now if that is 0. */
struct pl_thread *pl_thread_adopt(uint64_t since);

/* A thread whose records go nowhere, or NULL; and its end. */
struct pl_thread *pl_thread_create_unseen(void);
void pl_thread_destroy(struct pl_thread *thread);

/* Notices that measuring has stopped, and then leaves the thread alone. True if it goes on. */
bool pl_thread_goes_on(struct pl_thread *thread);

void pl_thread_end_at_exit(void);

/* For fork: the first in the parent before it, the second in the child. */
void pl_thread_note_fork(void);
void pl_thread_forget_parent(void);
extern PL_TLS __attribute__((visibility("hidden"))) bool pl_thread_forks_for_program;

/* These two write records; the caller must be busy. The first ends the record at `out` with the
 * stack of the thread's latest walk. */
void pl_commit_with_stack(struct pl_thread *thread, uint8_t *out);
void pl_note_pause(struct pl_thread *thread, enum pl_pause cause, uint64_t ticks);
