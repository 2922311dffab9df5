/* The first screen. */
#include "cli/summary.h"

#include <math.h>

#include "base/text.h"
#include "base/units.h"
#include "cli/advice_view.h"
#include "cli/problems.h"
#include "cli/quote.h"
#include "results/outlook.h"
#include "view/viewer.h"

enum {
    TOP_FINDINGS = 3,
    MOST_UNFINISHED = 8,
    BAR_WIDTH = 60
};

sqlite3_stmt *pl_summary_prepare(struct pl_summary *summary, const char *sql)
{
    sqlite3_stmt *statement = NULL;
    if (!summary->error)
        summary->error = pl_tables_prepare(summary->report->tables, sql, &statement);
    return statement;
}

static int column_of(sqlite3_stmt *row, const char *name)
{
    int column = 0;
    while (column < sqlite3_column_count(row) && !pl_equal(sqlite3_column_name(row, column), name))
        column++;
    return column;
}

double pl_number_in(sqlite3_stmt *row, const char *name)
{
    return sqlite3_column_double(row, column_of(row, name));
}

uint64_t pl_count_in(sqlite3_stmt *row, const char *name)
{
    return (uint64_t)sqlite3_column_int64(row, column_of(row, name));
}

const char *pl_text_in(sqlite3_stmt *row, const char *name)
{
    const char *value = (const char *)sqlite3_column_text(row, column_of(row, name));
    return value ? value : "";
}

const char *pl_ranks_word(const char *list)
{
    return strpbrk(list, ",-") ? "ranks" : "rank";
}

char *pl_describe_place(const char *name, const char *caller, const char *place)
{
    PL_AUTO_FREE char *short_name = pl_shorten(name, PL_NAME_WIDTH);
    PL_AUTO_FREE char *short_caller = pl_shorten(caller, PL_NAME_WIDTH);
    return pl_format("%s%s%s%s%s%s", short_name, *caller ? " in " : "", short_caller,
                     *place ? " (" : "", place, *place ? ")" : "");
}

/* Without the launcher's words, and if need be the program's last arguments. Caller frees. */
static char *shorten_command(const char *command, const char *executable, unsigned width)
{
    const char *name = pl_base_name(executable);
    /* The word may lack the version that the file has, as python3 does. */
    for (const char *word = command; (word = strpbrk(word, " /"));) {
        size_t length = strcspn(++word, " ");
        if (length && strncmp(word, name, length) == 0 &&
            !name[length + strspn(name + length, ".0123456789")])
            return pl_shorten_end(word, width);
    }
    return pl_shorten(command, width);
}

