/* Sends a thread the signals at which its stack is sampled.
 *
 * Two sources send the same signal, and neither can interrupt a system call. A perf task clock
 * gives the chosen rate, but only in user mode. A CPU timer fires at the kernel's tick, also on the
 * way out of a long system call, and is all there is where perf is forbidden. Beside perf, only
 * those of its samples count that come on the way out of the kernel, so the mixture has no bias. */
#pragma once

#include <signal.h>
#include <ucontext.h>

#include "base/compiler.h"

/* A thread's totals when it was last asked whether it shares its core. */
struct pl_turns {
    uint32_t switches;
    long lost; /* the switches in which it could have gone on */
    int64_t cpu_ns;
};

struct pl_sampler {
    void *perf_page;
    const volatile uint32_t *switch_counter;
    uint64_t period_ns; /* the recorder's, as far as this thread has followed it */
    int timer;
    bool has_yielded; /* the program wants the signal for itself */
    bool has_timer;
    bool perf_samples;      /* else its event, if there is one, only counts switches */
    bool has_dropped_event; /* for good: the page is then an empty one */
    uint32_t samples, switches_then;
    struct pl_turns turns;
    int64_t cpu_ns;       /* at the timer's last signal */
    int64_t perf_signals; /* since then */
    uint64_t own_ns;      /* sampled in the recorder's code, and not yet a whole period */
};

/* Slightly off the round figure, so as not to beat in step with the program's own timers. */
static inline uint64_t pl_sample_period_for(uint64_t rate)
{
    return rate ? 1007919000 / rate : 0;
}

/* These are for the calling thread, and may change errno. The last does nothing unless the rate has
 * changed. */
void pl_sampler_start(struct pl_sampler *sampler);
void pl_sampler_stop(struct pl_sampler *sampler);
void pl_sampler_follow_rate(struct pl_sampler *sampler);

bool pl_is_sample_signal(const siginfo_t *info);

/* The nanoseconds that a signal stands for; not above 0 if it stands for nothing. */
int64_t pl_sampler_weigh(struct pl_sampler *sampler, const siginfo_t *info,
                         const ucontext_t *context);

/* At each signal: goes over to a cheaper source if perf costs too much, and follows the rate. */
void pl_sampler_adapt(struct pl_sampler *sampler, const siginfo_t *info);

/* The ticks that a sample's interrupt and signal take, without the handler; 0 if that cannot be
 * told. Takes about a millisecond. The caller must be busy, and be sampled through perf. */
uint64_t pl_sampler_time_interrupt(void);
