#include "record/samples.h"

#include "record/call.h"
#include "record/tally.h"

/* Only a hint: the stack may be unchanged although the call was left. */
static bool may_have_left_call(const struct pl_thread *thread, const ucontext_t *context)
{
    const struct pl_site *site = thread->open_site;
    if (thread->wrapper == PL_HELD || (!site && !thread->ring.slot->mark.polling_site))
        return false;
    return (uintptr_t)context->uc_mcontext.gregs[REG_RSP] > (uintptr_t)thread->wrapper ||
           (site && pl_return_address(thread->wrapper) != site->return_address);
}

/* A timer's sample stands for more than one period, or for less. */
static void count_own_time(struct pl_sampler *sampler, uint64_t weight)
{
    sampler->own_ns += weight;
    __atomic_fetch_add(&pl_recorder.live->pulse.own_samples,
                       (uint32_t)(sampler->own_ns / sampler->period_ns), __ATOMIC_RELAXED);
    sampler->own_ns %= sampler->period_ns;
}

void pl_take_sample(const siginfo_t *info, const ucontext_t *context)
{
    struct pl_thread *thread = pl_this_thread;
    if (!thread || pl_thread_is_busy || thread->is_unseen)
        return;
    PL_KEEP_ERRNO;
    PL_BUSY;
    int64_t weight = pl_sampler_weigh(&thread->sampler, info, context);
    if (weight > 0 && thread->sampler.period_ns && pl_recorder.measuring &&
        pl_is_own_code((uintptr_t)context->uc_mcontext.gregs[REG_RIP]))
        count_own_time(&thread->sampler, (uint64_t)weight);
    pl_sampler_adapt(&thread->sampler, info);
    if (pl_recorder.at_sample)
        pl_recorder.at_sample();
    /* A probe lies on the border between two gaps. */
    if (thread->activations &&
        pl_recorder.is_probe_code((uintptr_t)context->uc_mcontext.gregs[REG_RIP]))
        weight = 0;
    if (thread->wrapper &&
        !(may_have_left_call(thread, context) && pl_close_abandoned_call(thread, context))) {
        thread->ring.slot->mark.seen = pl_now();
        thread->sampled_in_call = true;
        return;
    }
    /* Only once, since a long jump may have left the sleep. */
    if (weight > 0 && thread->sleeps) {
        thread->sleeps = false;
        return;
    }
    if (!pl_thread_goes_on(thread) || weight <= 0)
        return;
    uint64_t now = pl_note_time_off(thread, true);
    pl_tally_at_sample(thread);
    pl_unwind_context(&thread->unwinder, context, NULL);
    pl_commit_with_stack(thread, pl_put_sample(pl_ring_reserve(&thread->ring), PL_RECORD_SAMPLE,
                                               pl_excess(now, thread->time),
                                               pl_ticks_in(weight, thread->cpu.wall_ns, now) + 1));
    pl_note_pause(thread, PL_PAUSE_MEASURING, pl_excess(pl_now(), now));
    pl_note_counts(thread, true);
}
