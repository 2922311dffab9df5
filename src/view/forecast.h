/* Answers the page's what-if questions. The graph is built once for all of them. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/progress.h"

struct pl_forecast;

struct pl_error *pl_forecast_create(const char *run, pl_progress *progress,
                                    struct pl_forecast **out);
void pl_forecast_destroy(struct pl_forecast *forecast);

/* JSON: {"measured_s", "speedups", "predicted_s", "balanced_s", "ideal_network_s", "doubts"}. The
 * last speed-up is null, for an infinite one. */
struct pl_error *pl_put_forecast(const struct pl_forecast *forecast, const char *name,
                                 pl_buffer *out);
