#include "view/served_run.h"

#include <malloc.h>

#include "base/json.h"
#include "format/clock.h"
#include "view/forecast.h"

enum {
    SHORTEST_PAUSE_NS = 1000000000,
    /* Following a job takes at most a quarter of the time. */
    PAUSE_FOR_EACH_NS = 3
};

static struct {
    pthread_mutex_t lock;
    int64_t since_ns;
    const char *_Atomic stage;
    _Atomic double share;
    /* The latest graph, until other work needs the memory. */
    struct pl_forecast *forecast;
    const struct pl_served_run *forecast_run;
    uint32_t forecast_generation;
} work = {PTHREAD_MUTEX_INITIALIZER};

static void note_progress(const char *stage, double share)
{
    work.stage = stage;
    work.share = share;
}

void pl_put_progress(pl_buffer *out)
{
    pl_buffer_printf(out, "{\"share\":%.3f,\"stage\":", (double)work.share);
    pl_json_text(out, work.stage);
    PL_PUSH(*out, '}');
}

static void begin_work(void)
{
    pthread_mutex_lock(&work.lock);
    work.since_ns = pl_clock_ns(CLOCK_MONOTONIC);
    note_progress("reading the run", 0);
}

static void drop_forecast(void)
{
    pl_forecast_destroy(work.forecast);
    work.forecast = NULL;
}

static void end_work(struct pl_served_run *run)
{
    int64_t now = pl_clock_ns(CLOCK_MONOTONIC);
    run->due_ns = PL_MAX(run->due_ns, now) + PAUSE_FOR_EACH_NS * (now - work.since_ns);
    malloc_trim(0);
    note_progress(NULL, 0);
    pthread_mutex_unlock(&work.lock);
}

static struct pl_error *read_whole(struct pl_served_run *run, pl_progress *progress)
{
    struct pl_scope *scope = NULL;
    struct pl_error *error =
        pl_scope_open(run->path, PL_WHOLE_RUN, run->options->metrics, progress, &scope);
    run->due_ns = pl_clock_ns(CLOCK_MONOTONIC) + SHORTEST_PAUSE_NS;
    if (error ||
        (error = pl_scope_time_advice(scope, run->options->runs, run->options->run_count))) {
        pl_scope_close(scope);
        return error;
    }
    struct pl_source_shelf sources;
    pl_source_shelf_init(&sources, scope, run->options);
    run->is_running = scope->tables->run && scope->tables->run->ended == PL_RUN_RUNNING;
    pl_tables_unload_run(scope->tables);
    pthread_mutex_lock(&run->lock);
    pl_scope_close(run->whole);
    pl_scope_close(run->part);
    run->whole = scope;
    run->part = NULL;
    /* A job that has just ended has not stored them yet. */
    if (!sources.kept.count && run->sources.kept.count) {
        sources.kept = run->sources.kept;
        run->sources.kept = (pl_source_files){0};
    }
    pl_source_shelf_deinit(&run->sources);
    run->sources = sources;
    run->generation++;
    pthread_mutex_unlock(&run->lock);
    return NULL;
}

struct pl_error *pl_served_run_init(struct pl_served_run *run, const char *path,
                                    const struct pl_view_options *options)
{
    *run = (struct pl_served_run){path, options, PTHREAD_MUTEX_INITIALIZER,
                                  .chart_lock = PTHREAD_MUTEX_INITIALIZER};
    return read_whole(run, options->progress);
}

static bool is_due(const struct pl_served_run *run)
{
    return run->is_running && pl_clock_ns(CLOCK_MONOTONIC) >= run->due_ns;
}

/* If it fails, what was read before still stands. */
void pl_refresh_served_run(struct pl_served_run *run)
{
    if (!is_due(run))
        return;
    begin_work();
    if (is_due(run)) {
        drop_forecast();
        pl_error_destroy(read_whole(run, note_progress));
    }
    end_work(run);
}

/* Keeps the lock if it has the window. */
static struct pl_scope *find_scope(struct pl_served_run *run, struct pl_window window)
{
    pthread_mutex_lock(&run->lock);
    if (pl_is_whole_run(window))
        return run->whole;
    if (run->part && run->part->window.from == window.from && run->part->window.to == window.to)
        return run->part;
    pthread_mutex_unlock(&run->lock);
    return NULL;
}

struct pl_error *pl_lock_scope(struct pl_served_run *run, struct pl_window window,
                               struct pl_scope **out)
{
    if ((*out = find_scope(run, window)))
        return NULL;
    begin_work();
    struct pl_error *error = NULL;
    if (!(*out = find_scope(run, window))) {
        drop_forecast();
        if (!(error = pl_scope_open(run->path, window, NULL, note_progress, out))) {
            pl_tables_unload_run((*out)->tables);
            pthread_mutex_lock(&run->lock);
            pl_scope_close(run->part);
            run->part = *out;
        }
    }
    end_work(run);
    return error;
}

struct pl_error *pl_lock_chart(struct pl_served_run *run, bool rebuild)
{
    pthread_mutex_lock(&run->chart_lock);
    if (run->chart && run->chart_generation == run->generation && !rebuild)
        return NULL;
    pl_chart_close(run->chart);
    run->chart = NULL;
    begin_work();
    drop_forecast();
    run->chart_generation = run->generation;
    struct pl_error *error = pl_chart_open(run->path, rebuild, note_progress, &run->chart);
    end_work(run);
    if (error)
        pthread_mutex_unlock(&run->chart_lock);
    return error;
}

struct pl_error *pl_serve_forecast(struct pl_served_run *run, const char *name, pl_buffer *out)
{
    begin_work();
    if (work.forecast_run != run || work.forecast_generation != run->generation)
        drop_forecast();
    work.forecast_run = run;
    work.forecast_generation = run->generation;
    struct pl_error *error =
        work.forecast ? NULL : pl_forecast_create(run->path, note_progress, &work.forecast);
    note_progress("replaying the run", 0);
    error = error ? error : pl_put_forecast(work.forecast, name, out);
    end_work(run);
    return error;
}
