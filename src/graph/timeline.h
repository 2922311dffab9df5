/* Turns one thread's events into the nodes of its lane, and sorts their gaps into stretches. */
#pragma once

#include "graph/graph.h"
#include "trace/events.h"

struct pl_timeline {
    const struct pl_run_thread *thread;
    const struct pl_clock *clock;
    struct pl_lane *lane;
    struct pl_spill *spill;
    int64_t last_end;     /* of the last node */
    int64_t last_seen;    /* when it was last in the library, polls included */
    int64_t switched_out; /* in all gaps so far */
    uint32_t last_site;
    PL_ARRAY(struct pl_event) polls; /* since the last call */
    pl_indices likely;               /* by 1 + the last site: 1 + the stretch that last followed */
    struct pl_map stretch_index, ingredient_index;
};

void pl_timeline_init(struct pl_timeline *timeline, const struct pl_run *run,
                      const struct pl_run_thread *thread, struct pl_lane *lane,
                      struct pl_spill *spill);
void pl_timeline_add_polls(struct pl_timeline *timeline, const struct pl_event *event);
struct pl_node *pl_timeline_add_call(struct pl_timeline *timeline, const struct pl_event *event);

/* After the reader's last event. Ends the lane, and releases the timeline. */
void pl_timeline_finish(struct pl_timeline *timeline, const struct pl_event_reader *reader);
