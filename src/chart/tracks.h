/* Resident size and counters over time, in equal bins of the run.
 *
 * They are written as JSON: [{"name", "unit", "values": [bin, value, ...]}], where a value holds
 * from its bin on, and null is none. Those of all threads are means, and have "most" as well. */
#pragma once

#include <pthread.h>

#include "trace/run.h"

enum {
    PL_TRACK_BINS = 2048
};

typedef PL_ARRAY(struct pl_track *) pl_tracks;

/* Zeroed but for its first two fields, it is empty. */
struct pl_track_sums {
    const struct pl_run *run;
    int64_t bin_width;
    pthread_mutex_t lock;
    pl_tracks tracks;
};

/* Writes the thread's tracks, and adds them to the sums. Safe for several threads at once. */
void pl_write_tracks(struct pl_track_sums *sums, const struct pl_run_thread *thread,
                     pl_buffer *out);

/* Releases the sums. */
void pl_write_mean_tracks(struct pl_track_sums *sums, pl_buffer *out);
