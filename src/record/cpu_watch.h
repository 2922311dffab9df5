/* Finds the time for which a thread was not running.
 *
 * That is the wall time less its CPU time, but reading CPU time takes a system call. So it is
 * looked at only now and then, at an event or a sample, and what is found goes to the interval that
 * just ended: a long absence always makes its own interval long enough to be looked at. */
#pragma once

#include "base/compiler.h"

struct pl_cpu_watch {
    uint64_t next_look; /* in ticks */
    /* A word that the kernel changes whenever it switches the thread in, or NULL. With it, most
     * looks need no system call. */
    const volatile uint32_t *switch_counter;
    uint32_t switches_seen;
    int64_t wall_ns, cpu_ns, queued_ns;
    uint64_t keeper_ns; /* the processor time that the keeper had used by then */
    long voluntary, involuntary;
};

/* In ticks. */
struct pl_time_off {
    uint64_t asleep, switched_out;
    uint64_t cost, now; /* of the look itself and of the keeper on this core; and after it */
};

void pl_cpu_watch_start(struct pl_cpu_watch *watch, const volatile uint32_t *switch_counter);

/* The time off since the last look. `thorough` reads the CPU clock even if no switch was seen. May
 * change errno. */
struct pl_time_off pl_cpu_watch_look(struct pl_cpu_watch *watch, bool thorough);

struct pl_thread;

/* Looks, and writes what it finds as pauses. Returns the time after that. The caller must be busy.
 */
uint64_t pl_note_time_off(struct pl_thread *thread, bool thorough);
void pl_write_time_off(struct pl_thread *thread, const struct pl_time_off *off);
