#include "chart/chart.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/files.h"
#include "chart/build.h"
#include "trace/directory.h"

void pl_chart_close(struct pl_chart *chart)
{
    if (!chart)
        return;
    pl_close_descriptor(&chart->descriptor);
    PL_EACH (path, chart->paths) {
        free(path->name);
        free(path->file);
    }
    PL_RELEASE(chart->paths);
    PL_RELEASE(chart->lanes);
    free(chart);
}

static int64_t read_time(struct pl_cursor *cursor)
{
    int64_t time = pl_cursor_signed(cursor);
    return PL_MIN(PL_MAX(time, -(INT64_C(1) << 58)), INT64_C(1) << 58);
}

static void read_lane(struct pl_cursor *cursor, struct pl_chart_lane *lane)
{
    lane->rank = (uint32_t)pl_cursor_varint(cursor);
    lane->process = (uint32_t)pl_cursor_varint(cursor);
    lane->thread = (uint32_t)pl_cursor_varint(cursor);
    lane->is_worker = pl_cursor_varint(cursor);
    lane->tree.start = read_time(cursor);
    lane->tree.top_level = (uint32_t)pl_cursor_varint(cursor);
    lane->tree.root = pl_read_reference(cursor);
    lane->tracks = pl_read_reference(cursor);
    if (lane->tree.top_level >= PL_MOST_LEVELS)
        pl_cursor_fail(cursor);
}

static void read_path(struct pl_cursor *cursor, struct pl_chart *chart)
{
    struct pl_chart_path path;
    path.parent = (uint32_t)pl_cursor_varint(cursor) - 1;
    path.kind = (uint32_t)pl_cursor_varint(cursor);
    path.line = (uint32_t)pl_cursor_varint(cursor);
    struct pl_span name = pl_cursor_span(cursor);
    struct pl_span file = pl_cursor_span(cursor);
    path.name = pl_copy_span(name.bytes, name.length);
    path.file = file.length ? pl_copy_span(file.bytes, file.length) : NULL;
    if (path.kind >= PL_KIND_COUNT || (path.parent != PL_NONE && path.parent >= chart->paths.count))
        pl_cursor_fail(cursor);
    PL_PUSH(chart->paths, path);
}

/* Takes the descriptor. NULL if the file is damaged, or of other data. */
static struct pl_chart *read_directory(int descriptor, uint64_t fingerprint)
{
    struct pl_chart *chart = pl_alloc(1, sizeof *chart);
    chart->descriptor = descriptor;
    PL_AUTO_BUFFER room = {0};
    struct pl_cursor cursor = pl_read_last_page(descriptor, &room);
    if (pl_cursor_varint(&cursor) != pl_chart_fingerprint(fingerprint))
        pl_cursor_fail(&cursor);
    chart->length = read_time(&cursor);
    chart->bin_width = read_time(&cursor);
    chart->mean_tracks = pl_read_reference(&cursor);
    for (size_t left = pl_cursor_count(&cursor); left; left--)
        read_lane(&cursor, PL_APPEND(chart->lanes));
    for (size_t left = pl_cursor_count(&cursor); left; left--)
        read_path(&cursor, chart);
    if (!cursor.failed)
        return chart;
    pl_chart_close(chart);
    return NULL;
}

/* Takes the descriptor. */
static struct pl_error *build_into(struct pl_run *run, pl_progress *progress, int descriptor,
                                   struct pl_chart **out)
{
    struct pl_error *error = pl_write_chart(run, progress, descriptor);
    if (error)
        close(descriptor);
    else if (!(*out = read_directory(descriptor, run->fingerprint)))
        error = pl_errorf("cannot read the timeline of %s back", run->path);
    return error;
}

/* A draft may be gigabytes, so where the file system allows, it has no name that a kill could leave
 * behind. */
static struct pl_error *build_stored(struct pl_run *run, const char *path, pl_progress *progress,
                                     struct pl_chart **out)
{
    PL_AUTO_FREE char *draft = pl_temporary_name(path);
    int descriptor = open(run->path, O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
    PL_AUTO_FREE char *nameless = descriptor < 0 ? NULL : pl_format("/proc/self/fd/%d", descriptor);
    if (!nameless && (descriptor = open(draft, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)) < 0)
        return pl_system_errorf("cannot store the timeline of %s", run->path);
    struct pl_error *error = build_into(run, progress, descriptor, out);
    if (error ||
        (nameless && linkat(AT_FDCWD, nameless, AT_FDCWD, draft, AT_SYMLINK_FOLLOW) != 0) ||
        rename(draft, path) != 0)
        unlink(draft);
    return error;
}

static struct pl_error *build(const char *run_path, const char *stored_path, pl_progress *progress,
                              struct pl_chart **out)
{
    struct pl_run *run PL_CLEANUP(pl_run_release) = NULL;
    struct pl_error *error = pl_run_open(run_path, NULL, &run);
    if (error)
        return error;
    if (stored_path && run->ended != PL_RUN_RUNNING)
        return build_stored(run, stored_path, progress, out);
    int descriptor = pl_open_scratch_file();
    return descriptor >= 0 ? build_into(run, progress, descriptor, out)
                           : pl_system_errorf("the timeline needs room in %s; set TMPDIR",
                                              pl_scratch_directory());
}

struct pl_error *pl_chart_open(const char *run, bool rebuild, pl_progress *progress,
                               struct pl_chart **out)
{
    PL_AUTO_FREE char *path = pl_format("%s/" PL_CHART_FILE, run);
    struct pl_listing listing PL_CLEANUP(pl_listing_deinit) = {0};
    struct pl_error *error = pl_list_run(run, &listing);
    if (error)
        return error;
    if (!rebuild &&
        (*out = read_directory(open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK), listing.fingerprint)))
        return NULL;
    if (!(error = build(run, path, progress, out)) || !error->number)
        return error;
    pl_error_destroy(error);
    return build(run, NULL, progress, out);
}
