/* A thread's calls of functions with probes.
 *
 * Return addresses are left alone. The thread keeps a stack of its own, of where each open call has
 * its return address. An exit belongs to the call with the same place, and a call whose place the
 * stack has since risen above was left by an exception or a long jump. */
#pragma once

#include "adapters/functions/functions.h"
#include "record/held.h"

/* One function at one call path. */
struct pl_function_path {
    struct pl_site *entry, *exit;
    struct pl_function *function;
    uint64_t recent_calls; /* since the thread's last review */
    struct pl_function_path *next_recent;
};

/* How a path was reached from the one that was open. A direct call is known by its two return
 * addresses. With other frames in between, those are checked too. */
struct pl_probe_link {
    const struct pl_function_path *parent;
    uintptr_t probe, caller;
    const struct pl_context *origin;
    uintptr_t regions;
    const uintptr_t *place; /* NULL if any will do */
    uint32_t epoch, check_count;
    struct pl_function_path *path;
    bool is_folded;
    struct pl_probe_link *next;
    struct pl_slot_check checks[];
};

struct pl_activation {
    const uintptr_t *place;
    struct pl_function_path *path;
    bool is_folded; /* it, or a caller, is counted at an outer call of its function */
};

struct pl_activations {
    /* The first stands for no call, and lies above all. */
    struct pl_activation *first, *top, *last;
    const uintptr_t *latest_probe; /* its frame */
    int64_t calls_to_review;
    struct pl_function_path *recent;
    uint64_t reviewed_at; /* in ticks */
    double credit;        /* the calls that the thread can still afford */
    uint32_t recursive_paths;
    void (*at_end)(struct pl_thread *thread); /* what the thread had before */
};

enum {
    PL_LINK_BUCKET_BITS = 12,
    PL_CALLS_BETWEEN_REVIEWS = 4096,
};

/* `frame` is a trampoline's. Above it lie the probe's return address, and the function's. */
PL_HOT const uintptr_t *pl_place_of(const uintptr_t *frame)
{
    return frame + 2;
}

PL_HOT struct pl_probe_link **pl_link_bucket(struct pl_probe_link **links,
                                             const struct pl_function_path *parent,
                                             const uintptr_t *frame)
{
    uint64_t key = (uintptr_t)parent + frame[1] + (frame[2] << 12);
    return &links[key * PL_GOLDEN_RATIO >> (64 - PL_LINK_BUCKET_BITS)];
}

PL_HOT bool pl_link_holds(const struct pl_thread *thread, const struct pl_probe_link *link,
                          const struct pl_function_path *parent, const uintptr_t *frame)
{
    if (link->parent != parent || link->probe != frame[1] || link->caller != frame[2] ||
        link->origin != thread->unwinder.origin.context ||
        link->regions != thread->unwinder.regions.key ||
        link->epoch != atomic_load_explicit(&pl_recorder.code_epoch, memory_order_relaxed))
        return false;
    if (PL_LIKELY(!link->place))
        return true;
    if (link->place != pl_place_of(frame))
        return false;
    for (uint32_t i = 0; i < link->check_count; i++)
        if (*link->checks[i].slot != link->checks[i].value)
            return false;
    return true;
}

PL_HOT void pl_push_activation(struct pl_activations *open, const struct pl_probe_link *link,
                               const uintptr_t *frame)
{
    struct pl_function_path *path = link->path;
    open->top[1] = (struct pl_activation){pl_place_of(frame), path, link->is_folded};
    open->top++;
    if (PL_UNLIKELY(!path->recent_calls++)) {
        path->next_recent = open->recent;
        open->recent = path;
    }
    open->calls_to_review--;
}

/* Finds or makes the link for an entry. False if memory has run out. The caller must be busy. */
bool pl_find_link(struct pl_thread *thread, struct pl_function *function, const uintptr_t *frame,
                  struct pl_probe_link *out);

/* Switches off the most frequent functions, if probes cost the thread too much. */
void pl_review_calls(struct pl_activations *open);
void pl_start_reviews(struct pl_activations *open);

/* For a call that took this much longer than its probes usually do. */
void pl_spend_credit(struct pl_activations *open, uint64_t ticks);

/* Times a probe, once. The caller must be busy. */
void pl_calibrate_probes(void);

/* In thousandths of a tick. */
extern __attribute__((visibility("hidden"))) uint64_t pl_cost_of_probe;
