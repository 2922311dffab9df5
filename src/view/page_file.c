/* The page with all its data in one file. Every part has a budget, so its size is bounded.
 *
 * The data is gzipped, in base64: a span of JSON, and then a span with each run's picture. */
#include <zlib.h>

#include "base/files.h"
#include "base/json.h"
#include "chart/answers.h"
#include "view/cubes.h"
#include "view/forecast.h"
#include "view/lists.h"
#include "view/page.h"
#include "view/source_text.h"

/* For each run. */
enum {
    MOST_PATHS = 4000,
    MOST_ROWS = 20000, /* of a cube */
    MOST_PHASES = 8,
    MOST_ROWS_OF_PHASE = 4000,
    MOST_FORECASTS = 16,
    MOST_LANES = 1024,
    MOST_PICTURE_BYTES = 1200 << 10,
    MOST_TRACK_BYTES = 400 << 10,
    MOST_SOURCE_BYTES = 1 << 20,
};

static struct pl_error *put_scope(struct pl_scope *scope, size_t most_rows, pl_buffer *out)
{
    pl_json_key(out, "trees");
    PL_PUSH(*out, '{');
    struct pl_error *error = pl_put_trees(scope, out);
    pl_buffer_printf(out, "},\"cubes\":{");
    for (const struct pl_cube *cube = pl_cubes; cube->name && !error; cube++) {
        pl_json_key(out, cube->name);
        error = pl_put_whole_cube(scope, cube, most_rows, out);
    }
    PL_PUSH(*out, '}');
    return error;
}

static struct pl_error *put_phases(struct pl_scope *whole, pl_progress *progress, pl_buffer *out)
{
    sqlite3_stmt *row = NULL;
    struct pl_error *error =
        pl_tables_prepare(whole->tables,
                          "SELECT name, min(start_s) * 1e9, max(end_s) * 1e9 + 1 FROM phases "
                          "GROUP BY name ORDER BY total(end_s - start_s) DESC",
                          &row);
    pl_buffer_printf(out, ",\"phases\":[");
    for (int count = 0; !error && count < MOST_PHASES && sqlite3_step(row) == SQLITE_ROW; count++) {
        struct pl_window window = {pl_bounded_time(sqlite3_column_double(row, 1)),
                                   pl_bounded_time(sqlite3_column_double(row, 2))};
        struct pl_scope *scope PL_CLEANUP(pl_scope_release) = NULL;
        if ((error = pl_scope_open(whole->tables->run_path, window, NULL, progress, &scope)))
            break;
        pl_scope_prune(scope, MOST_ROWS_OF_PHASE / 4);
        pl_json_next(out);
        pl_buffer_printf(out, "{\"name\":");
        pl_json_text(out, (const char *)sqlite3_column_text(row, 0));
        error = put_scope(scope, MOST_ROWS_OF_PHASE, out);
        PL_PUSH(*out, '}');
    }
    PL_PUSH(*out, ']');
    sqlite3_finalize(row);
    return error;
}

static void put_sources(struct pl_scope *scope, const struct pl_view_options *options,
                        pl_buffer *out)
{
    struct pl_source_shelf shelf PL_CLEANUP(pl_source_shelf_deinit);
    pl_source_shelf_init(&shelf, scope, options);
    struct pl_map done PL_CLEANUP(pl_map_deinit) = {0};
    pl_buffer_printf(out, ",\"no_source\":");
    pl_put_source(&shelf, "", out);
    pl_buffer_printf(out, ",\"sources\":[");
    size_t start = out->count;
    PL_EACH (path, shelf.named) {
        size_t before = out->count;
        if (pl_map_get(&done, pl_hash_text(0, *path), 0) != PL_NONE)
            continue;
        pl_map_set(&done, pl_hash_text(0, *path), 0, 0);
        pl_json_next(out);
        PL_PUSH(*out, '[');
        pl_json_text(out, *path);
        PL_PUSH(*out, ',');
        pl_put_source(&shelf, *path, out);
        PL_PUSH(*out, ']');
        out->count = out->count - start > MOST_SOURCE_BYTES ? before : out->count;
    }
    PL_PUSH(*out, ']');
}

