#include "results/fill.h"

#include <time.h>

#include "analysis/call_summary.h"
#include "analysis/cores.h"
#include "analysis/profile.h"
#include "analysis/waits.h"
#include "base/build_id.h"
#include "base/units.h"
#include "debug/rehearsal.h"
#include "results/diagnosis.h"
#include "results/environment.h"
#include "results/parallelism.h"
#include "results/problems.h"
#include "results/resources.h"
#include "results/schema.h"
#include "results/structure.h"
#include "results/traffic.h"
#include "results/writer.h"
#include "trace/steering_notices.h"

struct filler {
    struct pl_writer writer;
    struct pl_run *run;
    struct pl_paths *paths;
    struct pl_study study;
    struct pl_blame blame;
    struct pl_incidents incidents;
    struct pl_error *error;
    struct pl_fold *folds; /* for each thread, if there is a window */
    const struct pl_fill_options *options;
    uint64_t calls, dropped;
    double overhead, switched_out, busy;
    int64_t traced_until;
};

static void write_profile(struct filler *filler, const struct pl_run_thread *thread,
                          const struct pl_profile *profile)
{
    for (size_t i = profile->rows.count; i-- > 0;) {
        const struct pl_profile_row *row = &profile->rows.at[i];
        bool timed = row->sites > 0 && !row->is_switched_off;
        PL_INSERT(
            &filler->writer, "stored_profile", PL_THREAD_COLUMNS(thread), pl_integer(row->path),
            pl_only_if((row->sites || row->calls) && !row->is_switched_off, pl_integer(row->calls)),
            pl_real(row->total), pl_real(row->self), pl_real(row->raw),
            pl_only_if(timed, pl_real(row->shortest.seconds)),
            pl_only_if(timed, pl_real(row->longest.seconds)),
            pl_only_if(timed, pl_real(row->deviation)), pl_integer(row->bytes_sent),
            pl_integer(row->bytes_received), pl_only_if(timed, pl_nonzero(row->shortest.instance)),
            pl_only_if(timed, pl_nonzero(row->longest.instance)),
            pl_only_if(timed, pl_time(row->shortest.start)),
            pl_only_if(timed, pl_time(row->longest.start)), pl_real(row->switched_out),
            pl_integer(row->samples), pl_integer(row->failed_polls), pl_real(row->normalised));
    }
    PL_EACH (line, profile->lines)
        PL_INSERT(&filler->writer, "stored_lines", pl_integer(thread->process->rank),
                  pl_text(line->name), pl_text(line->file), pl_nonzero(line->line),
                  pl_real(line->self), pl_real(line->asleep), pl_real(line->switched_out),
                  pl_real(line->io));
}

struct waiting {
    double all, in_io, among_threads;
};

static struct waiting write_waits(struct filler *filler, const struct pl_run_thread *thread)
{
    pl_wait_rows rows = {0};
    pl_find_waits(&filler->study, thread, &rows);
    struct waiting total = {0};
    PL_EACH (row, rows) {
        PL_INSERT(&filler->writer, "stored_waits", PL_THREAD_COLUMNS(thread),
                  pl_text(pl_pattern_name(row->pattern)), pl_integer(row->path),
                  pl_integer(row->count), pl_real(row->seconds), pl_integer(row->partner_rank),
                  pl_integer(row->partner_path), pl_real(row->partner_seconds));
        total.all += row->seconds;
        total.among_threads += filler->paths->nodes.at[row->path].is_local ? row->seconds : 0;
        total.in_io += filler->paths->nodes.at[row->path].kind == PL_KIND_IO ? row->seconds : 0;
    }
    PL_RELEASE(rows);
    return total;
}

/* A thread that was between two polls of a loop counts as being in that call. */
static void write_unfinished(struct filler *filler, const struct pl_run_thread *thread)
{
    const struct pl_stream_ending *ending = &thread->ending;
    const struct pl_decoder *decoder = &thread->state->decoder;
    uint32_t site = ending->open_site;
    uint64_t since = ending->open_since;
    for (size_t i = 0; i < ending->mark.poll_sites; i++) {
        const struct pl_polls *polls = &ending->mark.polls[i];
        if (site == PL_NONE && polls->count > 1 &&
            polls->last_start >= thread->state->fold.now.latest_sign)
            site = (uint32_t)polls->site;
        if (site == polls->site)
            since = polls->first_start;
    }
    if (!ending->needed || site == PL_NONE || pl_is_parked(thread) ||
        decoder->sites.at[site].kind == PL_KIND_ASLEEP || thread->process->pulse.stop_errno ||
        thread->process->profile_lost)
        return;
    struct pl_op_memory entering = decoder->sites.at[site].entering;
    struct pl_call_summary call =
        pl_summarise_call(pl_remembered_ops(decoder, entering), entering.count);
    const struct pl_clock *clock = pl_clock_of(filler->run, thread);
    PL_INSERT(&filler->writer, "stored_unfinished", PL_THREAD_COLUMNS(thread),
              pl_integer(pl_site_path(filler->paths, thread, site)),
              pl_time(pl_thread_time(clock, thread, since)),
              pl_time(pl_thread_time(clock, thread, thread->end)), pl_natural(call.peer),
              pl_natural(call.tag));
    pl_notice(&filler->run->notices, "unfinished_calls", 1,
              "# call(s) had not returned; such a call counts up to the end of its process, with "
              "no bytes");
}

