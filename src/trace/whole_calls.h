/* Reads a thread's events with the two ends of each function and region made one call. Such a call
 * comes when it ends, after those inside it. */
#pragma once

#include "trace/events.h"
#include "trace/paths.h"

struct pl_call_reader {
    struct pl_event_reader events;
    const struct pl_paths *paths;
    PL_ARRAY(struct pl_event) open[2]; /* functions, and regions */
    struct pl_event scope;
    bool is_at_end;
};

void pl_call_reader_init(struct pl_call_reader *reader, const struct pl_run *run,
                         const struct pl_paths *paths, const struct pl_run_thread *thread);
void pl_call_reader_deinit(struct pl_call_reader *reader);

/* NULL at the end of the trace. */
const struct pl_event *pl_next_whole_call(struct pl_call_reader *reader);

/* Whether a call is still to come that began before the latest. */
static inline bool pl_is_in_scope(const struct pl_call_reader *reader)
{
    return reader->open[0].count || reader->open[1].count;
}
