#include "trace/run.h"

#include <errno.h>

#include "base/ranges.h"
#include "base/text.h"
#include "base/units.h"
#include "trace/share.h"
#include "trace/steering_notices.h"

void pl_run_destroy(struct pl_run *run)
{
    if (!run)
        return;
    PL_EACH (process, run->processes)
        pl_process_destroy(*process);
    PL_EACH (clock, run->clocks)
        PL_RELEASE(clock->knots);
    PL_RELEASE(run->processes);
    PL_RELEASE(run->threads);
    PL_RELEASE(run->clocks);
    pl_notices_deinit(&run->notices);
    pl_manifest_deinit(&run->manifest);
    free(run->path);
    free(run);
}

const char *pl_run_end_name(enum pl_run_end end)
{
    static const char *const names[] = {"finished", "failed", "running", "unknown"};
    return names[end];
}

int64_t pl_run_length(const struct pl_run *run)
{
    int64_t length = 0;
    PL_EACH (thread, run->threads) {
        int64_t end = pl_thread_time(pl_clock_of(run, *thread), *thread, (*thread)->end);
        length = PL_MAX(length, end);
    }
    return length;
}

static const char *explain_stop(uint32_t reason)
{
    if (pl_is_full_disk((int)reason))
        return "the disk is full";
    switch (reason) {
    case EFBIG:
        return "the limit on file size (ulimit -f) was reached";
    case ESRCH:
        return "the helper process parlens-keeper was killed";
    case ETIMEDOUT:
        return "the file system stalled for a minute";
    case EMFILE:
        return "the program had no file descriptor to spare (ulimit -n)";
    case ENOENT:
        return "the run directory or parlens-keeper is missing on that host";
    default:
        return strerror((int)(reason & INT32_MAX));
    }
}

static struct pl_error *explain_emptiness(const char *path, const struct pl_listing *listing)
{
    PL_EACH (reason, listing->stop_reasons)
        if (*reason)
            return pl_errorf("%s holds no measurement: %s", path, explain_stop(*reason));
    if (listing->stems.count)
        return pl_errorf("%s is damaged: none of its process files can be read; run the job again",
                         path);
    return pl_errorf(
        "no process was measured in %s: the command ran only shells and launchers, its "
        "programs are static or setuid, it cleared LD_PRELOAD, or other hosts cannot see "
        "this directory",
        path);
}

static void note_missing_ranks(struct pl_run *run)
{
    PL_AUTO_RANGES missing = {0};
    uint32_t next = 0;
    PL_EACH (process, run->processes) {
        if ((*process)->rank > next)
            PL_PUSH(missing, (struct pl_range){next, (*process)->rank - 1});
        next = (*process)->rank + 1;
    }
    if (next < run->size)
        PL_PUSH(missing, (struct pl_range){next, run->size - 1});
    PL_AUTO_FREE char *list = pl_ranges_text(&missing);
    uint64_t count = pl_ranges_tidy(&missing);
    pl_notice(
        &run->notices, "missing_ranks", count,
        "no data from rank%s %s, so waits for them are not found; every host needs Parlens and "
        "the run directory at the same paths",
        pl_plural(count), list);
}

void pl_note_import_gaps(const uint64_t *counts, pl_notices *out)
{
#define GAP_NOTICE(id, name, text) pl_notice(out, name, counts[PL_GAP_##id], "%s", text);
    PL_IMPORT_GAPS(GAP_NOTICE)
}

bool pl_lacks_messages(const struct pl_run *run)
{
    PL_EACH (process, run->processes)
        for (unsigned gap = 0; gap <= PL_GAP_PARTNERS; gap++)
            if (pl_process_figure(*process, PL_FIGURE_IMPORT_GAPS + gap))
                return true;
    return pl_has_switched_trace(run);
}