/* For the functions of the findings, and then those with most time of their own. */
static struct pl_error *put_forecasts(struct pl_scope *scope, pl_progress *progress, pl_buffer *out)
{
    pl_texts names PL_CLEANUP(pl_texts_deinit) = {0};
    pl_scope_texts(scope,
                   "SELECT name FROM (SELECT name, 1e18 AS time_s FROM findings UNION ALL "
                   "    SELECT name, self_s FROM stored_lines UNION ALL SELECT name, self_s "
                   "    FROM profile WHERE kind NOT IN ('function', 'startup', 'shutdown')) "
                   "WHERE name NOT LIKE '(%' GROUP BY name ORDER BY total(time_s) DESC",
                   &names);
    struct pl_forecast *forecast = NULL;
    struct pl_error *error = pl_forecast_create(scope->tables->run_path, progress, &forecast);
    size_t count = PL_MIN(names.count, MOST_FORECASTS);
    pl_buffer_printf(out, ",\"forecasts\":[");
    for (size_t i = 0; !error && i < count; i++) {
        if (progress)
            progress("predicting", (double)i / (double)count);
        size_t before = out->count;
        pl_json_next(out);
        PL_PUSH(*out, '[');
        pl_json_text(out, names.at[i]);
        PL_PUSH(*out, ',');
        if (pl_failed(pl_put_forecast(forecast, names.at[i], out)))
            out->count = before;
        else
            PL_PUSH(*out, ']');
    }
    PL_PUSH(*out, ']');
    pl_forecast_destroy(forecast);
    return error;
}

/* Those of every thread if they fit, and else only the means. */
static struct pl_error *put_tracks(const struct pl_chart *chart, pl_buffer *out)
{
    pl_json_key(out, "mean_tracks");
    struct pl_error *error = pl_chart_tracks(chart, PL_NONE, out);
    pl_buffer_printf(out, ",\"tracks\":[");
    size_t start = out->count;
    for (uint32_t lane = 0; !error && lane < chart->lanes.count; lane++) {
        pl_json_next(out);
        error = pl_chart_tracks(chart, lane, out);
        if (out->count - start > MOST_TRACK_BYTES) {
            out->count = start;
            break;
        }
    }
    PL_PUSH(*out, ']');
    return error;
}

/* Of too many lanes, it has evenly spaced ones. */
static struct pl_error *draw_picture(const struct pl_chart *chart, pl_buffer *out)
{
    pl_indices lanes = {0};
    for (size_t lane = 0; lane < chart->lanes.count;
         lane += (chart->lanes.count + MOST_LANES - 1) / MOST_LANES)
        PL_PUSH(lanes, (uint32_t)lane);
    struct pl_picture picture = {0, chart->length + 1,
                                 PL_MOST_COLUMNS_IN_PICTURE / (uint32_t)PL_MAX(lanes.count, 1)};
    struct pl_error *error;
    do {
        out->count = 0;
        error = pl_chart_picture(chart, picture, &lanes, out);
        picture.columns = picture.columns * 2 / 3;
    } while (!error && out->count > MOST_PICTURE_BYTES && picture.columns);
    PL_RELEASE(lanes);
    return error;
}

static struct pl_error *put_chart(const char *run, bool rebuild, pl_progress *progress,
                                  pl_buffer *json, pl_buffer *pictures)
{
    struct pl_chart *chart PL_CLEANUP(pl_chart_release) = NULL;
    PL_AUTO_BUFFER picture = {0};
    size_t start = json->count;
    struct pl_error *error = pl_chart_open(run, rebuild, progress, &chart);
    if (error)
        return error;
    pl_json_key(json, "layout");
    pl_chart_layout(chart, json);
    if (!(error = put_tracks(chart, json)) && !(error = draw_picture(chart, &picture)))
        pl_buffer_span(pictures, picture.at, picture.count);
    if (!error || rebuild)
        return error;
    pl_error_destroy(error);
    json->count = start;
    return put_chart(run, true, progress, json, pictures);
}

