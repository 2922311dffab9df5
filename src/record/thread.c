/* The life of a measured thread. */
#include "record/thread.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "record/faults.h"
#include "record/live_file.h"
#include "record/poll.h"
#include "record/regions.h"
#include "record/signals.h"
#include "record/tally.h"

PL_TLS struct pl_thread *pl_this_thread;
PL_TLS volatile bool pl_thread_is_busy;
PL_TLS bool pl_thread_forks_for_program;

/* The runtime's own threads, and those that could not be measured, are not tried again. */
static PL_TLS bool left_alone;
static PL_TLS bool is_runtimes;
static PL_TLS uint32_t planned_stream;
static pthread_key_t end_key, runtimes_end_key;
static _Atomic uint32_t stream_count;
static struct pl_spares spare_threads;

void pl_commit_with_stack(struct pl_thread *thread, uint8_t *out)
{
    const struct pl_unwinder *stack = &thread->unwinder;
    if (!stack->complete && !thread->is_unseen)
        pl_count_loss(PL_LOSS_CUT_PATHS);
    pl_ring_commit(&thread->ring,
                   pl_put_stack(out, stack->frames, stack->depth, &thread->last_stack));
}

void pl_note_pause(struct pl_thread *thread, enum pl_pause cause, uint64_t ticks)
{
    if (ticks)
        pl_ring_commit(&thread->ring, pl_put_pause(pl_ring_reserve(&thread->ring), cause, ticks));
}

struct pl_thread *pl_thread_create_unseen(void)
{
    struct pl_thread *thread = pl_spare_take(&spare_threads);
    if (thread) {
        memset(thread, 0, sizeof *thread);
    } else if ((thread = pl_pages_get(sizeof *thread))) {
        /* A child made without fork's handlers finds a thread with no slot, and writes nothing. */
        madvise(thread, sizeof *thread, MADV_WIPEONFORK);
    } else {
        return NULL;
    }
    pl_ring_init(&thread->ring, NULL, &thread->spare);
    return thread;
}

void pl_thread_destroy(struct pl_thread *thread)
{
    if (!thread)
        return;
    pl_sites_deinit(&thread->sites);
    pl_spare_give(&spare_threads, thread, sizeof *thread);
}

static struct pl_thread *attach(uint64_t since)
{
    if (left_alone || !pl_recorder.measuring)
        return NULL;
    PL_KEEP_ERRNO;
    PL_BUSY;
    struct pl_thread *thread = pl_thread_create_unseen();
    uint32_t stream = planned_stream ? planned_stream : ++stream_count;
    planned_stream = 0;
    struct pl_live_slot *slot = thread ? pl_live_claim_slot(stream) : NULL;
    if (!slot) {
        pl_count_loss(PL_LOSS_THREADS);
        pl_thread_destroy(thread);
        left_alone = true;
        return NULL;
    }
    thread->stream = stream;
    if (stream > 1)
        pl_recorder.has_threads = true;
    pl_ring_init(&thread->ring, slot, &thread->spare);
    pthread_setspecific(end_key, thread);
    pl_this_thread = thread;
    pl_fault_stack_start();
    pl_sampler_start(&thread->sampler);
    /* The first store into a mapped file is slow, and no part of the program's time. */
    *(volatile uint8_t *)thread->ring.next = 0;
    pl_cpu_watch_start(&thread->cpu, thread->sampler.switch_counter);
    pl_counters_start(&thread->counters);
    thread->time = since ? since : pl_now();
    pl_ring_commit(&thread->ring, pl_put_mark(thread->ring.next, PL_RECORD_BEGIN, thread->time));
    return thread;
}

struct pl_thread *pl_thread_attach(void)
{
    return attach(0);
}

static void leave_alone(struct pl_thread *thread)
{
    left_alone = true;
    pl_this_thread = NULL;
    atomic_signal_fence(memory_order_seq_cst);
    thread->cpu.switch_counter = NULL;
    pl_sampler_stop(&thread->sampler);
    pl_counters_stop(&thread->counters);
    pl_ring_discard_from_now(&thread->ring);
}