static void note_process(struct pl_run *run, const struct pl_process *process)
{
    pl_note_import_gaps(&process->state.definitions.figures[PL_FIGURE_IMPORT_GAPS], &run->notices);
#define LOSS_NOTICE(id, name, text) \
    pl_notice(&run->notices, name, process->pulse.losses[PL_LOSS_##id], "%s", text);
    PL_LOSSES(LOSS_NOTICE)
    pl_notice(&run->notices, "damaged_files", process->damaged,
              "the files of rank %u are damaged or cut short; %s", process->rank,
              process->profile_lost ? "its later calls may be missing"
                                    : "its profile is whole, but its trace may end early");
    pl_notice(
        &run->notices, "unclosed_files",
        !process->pulse.gone && !process->running && !process->damaged &&
            !process->pulse.stop_errno,
        "the files of rank %u were not closed, as when a whole node is killed or a copy is cut "
        "short; %s",
        process->rank,
        process->has_live_file ? "no call is lost" : "its last calls may be missing");
    PL_EACH (thread, process->threads) {
        PL_EACH (site, thread->state->fold.sites) {
            pl_notice(&run->notices, "failed_calls", site->errors,
                      "# call(s) returned an error; such a call is timed, but counts no bytes");
            uint32_t kind =
                thread->state->decoder.sites.at[site - thread->state->fold.sites.at].kind;
            if (kind == PL_KIND_FUNCTION)
                pl_notice(&run->notices, "abandoned_functions", site->abandoned,
                          "# function call(s) ended by an exception or long jump; such a call is "
                          "counted, and its time is shared by samples");
            else if (kind == PL_KIND_REGION)
                pl_notice(&run->notices, "unended_regions", site->abandoned,
                          "# region(s) had no end in the program; each lasts until the region "
                          "around it ends, or its thread");
            else
                pl_notice(&run->notices, "abandoned_calls", site->abandoned,
                          "an exception or long jump left a call early; the rest of its time "
                          "counts as work");
        }
    }
}

static void note_stops(struct pl_run *run, const struct pl_listing *listing)
{
    uint32_t reason = 0;
    uint64_t marked = 0;
    uint64_t read = 0;
    PL_EACH (each, listing->stop_reasons) {
        reason = *each ? *each : reason;
        marked += *each != 0;
    }
    PL_EACH (process, run->processes) {
        reason = (*process)->pulse.stop_errno ? (*process)->pulse.stop_errno : reason;
        read += (*process)->pulse.stop_errno != 0;
    }
    pl_notice(&run->notices, "measuring_stopped", PL_MAX(marked, read),
              "measuring stopped early because %s; the program went on, and all figures cover only "
              "the time before",
              explain_stop(reason));
}

/* Whether it ended without exiting, and before its runtime's shutdown. */
static bool was_cut_off(const struct pl_process *process)
{
    if (!process->pulse.gone || process->pulse.exited || process->pulse.stop_errno ||
        process->damaged || !pl_process_figure(process, PL_FIGURE_JOB_SIZE))
        return false;
    PL_EACH (thread, process->threads)
        PL_EACH (site, thread->state->decoder.sites)
            if (site->kind == PL_KIND_SHUTDOWN)
                return false;
    return true;
}

/* Without word from `parlens run`, the ranks' own exits tell. */
static void find_outcome(struct pl_run *run)
{
    bool running = false;
    bool all_exited = true;
    bool all_gone = true;
    bool cut_off = false; /* MPICH's launcher gives status 0 when a signal ends the job */
    int status = 0;
    PL_EACH (process, run->processes) {
        const struct pl_pulse *pulse = &(*process)->pulse;
        if ((*process)->number)
            continue;
        running |= (*process)->running;
        all_exited &= pulse->exited != 0;
        all_gone &= pulse->gone != 0;
        cut_off |= was_cut_off(*process);
        status = status ? status : pulse->exit_status;
    }
    run->has_status = run->manifest.has_status || (!running && (all_exited || status));
    run->status = run->manifest.has_status ? run->manifest.status : status;
    if (running)
        run->ended = PL_RUN_RUNNING;
    else if (run->has_status)
        run->ended = run->status || cut_off ? PL_RUN_FAILED : PL_RUN_FINISHED;
    else
        run->ended = all_gone ? PL_RUN_FAILED : PL_RUN_UNKNOWN;
}

void pl_run_number_threads(struct pl_run *run)
{
    PL_EACH (process, run->processes) {
        PL_EACH (thread, (*process)->threads) {
            thread->index = (uint32_t)run->threads.count;
            PL_PUSH(run->threads, thread);
        }
    }
}

static struct pl_job *choose_job(const pl_jobs *jobs, enum pl_depth depth)
{
    struct pl_job *chosen = jobs->at;
    PL_EACH (job, *jobs)
        PL_EACH (process, job->processes)
            chosen = depth != PL_READ_ALL && (*process)->running ? job : chosen;
    return chosen;
}

static struct pl_error *load(struct pl_run *run, enum pl_depth depth)
{
    struct pl_listing listing PL_CLEANUP(pl_listing_deinit) = {0};
    struct pl_error *error = pl_manifest_read(run->path, &run->manifest);
    if (error || (error = pl_list_run(run->path, &listing)))
        return error;
    listing.depth = depth;
    pl_texts unreadable PL_CLEANUP(pl_texts_deinit) = {0};
    pl_jobs jobs PL_CLEANUP(pl_jobs_deinit) = pl_read_jobs(&listing, run->team, &unreadable);
    if (!jobs.count && run->team)
        pl_share_roster(run->team, NULL);
    if (!jobs.count)
        return explain_emptiness(run->path, &listing);
    run->fingerprint = listing.fingerprint;
    struct pl_job *job = choose_job(&jobs, depth);
    run->size = job->size;
    run->processes = job->processes;
    job->processes = (pl_processes){0};
    run->has_other_jobs = jobs.count > 1;

    note_stops(run, &listing);
    pl_notice(&run->notices, "other_jobs", jobs.count - 1,
              "# further job(s) of the command cannot be shown here; parlens analyze makes each a "
              "run of its own");
    PL_EACH (stem, unreadable)
        pl_notice(&run->notices, "damaged_files", 1,
                  "%s" PL_LOG_ENDING " cannot be read, and is left out", pl_base_name(*stem));
    note_missing_ranks(run);
    PL_EACH (process, run->processes)
        note_process(run, *process);
    pl_note_steering(run);
    pl_run_number_threads(run);
    pl_clocks_start(run);
    find_outcome(run);
    if (run->team)
        pl_share_roster(run->team, run);
    return NULL;
}

static struct pl_error *open_run(const char *path, struct pl_team *team, enum pl_depth depth,
                                 struct pl_run **out)
{
    struct pl_run *run = pl_alloc(1, sizeof *run);
    run->path = pl_copy_text(path);
    run->team = team;
    struct pl_error *error = load(run, depth);
    if (error)
        pl_run_destroy(run);
    else
        *out = run;
    return error;
}

struct pl_error *pl_run_open(const char *path, struct pl_team *team, struct pl_run **out)
{
    return open_run(path, team, PL_READ_ALL, out);
}

struct pl_error *pl_run_glance(const char *path, struct pl_run **out)
{
    return open_run(path, NULL, PL_READ_STATE, out);
}
