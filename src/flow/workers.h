/* The threads of a rank. Main's is one of them: it runs calls while main waits. */
#pragma once

#include "flow/fiber.h"
#include "flow/values.h"

/* Main, as a caller. */
#define PL_MAIN UINT64_MAX

/* Main or a call, while it waits. It keeps its thread, which does other work meanwhile. */
struct pl_sleeper {
    struct pl_waiter waiter; /* for whoever will resume it */
    struct pl_item item;
    const struct pl_value *awaited; /* or NULL */
    struct pl_caller *caller;
    struct pl_fiber *fiber;
    struct pl_worker *worker;
};

/* These three are called on the first thread, without the lock. With `is_main`, that then runs the
 * program; else it goes on to pl_serve, which returns when the rank stops. */
void pl_workers_start(bool is_main);
void pl_serve(void);
void pl_workers_join(void);

void pl_workers_stop(void);

/* Returns after pl_resume. */
void pl_suspend(struct pl_sleeper *sleeper);
void pl_resume(struct pl_sleeper *sleeper);

/* All that are suspended, linked by `item`. */
const struct pl_list *pl_all_sleepers(void);

uint64_t pl_sleeping_bodies(void);

/* How many threads are in the program's code, or about to return to it. */
uint64_t pl_running(void);

/* For a thread that will not take the ready jobs itself. */
void pl_wake_helpers(void);