static void write_thread(struct filler *filler, const struct pl_run_thread *thread,
                         const struct pl_profile *profile, struct waiting waits)
{
    double waiting = waits.all;
    const double *kinds = profile->by_kind;
    double all = 0;
    for (int kind = 0; kind < PL_KIND_COUNT; kind++)
        all += kinds[kind];
    double computing = kinds[PL_KIND_FUNCTION] + kinds[PL_KIND_LOOP] + kinds[PL_KIND_REGION] +
                       kinds[PL_KIND_SWITCHED_OUT];
    double startup = kinds[PL_KIND_STARTUP] + kinds[PL_KIND_SHUTDOWN];
    double io = fmax(kinds[PL_KIND_IO] - waits.in_io, 0);
    double communicating = fmax(all - computing - startup - io - kinds[PL_KIND_ASLEEP], 0);
    /* A loop that only polls and sleeps waits between its polls too. */
    double between_polls = fmax(waiting - communicating, 0);
    double asleep = fmax(kinds[PL_KIND_ASLEEP] - between_polls, 0);
    computing = fmax(computing - (between_polls - (kinds[PL_KIND_ASLEEP] - asleep)), 0);
    const struct pl_clock *clock = pl_clock_of(filler->run, thread);
    const struct pl_lane_facts *lane = &filler->study.graph.lanes.at[thread->index].facts;
    double unwaited = fmax(communicating - waiting, 0);
    double idle = fmin((double)lane->idle / 1e9, unwaited);
    double synchronising =
        fmin(fmax(profile->among_threads - waits.among_threads - idle, 0), unwaited - idle);
    PL_INSERT(&filler->writer, "threads", PL_THREAD_COLUMNS(thread),
              pl_text(thread->process->identity.host), pl_natural(thread->process->identity.pid),
              pl_time(pl_thread_time(clock, thread, thread->begin)),
              pl_time(pl_thread_time(clock, thread, thread->end)), pl_integer(profile->calls),
              pl_real(computing), pl_real(waiting), pl_real(unwaited - idle - synchronising),
              pl_real(io), pl_real(asleep + idle), pl_real(startup), pl_real(profile->switched_out),
              pl_real(profile->overhead), pl_time(lane->traced_until), pl_real(synchronising),
              pl_integer(pl_is_worker(&filler->study.makeup.workers, thread->index)));
    filler->calls += profile->calls;
    filler->switched_out += profile->switched_out;
    filler->busy += all - startup + (filler->options->on_cpu ? profile->switched_out : 0);
    if (!lane->is_whole)
        filler->traced_until = PL_MIN(filler->traced_until, lane->traced_until);
    uint64_t all_calls = 0;
    PL_EACH (site, thread->state->fold.sites)
        all_calls += site->calls;
    filler->dropped += pl_excess(all_calls, lane->calls);
}

static const struct pl_fold *fold_of(const struct filler *filler,
                                     const struct pl_run_thread *thread)
{
    return filler->folds ? &filler->folds[thread->index] : &thread->state->fold;
}

static void analyse_thread(struct filler *filler, const struct pl_run_thread *thread)
{
    const struct pl_fold *fold = fold_of(filler, thread);
    struct pl_profile profile PL_CLEANUP(pl_profile_deinit);
    struct pl_profile_sources sources = {&filler->study,       &filler->blame,
                                         filler->paths,        fold,
                                         filler->options->raw, filler->options->on_cpu};
    pl_profile_init(&profile, thread, &sources);
    write_profile(filler, thread, &profile);
    pl_write_structure(&filler->writer, thread, sources);
    pl_write_phases(&filler->writer, filler->run, thread, fold);
    pl_write_counters(&filler->writer, filler->paths, thread, fold);
    pl_write_io(&filler->writer, filler->run, filler->paths, thread, fold);
    pl_write_traffic(&filler->writer, filler->paths, thread, fold);
    write_unfinished(filler, thread);
    write_thread(filler, thread, &profile, write_waits(filler, thread));
    filler->overhead = fmax(filler->overhead, profile.overhead);
}

