/* What the viewer is told of a chart. An error means that its file is damaged. */
#pragma once

#include "chart/chart.h"

enum {
    PL_MOST_LANES_IN_PICTURE = 2048,
    PL_MOST_COLUMNS_IN_PICTURE = 1 << 20 /* of all its lanes together */
};

/* JSON: {"length", "bin_width", "lanes": [[rank, process, thread, is_worker]]}, in nanoseconds. */
void pl_chart_layout(const struct pl_chart *chart, pl_buffer *out);

/* A span of JSON, with the call paths that the cells name: [[id, parent, name, kind, file, line]].
 * Then for each of the lanes that exists: its index, its signed start, and a span of its cells. */
struct pl_error *pl_chart_picture(const struct pl_chart *chart, struct pl_picture picture,
                                  const pl_indices *lanes, pl_buffer *out);

/* As in chart/tracks.h. Any index past the lanes gives the means. */
struct pl_error *pl_chart_tracks(const struct pl_chart *chart, uint32_t lane, pl_buffer *out);