static struct pl_error *put_run(const struct pl_view_options *options, const char *path,
                                pl_buffer *json, pl_buffer *pictures)
{
    struct pl_scope *scope PL_CLEANUP(pl_scope_release) = NULL;
    struct pl_error *error =
        pl_scope_open(path, PL_WHOLE_RUN, options->metrics, options->progress, &scope);
    if (error || (error = pl_scope_time_advice(scope, options->runs, options->run_count)))
        return error;
    pl_json_next(json);
    pl_buffer_printf(
        json, "{\"is_pruned\":%s,\"name\":", pl_scope_prune(scope, MOST_PATHS) ? "true" : "false");
    pl_json_text(json, path);
    put_sources(scope, options, json);
    pl_tables_unload_run(scope->tables);
    pl_buffer_printf(json, ",\"facts\":{\"generation\":0");
    error = pl_put_facts(scope, json);
    PL_PUSH(*json, '}');
    if (error || (error = put_scope(scope, MOST_ROWS, json)) ||
        (error = put_phases(scope, options->progress, json)) ||
        (error = put_forecasts(scope, options->progress, json)))
        return error;
    error = put_chart(path, false, options->progress, json, pictures);
    PL_PUSH(*json, '}');
    return error;
}

static void put_gzip(const pl_buffer *bytes, pl_buffer *out)
{
    enum {
        GZIP_WINDOW = 15 + 16,
        MEMORY_LEVEL = 8
    };
    z_stream stream = {.next_in = bytes->at, .avail_in = (uInt)bytes->count};
    if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW, MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        pl_out_of_memory();
    stream.avail_out = (uInt)deflateBound(&stream, bytes->count);
    PL_RESERVE(*out, stream.avail_out);
    stream.next_out = out->at;
    deflate(&stream, Z_FINISH);
    out->count = stream.total_out;
    deflateEnd(&stream);
}

static void put_base64(const pl_buffer *bytes, pl_buffer *out)
{
    static const uint8_t digits[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t at = 0; at < bytes->count; at += 3) {
        size_t count = PL_MIN(bytes->count - at, 3);
        uint32_t bits = 0;
        for (size_t i = 0; i < count; i++)
            bits |= (uint32_t)bytes->at[at + i] << (16 - 8 * i);
        for (size_t i = 0; i < 4; i++)
            PL_PUSH(*out, i <= count ? digits[bits >> (18 - 6 * i) & 63] : '=');
        /* Mail systems dislike long lines. */
        if (at % 750 == 0)
            PL_PUSH(*out, '\n');
    }
}

struct pl_error *pl_write_page_file(const struct pl_view_options *options, const char *path)
{
    PL_AUTO_BUFFER json = {0};
    PL_AUTO_BUFFER pictures = {0};
    struct pl_error *error = NULL;
    PL_PUSH(json, '[');
    for (size_t i = 0; i < options->run_count && !error; i++)
        error = put_run(options, options->runs[i], &json, &pictures);
    if (error)
        return error;
    PL_PUSH(json, ']');
    PL_AUTO_BUFFER data = {0};
    PL_AUTO_BUFFER packed = {0};
    pl_buffer_span(&data, json.at, json.count);
    pl_buffer_add(&data, pictures.at, pictures.count);
    put_gzip(&data, &packed);
    PL_AUTO_BUFFER page = {0};
    pl_buffer_add(&page, pl_viewer_page().bytes, pl_viewer_page().length);
    pl_buffer_printf(&page, "<script type=\"text/plain\" id=\"data\">");
    put_base64(&packed, &page);
    pl_buffer_printf(&page, "</script>\n");
    return pl_replace_file(path, page.at, page.count);
}