static void write_paths(struct filler *filler)
{
    const struct pl_paths *paths = filler->paths;
    for (uint32_t id = 0; id < paths->nodes.count; id++) {
        const struct pl_path *path = &paths->nodes.at[id];
        PL_AUTO_FREE char *text = pl_path_text(paths, id);
        uint32_t caller = path->parent == PL_NONE ? PL_NONE : paths->nodes.at[path->parent].user;
        PL_INSERT(&filler->writer, "paths", pl_integer(id),
                  pl_only_if(path->parent != PL_NONE, pl_integer(path->parent)),
                  pl_integer(path->depth), pl_text(text), pl_text(path->name),
                  pl_text(pl_kind_name(path->kind)), pl_text(path->file), pl_nonzero(path->line),
                  pl_text(path->call_file), pl_nonzero(path->call_line),
                  pl_text(caller == PL_NONE ? NULL : paths->nodes.at[caller].name),
                  pl_integer(path->is_local), pl_integer(pl_owner_of_path(paths, id)));
    }
}

static void insert_notices(struct pl_writer *writer, const struct pl_run *run)
{
    PL_EACH (notice, run->notices)
        PL_INSERT(writer, "notices", pl_text(notice->name), pl_integer(notice->count),
                  pl_text(notice->detail));
}

static void write_standing(struct pl_writer *writer, const struct pl_run *run,
                           struct pl_paths *paths, struct pl_incidents *incidents)
{
    struct pl_standing standing PL_CLEANUP(pl_standing_deinit);
    pl_standing_init(&standing, run);
    pl_write_status(writer, paths, &standing);
    pl_write_problems(writer, paths, &standing, incidents);
}

static void write_notices(struct filler *filler)
{
    struct pl_run *run = filler->run;
    bool by_limit = false;
    PL_EACH (process, run->processes)
        by_limit |= (*process)->pulse.trace_cut != 0;
    bool was_switched = pl_has_switched_trace(run);
    pl_notice(
        &run->notices, "dropped_events", was_switched ? filler->dropped : 0,
        "# call(s) were made while the trace was switched off%s. The profile and traffic have "
        "them, but waits and events do not",
        by_limit ? ", or past its limit" : "");
    pl_notice(&run->notices, "dropped_events", was_switched ? 0 : filler->dropped,
              "# call(s) did not reach the trace. The profile and traffic have them, but waits and "
              "events are "
              "complete only from 0 s to %s of %s%s",
              pl_show_seconds((double)filler->traced_until / 1e9).text,
              pl_show_seconds((double)pl_run_length(run) / 1e9).text,
              by_limit ? "; raise --trace-limit for more" : "");
    PL_EACH (notice, filler->study.graph.notices)
        pl_notice(&run->notices, notice->name, notice->count, "%s", notice->wording);
    insert_notices(&filler->writer, run);
}

static void write_run(struct filler *filler)
{
    const struct pl_run *run = filler->run;
    struct pl_map hosts PL_CLEANUP(pl_map_deinit) = {0};
    PL_EACH (process, run->processes)
        pl_map_set(&hosts, pl_hash_text(0, (*process)->identity.host), 0, 0);
    char started[32] = "";
    struct tm parts;
    if (gmtime_r(&(time_t){run->manifest.started_ns / 1000000000}, &parts))
        strftime(started, sizeof started, "%Y-%m-%dT%H:%M:%SZ", &parts);
    struct pl_window window = filler->options->window;
    int64_t length = pl_run_length(run);
    int64_t shown = PL_MIN(length, window.to) - PL_MAX(window.from, 0);
    /* Without a replay of the whole run, the most that any thread spent must do. */
    double overhead = pl_is_whole_run(window) && !filler->options->raw
                          ? (double)(length - filler->study.graph.end) / 1e9
                          : filler->overhead;
    double stopped = (double)pl_time_stopped(run) / 1e9;
    stopped = pl_is_whole_run(window) ? fmin(stopped, fmax(overhead, 0)) : 0;
    PL_INSERT(&filler->writer, "run", pl_text(run->manifest.command),
              pl_text(pl_run_end_name(run->ended)),
              pl_only_if(run->has_status, pl_natural(run->status)), pl_time(PL_MAX(shown, 0)),
              pl_integer(run->size), pl_integer(filler->calls), pl_real(overhead - stopped),
              pl_real(filler->study.clock_error), pl_integer(hosts.count),
              pl_integer(run->threads.count), pl_text(started),
              pl_time(PL_MIN(filler->traced_until, length)),
              pl_integer(filler->study.makeup.workers.seats), pl_real(stopped));

    PL_AUTO_BUFFER clocks = {0};
    pl_clocks_write(run, &clocks);
    PL_INSERT(&filler->writer, "stored_state", pl_integer(pl_hash(run->fingerprint, pl_build_id())),
              ((struct pl_value){.type = SQLITE_BLOB, .bytes = clocks.at, .size = clocks.count}),
              pl_integer(!run->team));
}

