#include "view/forecast.h"

#include "analysis/whatif.h"
#include "base/json.h"

struct pl_forecast {
    struct pl_run *run;
    struct pl_paths paths;
    struct pl_study study;
};

struct pl_error *pl_forecast_create(const char *run_path, pl_progress *progress,
                                    struct pl_forecast **out)
{
    struct pl_run *run = NULL;
    struct pl_error *error = pl_run_open(run_path, NULL, &run);
    if (error)
        return error;
    struct pl_forecast *forecast = pl_alloc(1, sizeof *forecast);
    forecast->run = run;
    pl_paths_init(&forecast->paths, run);
    if ((error = pl_study_init(&forecast->study, run, progress))) {
        pl_forecast_destroy(forecast);
        return error;
    }
    pl_study_retime(&forecast->study, &forecast->paths, (struct pl_retime_options){PL_WHOLE_RUN});
    *out = forecast;
    return NULL;
}

void pl_forecast_destroy(struct pl_forecast *forecast)
{
    if (!forecast)
        return;
    pl_study_deinit(&forecast->study);
    pl_paths_deinit(&forecast->paths);
    pl_run_destroy(forecast->run);
    free(forecast);
}

static void put_seconds(pl_buffer *out, const char *key, double nanoseconds)
{
    pl_json_key(out, key);
    pl_json_number(out, nanoseconds / 1e9);
}

static void put_points(pl_buffer *out, const char *key, const double *values, double scale)
{
    pl_json_key(out, key);
    PL_PUSH(*out, '[');
    for (size_t i = 0; i < PL_CURVE_POINTS; i++) {
        pl_json_next(out);
        pl_json_number(out, values[i] * scale);
    }
    PL_PUSH(*out, ']');
}

struct pl_error *pl_put_forecast(const struct pl_forecast *forecast, const char *name,
                                 pl_buffer *out)
{
    struct pl_curve curve;
    struct pl_error *error = pl_find_curve(&forecast->study, name, &curve);
    if (error)
        return error;
    PL_PUSH(*out, '{');
    put_seconds(out, "measured_s", (double)forecast->study.graph.end);
    put_seconds(out, "balanced_s", curve.balanced);
    put_seconds(out, "ideal_network_s", curve.on_ideal_network);
    put_points(out, "speedups", pl_curve_speedups, 1);
    put_points(out, "predicted_s", curve.faster, 1e-9);
    pl_texts doubts PL_CLEANUP(pl_texts_deinit) = {0};
    pl_study_doubts(&forecast->study, &doubts);
    pl_buffer_printf(out, ",\"doubts\":[");
    PL_EACH (doubt, doubts) {
        pl_json_next(out);
        pl_json_text(out, *doubt);
    }
    pl_buffer_printf(out, "]}");
    return NULL;
}
