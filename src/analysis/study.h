/* A run made ready for questions: its graph, without the cost of measuring, in terms of the source.
 */
#pragma once

#include "analysis/makeup.h"
#include "graph/retime.h"

struct pl_study {
    struct pl_graph graph;
    struct pl_retimed_lane *lanes; /* one for each thread */
    size_t lane_count;
    struct pl_makeup makeup;
    double clock_error; /* in seconds */
};

/* Corrects the run's clocks, and builds the graph. Must be deinitialised even after an error. The
 * caller may then put queries into the lanes. */
struct pl_error *pl_study_init(struct pl_study *study, struct pl_run *run, pl_progress *progress);
void pl_study_retime(struct pl_study *study, struct pl_paths *paths,
                     struct pl_retime_options options);
void pl_study_deinit(struct pl_study *study);

/* Adds a sentence for each reason not to trust a prediction for this run. */
void pl_study_doubts(const struct pl_study *study, pl_texts *out);
