/* Keeps the cost of probes to a share of a thread's time. Counts stay exact for as long as the
 * thread can afford them; then its most frequent functions are switched off. */
#include "adapters/functions/activations.h"
#include "record/define.h"

static const double AFFORDABLE_SHARE = 0.01;

enum {
    FREE_CALLS = 150000,
    LEAST_CALLS = 2000, /* a function with fewer in all is never switched off */
    FREQUENT_PART = 8,  /* of the most frequent function's calls */
};

void pl_start_reviews(struct pl_activations *open)
{
    open->calls_to_review = PL_CALLS_BETWEEN_REVIEWS;
    open->reviewed_at = pl_now();
    open->credit = FREE_CALLS;
}

static double ticks_of_call(void)
{
    return 2 * (double)PL_MAX(pl_cost_of_probe, 1000) / 1000;
}

void pl_spend_credit(struct pl_activations *open, uint64_t ticks)
{
    open->credit -= (double)ticks / ticks_of_call();
}

static bool may_go(const struct pl_function *function)
{
    return !function->is_named && !function->is_root && !function->is_switched_off &&
           function->calls >= LEAST_CALLS;
}

static void switch_off_frequent(const struct pl_function_path *recent)
{
    static struct pl_lock lock;
    if (atomic_exchange(&lock.held, true))
        return;
    uint64_t most = 0;
    for (const struct pl_function_path *path = recent; path; path = path->next_recent) {
        path->function->recent_calls += path->recent_calls;
        if (may_go(path->function))
            most = PL_MAX(most, path->function->recent_calls);
    }
    /* If named functions make the cost, the others are not to blame. */
    bool is_worth_it = most >= PL_CALLS_BETWEEN_REVIEWS / 256;
    for (const struct pl_function_path *path = recent; path; path = path->next_recent) {
        struct pl_function *function = path->function;
        if (is_worth_it && may_go(function) && function->recent_calls >= most / FREQUENT_PART + 1 &&
            pl_switch_off(function))
            pl_define_switched_off(path->entry->context->frames[0]);
        function->recent_calls = 0;
    }
    pl_unlock(&lock);
}

void pl_review_calls(struct pl_activations *open)
{
    uint64_t now = pl_now();
    open->credit += AFFORDABLE_SHARE * (double)pl_excess(now, open->reviewed_at) / ticks_of_call() -
                    PL_CALLS_BETWEEN_REVIEWS;
    for (const struct pl_function_path *path = open->recent; path; path = path->next_recent)
        path->function->calls += path->recent_calls;
    if (open->credit < 0) {
        switch_off_frequent(open->recent);
        open->credit = 0;
    }
    for (struct pl_function_path *path = open->recent; path; path = path->next_recent)
        path->recent_calls = 0;
    open->recent = NULL;
    open->calls_to_review = PL_CALLS_BETWEEN_REVIEWS;
    open->reviewed_at = now;
}