bool pl_thread_goes_on(struct pl_thread *thread)
{
    /* A calibration runs to its end, and the real thread notices afterwards. */
    if (thread->is_unseen)
        return true;
    if (pl_recorder.measuring && pl_recorder.live->pulse.stop_errno)
        pl_recorder.measuring = false;
    if (!pl_recorder.measuring)
        leave_alone(thread);
    return pl_recorder.measuring;
}

/* A thread that ends inside a call keeps it open, so that the report shows where it was. */
static void write_end(struct pl_thread *thread)
{
    if (thread->open_site || thread->ring.slot->mark.polling_site)
        return;
    pl_end_all_regions(thread);
    pl_flush_polls(thread);
    pl_flush_tallies(thread);
    pl_note_counts(thread, false);
    uint64_t now = pl_note_time_off(thread, true);
    uint8_t *out = pl_ring_reserve(&thread->ring);
    pl_ring_commit(&thread->ring, pl_put_mark(out, PL_RECORD_END, pl_excess(now, thread->time)));
}

static void end_thread(void *argument)
{
    struct pl_thread *thread = argument;
    PL_KEEP_ERRNO;
    if (pl_this_thread == thread && thread->ring.slot && thread->at_end)
        thread->at_end(thread);
    PL_BUSY;
    bool measured = pl_this_thread == thread && thread->ring.slot;
    if (measured) {
        write_end(thread);
        struct pl_live_slot *slot = thread->ring.slot;
        leave_alone(thread);
        pl_live_end_slot(slot);
        /* A later destructor may still make calls. They count as a new thread's. */
        left_alone = false;
    }
    pl_this_thread = NULL;
    pl_fault_stack_stop();
    pl_thread_destroy(thread);
}

void pl_thread_end_at_exit(void)
{
    struct pl_thread *thread = pl_this_thread;
    if (!thread || pl_thread_is_busy)
        return;
    PL_BUSY;
    write_end(thread);
    leave_alone(thread);
}

static void count_as_runtimes(bool is_now)
{
    if (is_now != is_runtimes && pl_recorder.measuring)
        __atomic_fetch_add(&pl_recorder.live->pulse.runtime_threads, is_now ? 1 : -1U,
                           __ATOMIC_RELAXED);
    is_runtimes = is_now;
}

static void end_runtimes_thread(void *unused)
{
    (void)unused;
    count_as_runtimes(false);
}

bool pl_threads_init(void)
{
    return pthread_key_create(&end_key, end_thread) == 0 &&
           pthread_key_create(&runtimes_end_key, end_runtimes_thread) == 0;
}

static bool acts_for_program(void)
{
    return !left_alone && !(pl_this_thread && pl_this_thread->wrapper);
}

void pl_thread_note_fork(void)
{
    pl_counters_note_fork(pl_this_thread ? &pl_this_thread->counters : NULL);
    pl_thread_forks_for_program = acts_for_program() && !pl_thread_is_busy;
}

void pl_thread_forget_parent(void)
{
    pl_this_thread = NULL;
    pthread_setspecific(end_key, NULL);
    pl_counters_forget_parent();
    stream_count = planned_stream = 0;
    is_runtimes = false;
}

struct pl_thread_plan pl_plan_thread(void)
{
    return (struct pl_thread_plan){++stream_count, acts_for_program(), pl_program_blocks_signal};
}

uint32_t pl_count_threads_made(void)
{
    return stream_count;
}

struct pl_thread *pl_thread_begin(struct pl_thread_plan plan, uint64_t since)
{
    left_alone = !plan.is_for_program;
    count_as_runtimes(left_alone);
    if (left_alone)
        pthread_setspecific(runtimes_end_key, &runtimes_end_key);
    planned_stream = plan.stream;
    pl_program_blocks_signal = plan.blocks_sample_signal;
    return attach(since);
}

struct pl_thread *pl_thread_adopt(uint64_t since)
{
    left_alone &= !is_runtimes;
    count_as_runtimes(false);
    return attach(since);
}
