#include <cpuid.h>

#include "adapters/functions/activations.h"
#include "adapters/functions/trampolines.h"
#include "record/calibrate.h"
#include "record/define.h"
#include "record/modules.h"

enum {
    FIRST_DEPTH = 256
};

uint64_t pl_vector_state_size, pl_cost_of_probe;

/* A thread may end inside roots, by pthread_exit or cancellation. */
static void end_thread(struct pl_thread *thread)
{
    const struct pl_activations *open = thread->activations;
    if (open->at_end)
        open->at_end(thread);
    PL_BUSY;
    for (const struct pl_activation *call = open->top; call > open->first; call--)
        if (call->path->function->is_root)
            pl_count_roots(-1);
}

static bool make_room(struct pl_thread *thread)
{
    struct pl_arena *memory = &thread->sites.site_memory;
    struct pl_activations *open = thread->activations;
    if (open && open->top < open->last)
        return true;
    size_t depth = open ? (size_t)(open->top - open->first) + 1 : 0;
    size_t room = PL_MAX(4 * depth, FIRST_DEPTH);
    struct pl_activation *stack = pl_arena_get(memory, room * sizeof *stack);
    if (!stack || (!open && !(open = pl_arena_get(memory, sizeof *open))))
        return false;
    if (depth) {
        memcpy(stack, open->first, depth * sizeof *stack);
    } else {
        stack[depth++].place = (const uintptr_t *)UINTPTR_MAX;
        pl_start_reviews(open);
        open->at_end = thread->at_end;
        thread->at_end = end_thread;
    }
    open->first = stack;
    open->top = stack + depth - 1;
    open->last = stack + room - 1;
    thread->activations = open;
    return true;
}

static void count_root(struct pl_thread *thread, const struct pl_function *function, int change)
{
    if (!function->is_root)
        return;
    uint64_t start = pl_now();
    pl_count_roots(change);
    pl_note_pause(thread, PL_PAUSE_MEASURING, pl_excess(pl_now(), start));
}

/* An exit that was missed because its probe is off is no fault of the program's. */
static void leave_top(struct pl_thread *thread, bool is_seen)
{
    const struct pl_function_path *path = thread->activations->top--->path;
    const struct pl_op mishap = {.code = PL_OP_ABANDONED};
    pl_hold(thread, path->exit, NULL, 0);
    pl_leave_then(thread, 0, &mishap, !is_seen && path->function->is_on);
    pl_set_wrapper(thread, NULL);
    count_root(thread, path->function, -1);
}

/* NULL in a signal handler that has interrupted a probe. */
static struct pl_thread *thread_outside_probes(const uintptr_t *frame)
{
    struct pl_thread *thread = pl_this_thread;
    return thread && thread->wrapper ? pl_thread_for_call(frame) : thread;
}

void pl_enter_function_slowly(const uintptr_t *frame)
{
    static struct pl_function own = {.is_named = true, .is_on = true};
    PL_KEEP_ERRNO;
    struct pl_thread *thread = thread_outside_probes(frame);
    PL_BUSY;
    struct pl_function *function = pl_is_own_code(frame[1]) ? &own : pl_function_at(frame[1]);
    if (!thread || !function || !make_room(thread))
        return;
    struct pl_activations *open = thread->activations;
    while (open->top->place <= pl_place_of(frame))
        leave_top(thread, false);
    if (open->calls_to_review <= 0) {
        uint64_t start = pl_now();
        pl_review_calls(open);
        pl_note_pause(thread, PL_PAUSE_MEASURING, pl_excess(pl_now(), start));
    }
    struct pl_probe_link link;
    if (!function->is_on || !pl_find_link(thread, function, frame, &link))
        return;
    count_root(thread, function, 1);
    pl_mark(thread, link.path->entry, NULL, 0);
    pl_push_activation(open, &link, frame);
}

void pl_exit_function_slowly(const uintptr_t *frame)
{
    PL_KEEP_ERRNO;
    struct pl_thread *thread = thread_outside_probes(frame);
    PL_BUSY;
    if (!thread || !make_room(thread))
        return;
    while (thread->activations->top->place <= pl_place_of(frame))
        leave_top(thread, thread->activations->top->place == pl_place_of(frame));
}

static uint64_t find_vector_state_size(void)
{
    enum {
        STATE_LEAF = 0xd,
        LEAST_SIZE = 576,
        LAST_PART = 7
    };
    unsigned size, offset, features, unused; /* NOLINT(readability-isolate-declaration) */
    __cpuid(1, size, offset, features, unused);
    if (!(features & bit_OSXSAVE))
        return 0;
    uint64_t end = LEAST_SIZE;
    for (unsigned part = 2; part <= LAST_PART; part++) {
        __cpuid_count(STATE_LEAF, part, size, offset, features, unused);
        end = PL_MAX(end, (uint64_t)offset + size);
    }
    return end;
}

static uint64_t call_probed(int unused)
{
    (void)unused;
    pl_probed_nothing();
    return 0;
}

static uint64_t call_plain(int unused)
{
    (void)unused;
    pl_plain_nothing();
    return 0;
}

void pl_calibrate_probes(void)
{
    if (pl_cost_of_probe)
        return;
    pl_vector_state_size = find_vector_state_size();
    pl_calibrate();
    pl_cost_of_probe = pl_excess(pl_time_unseen(call_probed), pl_time_unseen(call_plain)) / 2 + 1;
    pl_define_figure(PL_FIGURE_COST_OF_PROBE, pl_cost_of_probe);
}
