/* What the server holds of one run. Every function is safe from any thread.
 *
 * Whatever reads a trace is done by the request that needs it, and only one such piece of work at a
 * time, for all runs. So memory is bounded, and other requests go on meanwhile. */
#pragma once

#include <pthread.h>

#include "chart/chart.h"
#include "view/source_text.h"

struct pl_served_run {
    const char *path;
    const struct pl_view_options *options;
    pthread_mutex_t lock; /* of the next three */
    struct pl_scope *whole, *part;
    struct pl_source_shelf sources;
    pthread_mutex_t chart_lock;
    struct pl_chart *chart;
    uint32_t chart_generation;
    /* A running job is read again once it is due, and that is its next generation. */
    _Atomic uint32_t generation;
    _Atomic int64_t due_ns;
    _Atomic bool is_running;
};

/* The run lasts as long as the process. */
struct pl_error *pl_served_run_init(struct pl_served_run *run, const char *path,
                                    const struct pl_view_options *options);
void pl_refresh_served_run(struct pl_served_run *run);

/* Takes `lock`, unless it fails. */
struct pl_error *pl_lock_scope(struct pl_served_run *run, struct pl_window window,
                               struct pl_scope **out);

/* Takes `chart_lock`, unless it fails. */
struct pl_error *pl_lock_chart(struct pl_served_run *run, bool rebuild);

struct pl_error *pl_serve_forecast(struct pl_served_run *run, const char *name, pl_buffer *out);

/* JSON: {"stage", "share"} of the work that is going on; the stage is null if there is none. */
void pl_put_progress(pl_buffer *out);