static void print_heading(struct pl_summary *summary)
{
    PL_QUERY(run, summary,
             "SELECT *, (SELECT count(DISTINCT rank) FROM threads WHERE selected(rank)) AS shown, "
             "(SELECT count(DISTINCT rank) FROM threads) AS measured, "
             "(SELECT value FROM environment WHERE key = 'executable') AS executable, "
             "(SELECT count(*) FROM notices WHERE name = 'dropped_events') AS cut FROM run");
    if (!pl_next_row(run))
        return;
    const struct pl_report *report = summary->report;
    const char *dot = summary->screen->unicode ? " · " : ", ";
    uint64_t ranks = pl_count_in(run, "ranks");
    double wall = pl_number_in(run, "wall_s");
    summary->ranks = pl_number_in(run, "shown");
    uint64_t workers = pl_count_in(run, "workers");
    summary->has_teams = workers > pl_count_in(run, "measured");
    summary->workers = summary->has_teams
                           ? (double)workers * summary->ranks / pl_number_in(run, "measured")
                           : summary->ranks;
    summary->is_parallel = ranks > 1 || summary->has_teams;
    summary->trace_is_cut = pl_count_in(run, "cut") &&
                            pl_number_in(run, "traced_until_s") * 1e9 < (double)report->window.to;

    PL_AUTO_BUFFER facts = {0};
    pl_buffer_printf(&facts, "%s", dot);
    if (report->ranks.count)
        pl_buffer_printf(&facts, "%.0f of ", summary->ranks);
    pl_buffer_printf(&facts, "%s rank%s", pl_show_count(ranks).text, pl_plural(ranks));
    if (summary->has_teams)
        pl_buffer_printf(&facts, ", %s threads", pl_show_count(workers).text);
    if (pl_count_in(run, "hosts") > 1)
        pl_buffer_printf(&facts, " on %s hosts", pl_show_count(pl_count_in(run, "hosts")).text);
    double stopped = pl_number_in(run, "stopped_s");
    wall -= stopped;
    pl_buffer_printf(&facts, "%s%s", dot, pl_show_seconds(wall).text);
    if (stopped > wall / 1000)
        pl_buffer_printf(&facts, " (and %s stopped)", pl_show_seconds(stopped).text);
    if (!pl_is_whole_run(report->window))
        pl_buffer_printf(&facts, " from %s on",
                         pl_show_seconds((double)PL_MAX(report->window.from, 0) / 1e9).text);
    pl_buffer_printf(&facts, "%smeasuring cost %s", dot,
                     pl_show_share(wall > 0 ? pl_number_in(run, "overhead_s") / wall : 0).text);
    unsigned room =
        (unsigned)pl_excess(summary->screen->width, pl_text_width(pl_buffer_text(&facts)) + 1);
    PL_AUTO_FREE char *command = shorten_command(pl_text_in(run, "command"),
                                                 pl_text_in(run, "executable"), PL_MAX(room, 20));
    pl_print(summary->screen, PL_STYLE_STRONG, "%s", command);
    pl_print(summary->screen, PL_STYLE_PLAIN, "%s\n", pl_buffer_text(&facts));

    const char *ended = pl_text_in(run, "ended");
    const char *status = pl_text_in(run, "exit_status");
    if (pl_equal(ended, "failed") && pl_equal(status, "0"))
        pl_print(summary->screen, PL_STYLE_WARNING,
                 "The job's ranks were killed, though its command gave status 0.\n");
    else if (pl_equal(ended, "failed"))
        pl_print(summary->screen, PL_STYLE_WARNING, "The job failed%s%s.\n",
                 *status ? " with status " : "", status);
    else if (!pl_equal(ended, "finished"))
        pl_print(summary->screen, PL_STYLE_WARNING, "%s\n",
                 pl_equal(ended, "running") ? "The job is still running."
                                            : "How the job ended is not known.");
}

static void print_unfinished(struct pl_summary *summary)
{
    PL_QUERY(
        row, summary,
        "SELECT rank_list(rank) AS ranks, name, caller, place(file, line) AS place, max(end_s - "
        "start_s) AS longest, "
        "       CASE WHEN min(peer) = max(peer) AND count(peer) = count(*) THEN min(peer) END AS "
        "peer, count(*) OVER () AS groups "
        "FROM stored_unfinished JOIN paths USING (path_id) WHERE selected(rank) "
        "GROUP BY name, caller, file, line ORDER BY count(*), min(rank)");
    for (uint64_t shown = 0; pl_next_row(row); shown++) {
        if (!shown)
            pl_print(summary->screen, PL_STYLE_STRONG, "\nCalls that had not returned\n");
        if (shown == MOST_UNFINISHED) {
            pl_print(summary->screen, PL_STYLE_FAINT, "  (%s more in the table unfinished)\n",
                     pl_show_count(pl_count_in(row, "groups") - shown).text);
            break;
        }
        PL_AUTO_FREE char *call = pl_describe_place(
            pl_text_in(row, "name"), pl_text_in(row, "caller"), pl_text_in(row, "place"));
        PL_AUTO_FREE char *ranks = pl_shorten_list(pl_text_in(row, "ranks"), PL_NAME_WIDTH / 2);
        PL_AUTO_FREE char *line =
            pl_format("%s %s: %s%s%s, for %s", pl_ranks_word(ranks), ranks, call,
                      *pl_text_in(row, "peer") ? ", with rank " : "", pl_text_in(row, "peer"),
                      pl_show_seconds(pl_number_in(row, "longest")).text);
        pl_print(summary->screen, PL_STYLE_PLAIN, "  ");
        pl_print_wrapped(summary->screen, PL_STYLE_PLAIN, 4, line);
    }
}

