#include "flow/windows.h"

#include "flow/execution.h"
#include "flow/placement.h"
#include "flow/workers.h"

enum {
    MOST_CALLS = 4096,
    MOST_BYTES = 128 << 20,
    /* Until a function has returned an array, the size of that is taken to be this. */
    UNKNOWN_BYTES = MOST_BYTES / 64,
    /* For each thread of the job. */
    LEAST_CALLS = 4,
    USUAL_CALLS = 64,
    /* For each thread of the rank. */
    MOST_SLEEPERS = 128,
    FIRST_PATIENCE_NS = 100000000,
};

struct pl_window {
    uint64_t name;
    bool is_of_object;
    uint64_t calls, bytes;
    uint64_t widening, byte_widening; /* powers of two */
    struct pl_list sleepers;
};

static struct pl_table windows;
static uint64_t pending, sleepers, bodies_held_by_objects;
static uint64_t crowd_widening = 1;
static struct {
    int64_t since; /* 0 if all goes on */
    int64_t patience;
} stall = {.patience = FIRST_PATIENCE_NS};

static struct pl_window *open_window(uint64_t name, bool is_of_object)
{
    struct pl_window *window = pl_table_get(&windows, name, is_of_object);
    if (!window) {
        window = pl_resize(NULL, 1, sizeof *window);
        *window = (struct pl_window){name, is_of_object, .widening = 1, .byte_widening = 1};
        pl_table_add(&windows, name, is_of_object, window);
    }
    return window;
}

static bool is_filled(const struct pl_window *window, uint64_t quarters)
{
    uint64_t threads = (uint64_t)pl_flow.all_threads;
    uint64_t calls = 4 * window->calls / quarters;
    uint64_t bytes = 4 * window->bytes / quarters;
    return calls >= window->widening * PL_MAX(MOST_CALLS, USUAL_CALLS * threads) ||
           (bytes >= window->byte_widening * MOST_BYTES &&
            calls >= window->byte_widening * LEAST_CALLS * threads);
}

static uint64_t expected_bytes(const struct pl_routine *routine)
{
    const struct parlens_type *type = &routine->function->result;
    return !type->is_array     ? type->size
           : routine->is_sized ? (uint64_t)routine->result_bytes
                               : UNKNOWN_BYTES;
}

/* An argument that many calls share is charged to the first. */
static uint64_t weigh(struct pl_job *job)
{
    uint64_t bytes = job->size + expected_bytes(job->place->routine);
    PL_EACH_INPUT (input, job) {
        struct pl_value *value = input->value;
        if (value->has_consumer)
            continue;
        value->has_consumer = true;
        bytes += value->is_done ? value->size : expected_bytes(value->debt->routine);
        if (!value->is_done && !job->object)
            value->debt->heir = job;
    }
    return bytes;
}

void pl_borrow(struct pl_job *job)
{
    struct pl_debt *debt = pl_resize(NULL, 1, sizeof *debt);
    *debt = (struct pl_debt){
        job->place->routine,
        {open_window(job->caller, false), job->object ? open_window(job->object, true) : NULL},
        weigh(job)};
    for (size_t i = 0; i < PL_COUNT(debt->windows) && debt->windows[i]; i++) {
        debt->windows[i]->calls++;
        debt->windows[i]->bytes += debt->bytes;
    }
    pl_value_share(job->result)->debt = debt;
    pending++;
    pl_flow.counts.most_pending = PL_MAX(pl_flow.counts.most_pending, pending);
}

static void let_go_on(struct pl_window *window)
{
    for (struct pl_sleeper *sleeper; (sleeper = pl_list_shift(&window->sleepers)); sleepers--)
        pl_resume(sleeper);
}

void pl_repay(struct pl_value *result)
{
    struct pl_debt *debt = result->debt;
    for (size_t i = 0; i < PL_COUNT(debt->windows) && debt->windows[i]; i++) {
        struct pl_window *window = debt->windows[i];
        window->calls--;
        window->bytes -= debt->bytes;
        if (window->sleepers.first)
            stall.since = 0;
        if (window->sleepers.first && !is_filled(window, 3))
            let_go_on(window);
        if (!window->calls) {
            pl_table_remove(&windows, window->name, window->is_of_object);
            free(window);
        }
    }
    free(debt);
    result->debt = NULL;
    pending--;
    pl_value_release(result);
}

static bool await_window(uint64_t name, bool is_of_object)
{
    struct pl_window *window = pl_table_get(&windows, name, is_of_object);
    if (!window || !is_filled(window, 4))
        return false;
    struct pl_sleeper sleeper = {0};
    pl_list_append(&window->sleepers, &sleeper.waiter.item);
    bool is_held_by_object = is_of_object && pl_caller->job;
    sleepers++;
    bodies_held_by_objects += is_held_by_object;
    pl_suspend(&sleeper);
    bodies_held_by_objects -= is_held_by_object;
    return true;
}

bool pl_await_room(uint64_t caller, uint64_t object)
{
    bool has_waited = await_window(caller, false);
    return (object && await_window(object, true)) || has_waited;
}

bool pl_is_crowded(void)
{
    uint64_t scale = crowd_widening * (uint64_t)pl_flow.threads;
    return bodies_held_by_objects >= scale || pl_sleeping_bodies() >= scale * MOST_SLEEPERS;
}

bool pl_has_full_windows(void)
{
    return sleepers || (pl_is_crowded() && pl_has_pooled_jobs());
}

static void widen(bool for_bytes)
{
    if (pl_is_crowded())
        crowd_widening *= 2;
    PL_EACH (each, windows.pointers.items) {
        struct pl_window *window = *each;
        if (!window || !window->sleepers.first)
            continue;
        window->widening *= 2;
        window->byte_widening <<= for_bytes;
        if (!is_filled(window, 4))
            let_go_on(window);
    }
}

void pl_widen_windows(void)
{
    widen(true);
}

void pl_review_windows(void)
{
    if (!pl_sleeping_bodies())
        crowd_widening = 1;
    if (!pl_has_full_windows()) {
        stall.since = 0;
        return;
    }
    int64_t now = pl_rough_ns();
    stall.since = stall.since ? stall.since : now;
    if (now - stall.since > stall.patience) {
        widen(false);
        stall.since = 0;
        stall.patience *= 3;
    }
}

uint64_t pl_pending_calls(void)
{
    return pending;
}
