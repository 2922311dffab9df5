#include "chart/answers.h"

#include <errno.h>
#include <inttypes.h>

#include "base/json.h"
#include "base/team.h"
#include "format/vocabulary.h"

struct painting {
    const struct pl_chart *chart;
    struct pl_picture picture;
    const pl_indices *lanes;
    struct pl_strip *strips;
    _Atomic bool is_damaged;
};

static struct pl_error *damage(void)
{
    errno = EIO;
    return pl_system_errorf("the stored timeline is damaged");
}

void pl_chart_layout(const struct pl_chart *chart, pl_buffer *out)
{
    pl_buffer_printf(out, "{\"length\":%" PRId64 ",\"bin_width\":%" PRId64 ",\"lanes\":[",
                     chart->length, chart->bin_width);
    PL_EACH (lane, chart->lanes) {
        pl_json_next(out);
        pl_buffer_printf(out, "[%u,%u,%u,%d]", lane->rank, lane->process, lane->thread,
                         lane->is_worker);
    }
    pl_buffer_printf(out, "]}");
}

static void read_strip(size_t index, void *context)
{
    struct painting *painting = context;
    const struct pl_chart *chart = painting->chart;
    uint32_t lane = painting->lanes->at[index];
    if (lane < chart->lanes.count && !pl_read_strip(chart->descriptor, &chart->lanes.at[lane].tree,
                                                    painting->picture, &painting->strips[index]))
        painting->is_damaged = true;
}

static void put_used_paths(const struct pl_chart *chart, _Atomic bool *used, pl_buffer *out)
{
    PL_AUTO_BUFFER json = {0};
    PL_PUSH(json, '[');
    for (size_t id = chart->paths.count; id-- > 0;) {
        const struct pl_chart_path *path = &chart->paths.at[id];
        if (!used[id])
            continue;
        if (path->parent != PL_NONE)
            used[path->parent] = true;
        pl_json_next(&json);
        pl_buffer_printf(&json, "[%zu,%d,", id, (int32_t)path->parent);
        pl_json_text(&json, path->name);
        pl_buffer_printf(&json, ",\"%s\",", pl_kind_name((enum pl_kind)path->kind));
        pl_json_text(&json, path->file);
        pl_buffer_printf(&json, ",%u]", path->line);
    }
    PL_PUSH(json, ']');
    pl_buffer_span(out, json.at, json.count);
}

struct pl_error *pl_chart_picture(const struct pl_chart *chart, struct pl_picture picture,
                                  const pl_indices *lanes, pl_buffer *out)
{
    PL_AUTO_FREE struct pl_strip *strips = pl_alloc(lanes->count, sizeof *strips);
    PL_AUTO_FREE _Atomic bool *used = pl_alloc(chart->paths.count, sizeof *used);
    for (size_t i = 0; i < lanes->count; i++)
        strips[i] = (struct pl_strip){.used = used, .path_count = (uint32_t)chart->paths.count};
    struct painting painting = {chart, picture, lanes, strips};
    pl_run_tasks(lanes->count, read_strip, &painting);
    if (!painting.is_damaged)
        put_used_paths(chart, used, out);
    for (size_t i = 0; i < lanes->count; i++) {
        if (!painting.is_damaged && lanes->at[i] < chart->lanes.count) {
            pl_buffer_varint(out, lanes->at[i]);
            pl_buffer_varint(out, pl_zigzag(strips[i].start));
            pl_buffer_span(out, strips[i].cells.at, strips[i].cells.count);
        }
        pl_buffer_deinit(&strips[i].cells);
    }
    return painting.is_damaged ? damage() : NULL;
}

struct pl_error *pl_chart_tracks(const struct pl_chart *chart, uint32_t lane, pl_buffer *out)
{
    PL_AUTO_BUFFER room = {0};
    struct pl_page page =
        lane < chart->lanes.count ? chart->lanes.at[lane].tracks : chart->mean_tracks;
    struct pl_cursor cursor = pl_read_page(chart->descriptor, page, &room);
    pl_buffer_add(out, cursor.next, pl_cursor_left(&cursor));
    return cursor.failed ? damage() : NULL;
}