struct slice {
    const char *name;
    enum pl_style style;
    double seconds;
};

static void print_slices(struct pl_summary *summary, const struct slice *slices, size_t count)
{
    const char *gap = "\n";
    for (size_t i = 0; i < count; i++) {
        double share = slices[i].seconds / summary->all_time;
        if (i && share < PL_SMALL_SHARE / 10)
            continue;
        fputs(gap, summary->screen->file);
        pl_print(summary->screen, slices[i].style, "%s %s", slices[i].name,
                 pl_show_share(share).text);
        gap = "  ";
    }
    fputc('\n', summary->screen->file);
    if (!summary->screen->is_terminal)
        return;
    double sum = 0;
    long drawn = 0;
    for (size_t i = 0; i < count; i++) {
        sum += slices[i].seconds;
        long until = lround(sum / summary->all_time * (BAR_WIDTH - 1));
        pl_print_bar(summary->screen, slices[i].style, (unsigned)PL_MAX(until - drawn, 0));
        drawn = until;
    }
    fputc('\n', summary->screen->file);
}

/* A helper thread's sleeping and waiting hold nothing up, so only those of workers count. */
static void print_breakdown(struct pl_summary *summary)
{
    PL_QUERY(sums, summary,
             "SELECT total(computing_s) AS computing, total(waiting_s * is_worker) AS waiting, "
             "total(synchronising_s * is_worker) AS synchronising, "
             "total(transferring_s) AS transferring, "
             "       total(io_s) AS io, total(asleep_s * is_worker) "
             "AS asleep, "
             "       total(startup_s) AS startup, total(switched_out_s) AS switched_out, "
             "(SELECT total(end_s - start_s) FROM unfinished WHERE selected(rank) AND kind NOT IN "
             "('io', 'startup', 'shutdown')) AS stuck FROM threads "
             "WHERE selected(rank)");
    if (!pl_next_row(sums))
        return;
    bool cut = summary->trace_is_cut;
    double stuck = pl_is_whole_run(summary->report->window) ? pl_number_in(sums, "stuck") : 0;
    double transferring = fmax(pl_number_in(sums, "transferring") - stuck, 0);
    stuck = fmin(stuck, pl_number_in(sums, "transferring") + pl_number_in(sums, "synchronising"));
    double synchronising = pl_number_in(sums, "transferring") +
                           pl_number_in(sums, "synchronising") - transferring - stuck;
    const struct slice slices[] = {
        {"computing", PL_STYLE_COMPUTING, pl_number_in(sums, "computing")},
        {cut ? "waiting (while traced)" : "waiting", PL_STYLE_WAITING,
         pl_number_in(sums, "waiting")},
        {cut ? "other communication" : "transferring", PL_STYLE_TRANSFERRING, transferring},
        {"synchronising", PL_STYLE_TRANSFERRING, synchronising},
        {"blocked at the end", PL_STYLE_WARNING, stuck},
        {"I/O", PL_STYLE_IO, pl_number_in(sums, "io")},
        {"asleep", PL_STYLE_FAINT, pl_number_in(sums, "asleep")}};
    for (size_t i = 0; i < PL_COUNT(slices); i++)
        summary->all_time += slices[i].seconds;
    summary->in_calls = pl_number_in(sums, "waiting") + transferring + synchronising + stuck;
    if (summary->all_time <= 0)
        return;
    print_slices(summary, slices, PL_COUNT(slices));
    pl_print_efficiency(summary);
    if (pl_number_in(sums, "startup") > 0)
        pl_print(summary->screen, PL_STYLE_FAINT,
                 "Not counted: %s a rank for starting and ending the runtime.\n",
                 pl_show_seconds(pl_number_in(sums, "startup") / summary->ranks).text);
    if (pl_number_in(sums, "switched_out") >= PL_SMALL_SHARE * summary->all_time)
        pl_print(summary->screen, PL_STYLE_FAINT,
                 "Counted in the above: %s switched out, ready but without a core.\n",
                 pl_show_share(pl_number_in(sums, "switched_out") / summary->all_time).text);
}

