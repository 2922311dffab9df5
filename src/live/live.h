/* libparlens-live: the part of steering that runs inside the program.
 *
 * Like the recorder it never ends the program, prints or changes errno. But it allocates, and so
 * does its work only within pl_live_enter. */
#pragma once

#include <limits.h>

#include "control/host.h"
#include "record/guest.h"

extern struct pl_host *pl_live_host;

/* The visit that the program is at, while a thread stays; else NULL. */
extern const struct pl_visit *pl_live_visit;

/* Calls `work` on a stack of its own, one thread at a time, with signals held back and the default
 * locale and floating-point state. False if memory has run out, now or earlier. */
bool pl_live_enter(void (*work)(void *context), void *context);

struct pl_path {
    char text[PATH_MAX + 2 * NAME_MAX];
};

/* A file of the steering directory; and this process's own, with that ending. */
struct pl_path pl_steering_path(const char *name);
struct pl_path pl_own_path(const char *ending);

/* Writing past the limit on file size would send the program a signal. */
bool pl_may_write(uint64_t size);
