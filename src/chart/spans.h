/* Cuts a thread's time into spans: its calls and their waits from the graph, and what ran between
 * them from the samples. */
#pragma once

#include "analysis/makeup.h"
#include "chart/tree.h"

/* The graph must have its measured times, and be traced back. Safe for several lanes at once. */
struct pl_tree pl_write_spans(const struct pl_makeup *makeup, uint32_t lane,
                              struct pl_page_writer *pages);
