/* Stacks that a thread switches between, so that a call which waits holds up no other. A fiber
 * stays with the thread that made it. */
#pragma once

#include "flow/list.h"

struct pl_fiber {
    struct pl_item item; /* for its user */
    void *top;           /* while it is suspended */
    const void *stack;
    size_t size;
    void (*function)(void);
    void *sanitizer;
};

/* Makes one for the stack that the calling thread was born with. */
void pl_fiber_adopt(struct pl_fiber *fiber);

/* `function` must not return. NULL if the system has no room for another stack. */
struct pl_fiber *pl_fiber_create(void (*function)(void));
void pl_fiber_destroy(struct pl_fiber *fiber);

struct pl_fiber *pl_fiber_current(void);

/* Returns when another fiber switches back. */
void pl_fiber_switch(struct pl_fiber *to);
