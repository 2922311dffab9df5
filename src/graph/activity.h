/* How many threads are at work at each time, which retiming finds on its way. */
#pragma once

#include "graph/graph.h"

/* One member's part of the graph's `busy`. */
struct pl_work_bins {
    int64_t width;
    size_t count;
    /* The work in each bin, as changes of its rate from bin to bin, and what does not fill one. */
    int64_t *steps, *rests;
};

/* Sets the width and the number of the graph's bins. */
void pl_choose_bins(struct pl_graph *graph);

/* Sets the activity of the lane's stretches. */
void pl_find_activity(struct pl_lane *lane, const struct pl_run_thread *thread);

void pl_work_bins_init(struct pl_work_bins *bins, const struct pl_graph *graph);

/* Adds those of all members up into the graph's, and releases them. */
void pl_work_bins_finish(struct pl_work_bins *bins, struct pl_graph *graph, struct pl_team *team);

static inline void pl_add_work(struct pl_work_bins *bins, int64_t from, int64_t to,
                               int64_t activity)
{
    int64_t width = bins->width;
    int64_t last = (int64_t)bins->count - 1;
    int64_t first = PL_MIN(PL_MAX(from, 0) / width, last);
    if (to <= (first + 1) * width && from >= 0) {
        bins->rests[first] += (to - from) * activity;
        return;
    }
    int64_t ends[] = {from, to};
    for (int i = 0; i < 2; i++) {
        int64_t time = PL_MIN(PL_MAX(ends[i], 0), last * width);
        int64_t rate = i ? -activity : activity;
        bins->steps[time / width] += rate;
        bins->rests[time / width] -= rate * (time % width);
    }
}
