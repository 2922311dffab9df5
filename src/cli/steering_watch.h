/* The part of `parlens run` in steering: it completes the stops that no client attends to. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "cli/command.h"

struct pl_steering_watch {
    const char *run;
    /* The rest is private. */
    pthread_t thread;
    bool has_thread;
    atomic_bool must_end;
};

/* Checks --steer, --point and --pause, and puts them into the environment. */
struct pl_error *pl_apply_steering_options(const struct pl_arguments *arguments);

/* These do nothing for a job that is not to be steered. The second may be called again and again,
 * once the command has started and its signals are blocked. */
struct pl_error *pl_open_to_steering(const char *run, const struct pl_arguments *arguments);
void pl_steering_watch_start(struct pl_steering_watch *watch);
void pl_steering_watch_stop(struct pl_steering_watch *watch);