struct pl_error *pl_print_notices(struct pl_report *report)
{
    struct pl_summary summary = {.report = report, .screen = &report->screen};
    PL_QUERY(row, &summary, "SELECT * FROM notices");
    for (bool first = true; pl_next_row(row); first = false) {
        static const char label[] = "Note: ";
        fputs(first ? "\n" : "", report->screen.file);
        pl_print(&report->screen, PL_STYLE_WARNING, "%s", label);
        pl_print_wrapped(&report->screen, PL_STYLE_PLAIN, sizeof label - 1,
                         pl_text_in(row, "detail"));
    }
    return summary.error;
}

static void print_next_steps(struct pl_summary *summary)
{
    PL_QUERY(
        lines, summary,
        "SELECT count(*) AS paths, count(file) AS with_lines FROM paths WHERE kind = 'function' "
        "AND EXISTS (SELECT 1 FROM run WHERE overhead_s > 0)"); /* which imports lack */
    fputc('\n', summary->screen->file);
    if (pl_next_row(lines) && pl_count_in(lines, "paths") && !pl_count_in(lines, "with_lines"))
        pl_print(summary->screen, PL_STYLE_FAINT,
                 "The program has no debug information. For source lines, build it with -g,\n"
                 "or install its package of debug symbols.\n");
    PL_AUTO_FREE char *run = pl_quote_words((char *[]){summary->report->tables->run_path, NULL});
    const char *label = "More:";
    if (!pl_viewer_lack()) {
        pl_print(summary->screen, PL_STYLE_PLAIN, "More: parlens view %s\n", run);
        label = "     ";
    }
    pl_print(summary->screen, PL_STYLE_PLAIN, "%s parlens report %s %s\n", label, run,
             summary->is_parallel ? "causes" : "lines");
    pl_print(summary->screen, PL_STYLE_FAINT, "      (or %s)\n",
             summary->has_teams
                 ? "waits, critical, efficiency, flat, structure, lines, threads, traffic"
             : summary->is_parallel
                 ? "waits, critical, efficiency, flat, structure, lines, balance, traffic"
                 : "flat, tree, structure, memory, io");
    pl_print(summary->screen, PL_STYLE_FAINT,
             "      parlens whatif predicts what other changes would gain.\n");
}

struct pl_error *pl_print_summary(struct pl_report *report, const struct pl_view *view)
{
    struct pl_summary summary = {.report = report, .screen = &report->screen};
    print_heading(&summary);
    /* The times of a build for advice are not the program's. */
    if (!summary.error && pl_has_advice(report->tables)) {
        struct pl_error *error = pl_prepare_advice(report, NULL, NULL);
        pl_report_add_functions(report);
        fputc('\n', report->screen.file);
        return error ? error : pl_print_advice(report, view);
    }
    bool is_wrecked = pl_print_problems(&summary, PL_FATAL_KINDS);
    print_unfinished(&summary);
    print_breakdown(&summary);
    /* Advice on speed would only bury the reason for the job's end. */
    if (summary.all_time > 0 && is_wrecked) {
        pl_print_computing(&summary);
    } else if (summary.all_time > 0) {
        /* The findings are about the whole run. */
        bool is_whole = !report->ranks.count && pl_is_whole_run(report->window);
        bool is_explained = is_whole && pl_print_findings(&summary, TOP_FINDINGS) >
                                            summary.in_calls / summary.workers / 2;
        if (!is_explained)
            pl_print_waits(&summary);
        pl_print_computing(&summary);
        if (!is_explained)
            pl_print_transfers(&summary);
    }
    pl_print_problem_count(&summary, PL_FATAL_KINDS);
    if (!summary.error)
        summary.error = pl_print_notices(report);
    print_next_steps(&summary);
    return summary.error;
}