static void report_progress(const struct filler *filler, const char *stage, double share)
{
    if (filler->options->progress)
        filler->options->progress(stage, share);
}

static void take_passes(struct filler *filler)
{
    const struct pl_run *run = filler->run;
    struct pl_window window = filler->options->window;
    if (!pl_is_whole_run(window))
        filler->folds = pl_alloc(run->threads.count, sizeof *filler->folds);
    PL_EACH (each, run->threads) {
        const struct pl_run_thread *thread = *each;
        if (filler->folds)
            pl_fold_window(run, thread, window, &filler->folds[thread->index]);
        pl_profile_ask_instances(run, filler->paths, thread, fold_of(filler, thread),
                                 &filler->study.lanes[thread->index]);
    }
    report_progress(filler, "finding causes", 0);
    pl_study_retime(&filler->study, filler->paths,
                    (struct pl_retime_options){window, filler->options->raw});
    report_progress(filler, "finding causes", 0.3);
    pl_blame_init(&filler->blame, &filler->study.makeup, window);
    report_progress(filler, "finding causes", 0.6);
}

static void write_tables(struct filler *filler)
{
    struct pl_run *run = filler->run;
    const struct pl_makeup *makeup = &filler->study.makeup;
    pl_create_tables(&filler->writer);
    PL_EACH (thread, run->threads)
        analyse_thread(filler, *thread);
    bool shares_cores = pl_check_cores(
        run, filler->busy > 0 ? filler->switched_out / filler->busy : 0, &run->notices);
    pl_write_diagnosis(&filler->writer, makeup, &filler->blame, shares_cores);
    pl_write_charges(&filler->writer, makeup, &filler->blame);
    pl_write_memory(&filler->writer, run, filler->paths, filler->options->window);
    pl_write_nodes(&filler->writer, filler->paths->structure);
    write_standing(&filler->writer, run, filler->paths, &filler->incidents);
    write_paths(filler);
    pl_write_environment(&filler->writer, run, filler->paths);
    pl_write_advice(&filler->writer, run);
    write_notices(filler);
    write_run(filler);
    pl_writer_execute(&filler->writer, "COMMIT");
}

static void take_first_look(size_t task, void *context)
{
    struct filler *filler = context;
    if (task)
        pl_rehearse(filler->run, &filler->incidents);
    else
        filler->error = pl_study_init(&filler->study, filler->run, filler->options->progress);
}

struct pl_error *pl_fill_tables(sqlite3 *database, struct pl_run *run, struct pl_paths *paths,
                                const struct pl_fill_options *options)
{
    struct filler filler = {.writer = {.database = database},
                            .run = run,
                            .paths = paths,
                            .options = options,
                            .traced_until = INT64_MAX};
    if (run->team || !pl_is_whole_run(options->window))
        take_first_look(0, &filler);
    else
        pl_run_tasks(2, take_first_look, &filler);
    struct pl_error *error = filler.error;
    if (!error) {
        take_passes(&filler);
        write_tables(&filler);
        error = pl_writer_finish(&filler.writer);
    }
    for (size_t i = 0; filler.folds && i < run->threads.count; i++)
        pl_fold_deinit(&filler.folds[i]);
    free(filler.folds);
    pl_incidents_deinit(&filler.incidents);
    pl_blame_deinit(&filler.blame);
    pl_study_deinit(&filler.study);
    return error;
}

struct pl_error *pl_fill_glance(sqlite3 *database, struct pl_run *run, struct pl_paths *paths)
{
    struct pl_writer writer = {.database = database};
    struct pl_incidents incidents PL_CLEANUP(pl_incidents_deinit) = {0};
    pl_create_standing_tables(&writer);
    write_standing(&writer, run, paths, &incidents);
    insert_notices(&writer, run);
    pl_writer_execute(&writer, "COMMIT");
    return pl_writer_finish(&writer);
}

struct pl_error *pl_fill_verification(sqlite3 *database, struct pl_run *run, struct pl_paths *paths)
{
    struct pl_writer writer = {.database = database};
    struct pl_incidents incidents PL_CLEANUP(pl_incidents_deinit) = {0};
    pl_rehearse(run, &incidents);
    pl_writer_execute(
        &writer, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN; DELETE FROM status; "
                 "DELETE FROM crashes; DELETE FROM problems; DELETE FROM unverified; "
                 "UPDATE stored_state SET is_verified = 1");
    write_standing(&writer, run, paths, &incidents);
    pl_writer_execute(&writer, "COMMIT");
    return pl_writer_finish(&writer);
}
