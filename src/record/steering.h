/* The recorder's part in steering: it loads libparlens-live, and lets a thread stay there. A
 * process takes part once it is a rank, or has visited a point. These keep errno. */
#pragma once

#include "control/host.h"
#include "record/thread.h"

extern __attribute__((visibility("hidden"))) struct pl_host pl_host;

void pl_steering_configure(const char *run);
void pl_steering_note_rank(uint64_t rank, uint64_t size);
void pl_steering_end(void);

/* For a forked child, which is not steered. */
void pl_steering_forget(void);

/* NULL if the library cannot be loaded. The caller must be busy. */
const struct pl_live *pl_live_library(void);

/* Whether the signal was a breakpoint's. */
bool pl_steering_take_signal(const ucontext_t *context);

/* The thread whose visits count, or NULL until the first. */
extern __attribute__((visibility("hidden"))) struct pl_thread *_Atomic pl_steered_thread;

/* Parts of pl_visit_point. */
bool pl_claim_points(struct pl_thread *thread);
void pl_stay_at_point(struct pl_thread *thread, const char *point, uint64_t visit);

/* For a thread that has entered no call. The name must last. */
PL_HOT void pl_visit_point(struct pl_thread *thread, const char *point)
{
    if (PL_UNLIKELY(pl_steered_thread != thread) && !pl_claim_points(thread))
        return;
    uint64_t visit = ++pl_host.visits;
    if (PL_UNLIKELY(visit >= pl_host.stays_from))
        pl_stay_at_point(thread, point, visit);
}
