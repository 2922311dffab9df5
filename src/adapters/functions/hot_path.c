/* This file is compiled without vector registers, which the trampolines have not saved, and calls
 * nothing outside itself. */
#include "adapters/functions/activations.h"
#include "adapters/functions/trampolines.h"

/* False, with nothing written, if the event needs the slow path. */
PL_HOT bool write_mark(struct pl_thread *thread, const struct pl_site *site)
{
    uint64_t now = __builtin_ia32_rdtsc();
    if (PL_UNLIKELY(now >= thread->attention || thread->ring.next >= thread->ring.limit))
        return false;
    uint8_t *out = pl_put_enter(thread->ring.next, site->id, false, pl_advance(thread, now));
    pl_ring_commit(&thread->ring, pl_put_leave(out, false, 0));
    return true;
}

PL_HOT bool enter(struct pl_thread *thread, const uintptr_t *frame)
{
    struct pl_activations *open = thread->activations;
    const struct pl_activation *top = open->top;
    if (PL_UNLIKELY(!thread->sites.links || top->place <= pl_place_of(frame) || top == open->last ||
                    open->calls_to_review <= 0))
        return false;
    const struct pl_probe_link *link = *pl_link_bucket(thread->sites.links, top->path, frame);
    while (PL_LIKELY(link) && PL_UNLIKELY(!pl_link_holds(thread, link, top->path, frame)))
        link = link->next;
    if (PL_UNLIKELY(!link || link->path->function->is_root ||
                    !write_mark(thread, link->path->entry)))
        return false;
    pl_push_activation(open, link, frame);
    return true;
}

PL_HOT bool leave(struct pl_thread *thread, const uintptr_t *frame)
{
    struct pl_activations *open = thread->activations;
    const struct pl_activation *top = open->top;
    if (PL_UNLIKELY(top->place != pl_place_of(frame)))
        return top->place > pl_place_of(frame);
    const struct pl_function_path *path = top->path;
    if (PL_UNLIKELY(path->exit->leaving.count || path->function->is_root ||
                    !write_mark(thread, path->exit)))
        return false;
    open->top--;
    return true;
}

/* A signal has interrupted a probe. Its handler is running, or has left by a long jump. */
static bool was_interrupted(const struct pl_thread *thread)
{
    return thread && thread->activations && thread->wrapper && !thread->open_site &&
           thread->wrapper == thread->activations->latest_probe;
}

PL_HOT bool run_probe(bool (*step)(struct pl_thread *, const uintptr_t *), const uintptr_t *frame)
{
    struct pl_thread *thread = pl_thread_at_work();
    if (PL_UNLIKELY(!thread))
        return !was_interrupted(pl_this_thread);
    if (PL_UNLIKELY(!thread->activations || pl_recorder.tick_source != PL_TICKS_CYCLES))
        return false;
    thread->activations->latest_probe = frame;
    pl_set_wrapper(thread, frame);
    bool is_done = step(thread, frame);
    pl_set_wrapper(thread, NULL);
    return is_done;
}

bool pl_enter_function(const uintptr_t *frame)
{
    return run_probe(enter, frame);
}

bool pl_exit_function(const uintptr_t *frame)
{
    return run_probe(leave, frame);
}
