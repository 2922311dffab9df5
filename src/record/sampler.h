/* Samples a thread's stack while it works between calls.
 *
 * Two sources send the same signal, and neither can interrupt a system call. A perf task clock
 * gives the chosen rate, but only in user mode. A CPU timer fires at the kernel's tick, also on the
 * way out of a long system call, and is all there is where perf is forbidden. Beside perf, only
 * those of its samples count that come on the way out of the kernel, so the mixture has no bias. */
#pragma once

#include <signal.h>
#include <ucontext.h>

#include "base/compiler.h"

struct pl_sampler {
    void *perf_page;
    const volatile uint32_t *switch_counter;
    int timer;
    bool has_timer;
    bool perf_samples; /* else its event, if there is one, only counts switches */
    uint32_t samples, switches_then;
    int64_t cpu_ns;       /* at the timer's last signal */
    int64_t perf_signals; /* since then */
};

/* Both are for the calling thread, and may change errno. */
void pl_sampler_start(struct pl_sampler *sampler);
void pl_sampler_stop(struct pl_sampler *sampler);

bool pl_is_sample_signal(const siginfo_t *info);
void pl_take_sample(const siginfo_t *info, const ucontext_t *context);

/* The ticks that a sample's interrupt and signal take, without the handler; 0 if that cannot be
 * told. Takes about a millisecond. The caller must be busy, and be sampled through perf. */
uint64_t pl_sampler_time_interrupt(void);
