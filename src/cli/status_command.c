#include <time.h>

#include "base/text.h"
#include "base/units.h"
#include "cli/command.h"
#include "cli/problems.h"
#include "steer/job.h"

enum {
    OPTION_WATCH,
    OPTION_RANKS,
    OPTION_ALL,
    OPTION_FORMAT,
    MOST_BRANCHES = 24
};

/* The program's name says more than the launcher's words. */
static const char *name_of(const struct pl_run *run)
{
    PL_EACH (process, run->processes) {
        const char *executable = pl_find_property(&(*process)->state.definitions, "executable");
        if (executable && !(*process)->number)
            return pl_base_name(executable);
    }
    return run->manifest.command;
}

static bool has_selected_rank(const struct pl_report *report)
{
    PL_EACH (range, report->ranks)
        if (range->first < report->tables->run->size)
            return true;
    return !report->ranks.count;
}

static void print_heading(const struct pl_report *report)
{
    static const char *const ends[] = {[PL_RUN_FINISHED] = "finished after",
                                       [PL_RUN_FAILED] = "failed or was killed after",
                                       [PL_RUN_RUNNING] = "running for",
                                       [PL_RUN_UNKNOWN] = "last heard of after"};
    const struct pl_run *run = report->tables->run;
    PL_AUTO_FREE char *command = pl_shorten(name_of(run), PL_NAME_WIDTH * 3 / 4);
    const char *dot = report->screen.unicode ? " · " : ", ";
    pl_print(&report->screen, PL_STYLE_STRONG, "%s", command);
    pl_print(&report->screen, PL_STYLE_PLAIN, "%s%s rank%s%s%s %s\n", dot,
             pl_show_count(run->size).text, pl_plural(run->size), dot, ends[run->ended],
             pl_show_seconds((double)pl_run_length(run) / 1e9).text);
}

static void print_stop(const struct pl_report *report)
{
    struct pl_steered_job job PL_CLEANUP(pl_job_deinit);
    if (!pl_failed(pl_job_init(&job, report->tables->run->path)) && !pl_failed(pl_job_look(&job)) &&
        job.order.stage == PL_STAGE_STOPPED && job.is_complete && !pl_job_has_ended(&job))
        pl_print(&report->screen, PL_STYLE_WARNING,
                 "All ranks are stopped at visit %s of %s, until parlens steer resumes them.\n",
                 pl_show_count(job.order.target).text, job.ranks.at[0].status.point);
}

static struct pl_error *print_status(struct pl_report *report)
{
    const struct pl_run *run = report->tables->run;
    if (!has_selected_rank(report))
        return pl_errorf("the run has none of those --ranks; its ranks are %s%u",
                         run->size > 1 ? "0-" : "", run->size - 1);
    struct pl_summary summary = {report, &report->screen};
    pl_report_add_functions(report);
    if (report->format != PL_ROWS_TABLE) {
        sqlite3_stmt *rows =
            pl_summary_prepare(&summary, "SELECT * FROM status WHERE selected(rank)");
        return rows ? pl_print_rows(&report->screen, rows, report->format) : summary.error;
    }
    print_heading(report);
    print_stop(report);
    pl_print_problems(&summary, PL_FATAL_KINDS);
    fputc('\n', report->screen.file);
    pl_print_stacks(&summary, report->all_rows ? SIZE_MAX : MOST_BRANCHES);
    return summary.error ? summary.error : pl_print_notices(report);
}

/* A job that has just been started has no ranks yet. */
static bool may_yet_start(const char *run)
{
    struct pl_manifest manifest PL_CLEANUP(pl_manifest_deinit) = {0};
    return !pl_failed(pl_manifest_read(run, &manifest)) && !manifest.has_status &&
           pl_clock_ns(CLOCK_REALTIME) - manifest.started_ns < INT64_C(60000000000);
}

static struct pl_error *watch(const char *run, bool repeats, struct pl_report *report)
{
    for (bool is_first = true;; is_first = false) {
        struct pl_tables *tables PL_CLEANUP(pl_tables_release) = NULL;
        struct pl_error *error = pl_tables_glance(run, &tables);
        if (error && !(repeats && may_yet_start(run)))
            return error;
        if (!pl_failed(error)) {
            if (repeats && report->format == PL_ROWS_TABLE)
                fputs(report->screen.is_terminal ? "\033[H\033[2J" : is_first ? "" : "\n", stdout);
            report->tables = tables;
            if ((error = print_status(report)) || !repeats ||
                tables->run->ended != PL_RUN_RUNNING || fflush(stdout) != 0)
                return error;
        }
        nanosleep(&(struct timespec){.tv_sec = 1}, NULL);
    }
}

static struct pl_error *run_status(const struct pl_arguments *arguments, int *status)
{
    (void)status;
    const char *ranks = arguments->options[OPTION_RANKS];
    struct pl_report report = {.screen = pl_screen_of(stdout),
                               .all_rows = arguments->options[OPTION_ALL]};
    struct pl_error *error = pl_parse_row_format(arguments->options[OPTION_FORMAT], &report.format);
    if (!error && ranks && !pl_ranges_parse(ranks, &report.ranks))
        error = pl_errorf("--ranks '%s' is not a list of ranks, such as 0-3,8", ranks);
    if (!error)
        error = watch(arguments->words[0], arguments->options[OPTION_WATCH], &report);
    pl_ranges_deinit(&report.ranks);
    return error;
}

const struct pl_command pl_status_command = {
    .name = "status",
    .usage = "RUN [OPTIONS]",
    .summary = "Show where every rank is, and for whom it waits",
    .options = {[OPTION_WATCH] = {"watch", NULL, "show it again every second, until the job ends"},
                [OPTION_RANKS] = {"ranks", "LIST", "only these ranks, such as 0-3,8"},
                [OPTION_ALL] = {"all", NULL, "every branch of the tree"},
                [OPTION_FORMAT] = PL_FORMAT_OPTION},
    .examples = "  parlens status solver-1.parlens\n"
                "  parlens status solver-1.parlens --watch\n",
    .least_words = 1,
    .most_words = 1,
    .run = run_status,
};
