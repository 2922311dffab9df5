#include "chart/build.h"

#include "analysis/blame.h"
#include "analysis/study.h"
#include "base/build_id.h"
#include "chart/chart.h"
#include "chart/spans.h"
#include "chart/tracks.h"

struct build {
    const struct pl_makeup *makeup;
    struct pl_page_writer pages;
    struct pl_track_sums sums;
    struct pl_chart_lane *lanes;
    pl_progress *progress;
    pthread_t leader;
};

uint64_t pl_chart_fingerprint(uint64_t of_run)
{
    return pl_hash(of_run, pl_build_id());
}

static void write_lane(size_t index, void *context)
{
    struct build *build = context;
    const struct pl_run *run = build->makeup->graph->run;
    if (build->progress && pthread_equal(pthread_self(), build->leader))
        build->progress("drawing the timeline", (double)index / (double)run->threads.count);
    PL_AUTO_BUFFER tracks = {0};
    pl_write_tracks(&build->sums, run->threads.at[index], &tracks);
    build->lanes[index].tracks = pl_write_page(&build->pages, &tracks);
    build->lanes[index].tree = pl_write_spans(build->makeup, (uint32_t)index, &build->pages);
}

static void put_lanes(const struct build *build, pl_buffer *out)
{
    const struct pl_run *run = build->makeup->graph->run;
    pl_buffer_varint(out, run->threads.count);
    PL_EACH (each, run->threads) {
        const struct pl_run_thread *thread = *each;
        const struct pl_chart_lane *lane = &build->lanes[thread->index];
        pl_buffer_varint(out, thread->process->rank);
        pl_buffer_varint(out, thread->process->number);
        pl_buffer_varint(out, thread->number);
        pl_buffer_varint(out, pl_is_worker(&build->makeup->workers, thread->index));
        pl_buffer_varint(out, pl_zigzag(lane->tree.start));
        pl_buffer_varint(out, lane->tree.top_level);
        pl_put_reference(out, lane->tree.root);
        pl_put_reference(out, lane->tracks);
    }
}

static void put_paths(const struct pl_paths *paths, pl_buffer *out)
{
    pl_buffer_varint(out, paths->nodes.count);
    PL_EACH (path, paths->nodes) {
        pl_buffer_varint(out, (uint32_t)(path->parent + 1));
        pl_buffer_varint(out, path->kind);
        pl_buffer_varint(out, path->line);
        pl_buffer_span(out, path->name, strlen(path->name));
        pl_buffer_span(out, path->file, path->file ? strlen(path->file) : 0);
    }
}

static struct pl_error *write_file(const struct pl_makeup *makeup, pl_progress *progress,
                                   int descriptor)
{
    const struct pl_run *run = makeup->graph->run;
    int64_t length = pl_run_length(run);
    PL_AUTO_FREE struct pl_chart_lane *lanes = pl_alloc(run->threads.count, sizeof *lanes);
    struct build build = {makeup, {descriptor}, {run, length / PL_TRACK_BINS + 1},
                          lanes,  progress,     pthread_self()};
    pl_run_tasks(run->threads.count, write_lane, &build);
    PL_AUTO_BUFFER tracks = {0};
    pl_write_mean_tracks(&build.sums, &tracks);
    PL_AUTO_BUFFER directory = {0};
    pl_buffer_varint(&directory, pl_chart_fingerprint(run->fingerprint));
    pl_buffer_varint(&directory, pl_zigzag(length));
    pl_buffer_varint(&directory, pl_zigzag(build.sums.bin_width));
    pl_put_reference(&directory, pl_write_page(&build.pages, &tracks));
    put_lanes(&build, &directory);
    put_paths(makeup->paths, &directory);
    return pl_finish_pages(&build.pages, pl_write_page(&build.pages, &directory))
               ? NULL
               : pl_system_errorf("cannot store the timeline of %s", run->path);
}

struct pl_error *pl_write_chart(struct pl_run *run, pl_progress *progress, int descriptor)
{
    struct pl_paths paths PL_CLEANUP(pl_paths_deinit);
    struct pl_study study PL_CLEANUP(pl_study_deinit);
    pl_paths_init(&paths, run);
    struct pl_error *error = pl_study_init(&study, run, progress);
    if (error)
        return error;
    if (progress)
        progress("finding waits", 0);
    pl_study_retime(&study, &paths, (struct pl_retime_options){PL_WHOLE_RUN, .raw = true});
    if (progress)
        progress("finding waits", 0.5);
    struct pl_blame blame PL_CLEANUP(pl_blame_deinit);
    pl_blame_init(&blame, &study.makeup, PL_WHOLE_RUN);
    return write_file(&study.makeup, progress, descriptor);
}
