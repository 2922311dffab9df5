/* The first screen. */
#include "cli/report.h"

#include <math.h>

#include "base/text.h"
#include "base/units.h"
#include "cli/quote.h"

enum {
    TOP_WAITS = 3,
    TOP_FUNCTIONS = 5,
    TOP_TRANSFERS = 3,
    MOST_UNFINISHED = 8,
    BAR_WIDTH = 60,
    NAME_WIDTH = 64
};

/* Less than this share of the time is not worth a line. */
static const double SMALL_SHARE = 0.01;

struct summary {
    struct pl_report *report;
    const struct pl_screen *screen;
    struct pl_error *error;
    double ranks;    /* selected and measured */
    double all_time; /* of their threads, without the runtime's start and end */
    bool is_parallel, trace_is_cut;
};

static void finalize(sqlite3_stmt **statement)
{
    sqlite3_finalize(*statement);
}

/* A statement that is finalised at the end of the scope. After an error it gives no rows. */
#define QUERY(name, summary, sql) sqlite3_stmt *name PL_CLEANUP(finalize) = prepare(summary, sql)

static sqlite3_stmt *prepare(struct summary *summary, const char *sql)
{
    sqlite3_stmt *statement = NULL;
    if (!summary->error)
        summary->error = pl_tables_prepare(summary->report->tables, sql, &statement);
    return statement;
}

static bool next_row(sqlite3_stmt *statement)
{
    return statement && sqlite3_step(statement) == SQLITE_ROW;
}

static int column_of(sqlite3_stmt *row, const char *name)
{
    int column = 0;
    while (column < sqlite3_column_count(row) && !pl_equal(sqlite3_column_name(row, column), name))
        column++;
    return column;
}

static double number(sqlite3_stmt *row, const char *name)
{
    return sqlite3_column_double(row, column_of(row, name));
}

static uint64_t whole_number(sqlite3_stmt *row, const char *name)
{
    return (uint64_t)sqlite3_column_int64(row, column_of(row, name));
}

/* Empty for NULL. */
static const char *text(sqlite3_stmt *row, const char *name)
{
    const char *value = (const char *)sqlite3_column_text(row, column_of(row, name));
    return value ? value : "";
}

static const char *ranks_word(const char *list)
{
    return strpbrk(list, ",-") ? "ranks" : "rank";
}

/* "MPI_Wait in exchange (halo.c:57)", of which any part but the first may be missing. Caller frees.
 */
static char *describe(const char *name, const char *caller, const char *place)
{
    PL_AUTO_FREE char *short_name = pl_shorten(name, NAME_WIDTH);
    PL_AUTO_FREE char *short_caller = pl_shorten(caller, NAME_WIDTH);
    return pl_format("%s%s%s%s%s%s", short_name, *caller ? " in " : "", short_caller,
                     *place ? " (" : "", place, *place ? ")" : "");
}

/* The launcher's words go first, and then the program's last arguments. Caller frees. */
static char *shorten_command(const char *command, const char *executable, unsigned width)
{
    const char *name = pl_base_name(executable);
    size_t length = strlen(name);
    for (const char *found = command;
         length && pl_text_width(command) > width && (found = strstr(found + 1, name));) {
        if (!strchr(" /", found[-1]) || (found[length] && found[length] != ' '))
            continue;
        return pl_shorten_end(found, width);
    }
    return pl_shorten(command, width);
}

static void print_heading(struct summary *summary)
{
    QUERY(run, summary,
          "SELECT *, (SELECT count(DISTINCT rank) FROM threads WHERE selected(rank)) AS shown, "
          "(SELECT value FROM environment WHERE key = 'executable') AS executable, "
          "(SELECT count(*) FROM notices WHERE name = 'dropped_events') AS cut FROM run");
    if (!next_row(run))
        return;
    const struct pl_report *report = summary->report;
    const char *dot = summary->screen->unicode ? " · " : ", ";
    uint64_t ranks = whole_number(run, "ranks");
    double wall = number(run, "wall_s");
    summary->ranks = number(run, "shown");
    summary->is_parallel = ranks > 1;
    summary->trace_is_cut =
        whole_number(run, "cut") && number(run, "traced_until_s") * 1e9 < (double)report->window.to;

    PL_AUTO_BUFFER facts = {0};
    pl_buffer_printf(&facts, "%s", dot);
    if (report->ranks.count)
        pl_buffer_printf(&facts, "%.0f of ", summary->ranks);
    pl_buffer_printf(&facts, "%s rank%s", pl_show_count(ranks).text, pl_plural(ranks));
    if (whole_number(run, "hosts") > 1)
        pl_buffer_printf(&facts, " on %s hosts", pl_show_count(whole_number(run, "hosts")).text);
    pl_buffer_printf(&facts, "%s%s", dot, pl_show_seconds(wall).text);
    if (!pl_is_whole_run(report->window))
        pl_buffer_printf(&facts, " from %s on",
                         pl_show_seconds((double)PL_MAX(report->window.from, 0) / 1e9).text);
    pl_buffer_printf(&facts, "%smeasuring cost %s", dot,
                     pl_show_share(wall > 0 ? number(run, "overhead_s") / wall : 0).text);
    unsigned room =
        (unsigned)pl_excess(summary->screen->width, pl_text_width(pl_buffer_text(&facts)) + 1);
    PL_AUTO_FREE char *command =
        shorten_command(text(run, "command"), text(run, "executable"), PL_MAX(room, 20));
    pl_print(summary->screen, PL_STYLE_STRONG, "%s", command);
    pl_print(summary->screen, PL_STYLE_PLAIN, "%s\n", pl_buffer_text(&facts));

    const char *ended = text(run, "ended");
    const char *status = text(run, "exit_status");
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

static void print_unfinished(struct summary *summary)
{
    QUERY(row, summary,
          "SELECT rank_list(rank) AS ranks, name, caller, place(file, line) AS place, max(end_s - "
          "start_s) AS longest, "
          "       CASE WHEN min(peer) = max(peer) AND count(peer) = count(*) THEN min(peer) END AS "
          "peer, count(*) OVER () AS groups "
          "FROM stored_unfinished JOIN paths USING (path_id) WHERE selected(rank) "
          "GROUP BY name, caller, file, line ORDER BY count(*), min(rank)");
    for (uint64_t shown = 0; next_row(row); shown++) {
        if (!shown)
            pl_print(summary->screen, PL_STYLE_STRONG, "\nCalls that had not returned\n");
        if (shown == MOST_UNFINISHED) {
            pl_print(summary->screen, PL_STYLE_FAINT, "  (%s more in the table unfinished)\n",
                     pl_show_count(whole_number(row, "groups") - shown).text);
            break;
        }
        PL_AUTO_FREE char *call =
            describe(text(row, "name"), text(row, "caller"), text(row, "place"));
        PL_AUTO_FREE char *ranks = pl_shorten(text(row, "ranks"), NAME_WIDTH / 2);
        PL_AUTO_FREE char *line =
            pl_format("%s %s: %s%s%s, for %s", ranks_word(ranks), ranks, call,
                      *text(row, "peer") ? ", with rank " : "", text(row, "peer"),
                      pl_show_seconds(number(row, "longest")).text);
        pl_print(summary->screen, PL_STYLE_PLAIN, "  ");
        pl_print_wrapped(summary->screen, PL_STYLE_PLAIN, 4, line);
    }
}

struct slice {
    const char *name;
    enum pl_style style;
    double seconds;
};

static void print_slices(struct summary *summary, const struct slice *slices, size_t count)
{
    const char *gap = "\n";
    for (size_t i = 0; i < count; i++) {
        double share = slices[i].seconds / summary->all_time;
        if (i && share < SMALL_SHARE / 10)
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

/* The sleep of a helper thread holds nothing up, so only that of each rank's first thread counts.
 */
static void print_breakdown(struct summary *summary)
{
    QUERY(sums, summary,
          "SELECT total(computing_s) AS computing, total(waiting_s) AS waiting, "
          "total(transferring_s) AS transferring, "
          "       total(io_s) AS io, total(CASE WHEN thread = 0 AND process = 0 THEN asleep_s END) "
          "AS asleep, "
          "       total(startup_s) AS startup, total(switched_out_s) AS switched_out FROM threads "
          "WHERE selected(rank)");
    if (!next_row(sums))
        return;
    bool cut = summary->trace_is_cut;
    const struct slice slices[] = {
        {"computing", PL_STYLE_COMPUTING, number(sums, "computing")},
        {cut ? "waiting (while traced)" : "waiting", PL_STYLE_WAITING, number(sums, "waiting")},
        {cut ? "other communication" : "transferring", PL_STYLE_TRANSFERRING,
         number(sums, "transferring")},
        {"I/O", PL_STYLE_IO, number(sums, "io")},
        {"asleep", PL_STYLE_FAINT, number(sums, "asleep")}};
    for (size_t i = 0; i < PL_COUNT(slices); i++)
        summary->all_time += slices[i].seconds;
    if (summary->all_time <= 0)
        return;
    print_slices(summary, slices, PL_COUNT(slices));
    if (number(sums, "startup") > 0)
        pl_print(summary->screen, PL_STYLE_FAINT,
                 "Not counted: %s a rank for starting and ending MPI.\n",
                 pl_show_seconds(number(sums, "startup") / summary->ranks).text);
    if (number(sums, "switched_out") >= SMALL_SHARE * summary->all_time)
        pl_print(summary->screen, PL_STYLE_FAINT,
                 "Counted in the above: %s switched out, ready but without a core.\n",
                 pl_show_share(number(sums, "switched_out") / summary->all_time).text);
}

static void print_entry(const struct summary *summary, enum pl_style style, double seconds,
                        const char *what)
{
    pl_print(summary->screen, style, "%6s", pl_show_share(seconds / summary->all_time).text);
    pl_print(summary->screen, PL_STYLE_PLAIN, " %8s  ",
             pl_show_seconds(seconds / summary->ranks).text);
    pl_print_wrapped(summary->screen, PL_STYLE_PLAIN, 17, what);
}

static void print_title(const struct summary *summary, const char *title)
{
    pl_print(summary->screen, PL_STYLE_STRONG, "\n%s", title);
    pl_print(summary->screen, PL_STYLE_FAINT, "%s\n",
             summary->ranks > 1 ? " (mean time a rank)" : "");
}

static const char *explain_pattern(const char *pattern)
{
    static const char *const phrases[][2] = {{"late_sender", "for a late sender"},
                                             {"late_receiver", "for a late receiver"},
                                             {"late_root", "for a late root"},
                                             {"early_root", "as root for late ranks"}};
    for (size_t i = 0; i < PL_COUNT(phrases); i++)
        if (pl_equal(pattern, phrases[i][0]))
            return phrases[i][1];
    return "for the last rank to arrive";
}

static void print_wait(const struct summary *summary, sqlite3_stmt *row)
{
    PL_AUTO_FREE char *call =
        describe(text(row, "name"), text(row, "called_from"), text(row, "place"));
    print_entry(summary, PL_STYLE_WAITING, number(row, "wait_s"), call);
    bool same_caller = pl_equal(text(row, "partner_called_from"), text(row, "called_from"));
    PL_AUTO_FREE char *partner =
        describe(text(row, "partner_name"), same_caller ? "" : text(row, "partner_called_from"),
                 text(row, "partner_place"));
    PL_AUTO_FREE char *ranks = pl_shorten(text(row, "ranks"), NAME_WIDTH / 2);
    bool several = strpbrk(ranks, ",-");
    bool mostly = number(row, "partner_s") >= 0.5 * number(row, "wait_s");
    PL_AUTO_FREE char *line =
        pl_format("%s %s %s %s; %s for rank %s to reach %s.", several ? "Ranks" : "Rank", ranks,
                  several ? "wait" : "waits", explain_pattern(text(row, "pattern")),
                  mostly ? "mostly" : "longest", text(row, "partner"), partner);
    pl_print(summary->screen, PL_STYLE_PLAIN, "%17s", "");
    pl_print_wrapped(summary->screen, PL_STYLE_FAINT, 17, line);
}

static void print_waits(struct summary *summary)
{
    PL_AUTO_FREE char *sql = pl_format(
        "SELECT *, place(file, line) AS place, place(partner_file, partner_line) AS partner_place "
        "FROM (%s)",
        pl_find_view("waits")->rows);
    QUERY(row, summary, sql);
    int shown = 0;
    for (; shown < TOP_WAITS && next_row(row) &&
           number(row, "wait_s") >= SMALL_SHARE * summary->all_time;
         shown++) {
        if (!shown)
            print_title(summary, "Where ranks wait");
        print_wait(summary, row);
    }
    if (!shown && summary->is_parallel)
        pl_print(summary->screen, PL_STYLE_PLAIN,
                 "\nNo call spent 1%% of the time waiting for another rank%s.\n",
                 summary->trace_is_cut ? " while it was traced" : "");
}

static void print_computing(struct summary *summary)
{
    QUERY(row, summary,
          "WITH own AS (SELECT *, self_s + switched_out_s AS time_s FROM stored_lines WHERE "
          "selected(rank)), "
          "by_rank AS (SELECT name, rank, total(time_s) AS time_s, total(min(asleep_s, self_s)) AS "
          "asleep_s FROM own GROUP BY name, rank), "
          "top AS (SELECT name, total(time_s) AS time_s, total(asleep_s) AS asleep_s, max(time_s) "
          "AS most, rank "
          "        FROM by_rank GROUP BY name ORDER BY 2 DESC LIMIT 10) "
          "SELECT *, (SELECT place(file, line) FROM own WHERE own.name = top.name GROUP BY file, "
          "line "
          "           ORDER BY line IS NULL, total(time_s) DESC) AS place FROM top");
    for (int shown = 0; shown < TOP_FUNCTIONS && next_row(row); shown++) {
        double seconds = number(row, "time_s");
        if (seconds < SMALL_SHARE * summary->all_time)
            break;
        if (!shown)
            print_title(summary, summary->is_parallel ? "Where they compute" : "Where it computes");
        PL_AUTO_FREE char *function = describe(text(row, "name"), "", text(row, "place"));
        PL_AUTO_BUFFER line = {0};
        pl_buffer_printf(&line, "%s%s", function,
                         number(row, "asleep_s") > seconds / 2 ? ", asleep" : "");
        double excess = number(row, "most") - seconds / summary->ranks;
        if (excess > 0.25 * seconds / summary->ranks &&
            excess * summary->ranks > 5 * SMALL_SHARE * summary->all_time)
            pl_buffer_printf(&line, "; uneven: %s on rank %s",
                             pl_show_seconds(number(row, "most")).text, text(row, "rank"));
        print_entry(summary, PL_STYLE_COMPUTING, seconds, pl_buffer_text(&line));
    }
}

static void print_transfers(struct summary *summary)
{
    QUERY(row, summary,
          "WITH spent AS (SELECT path_id, self_s AS time_s, calls, bytes_sent + bytes_received AS "
          "bytes, rank "
          "               FROM stored_profile WHERE calls "
          "               UNION ALL SELECT path_id, -wait_s, 0, 0, rank FROM stored_waits) "
          "SELECT name, caller, place(file, line) AS place, total(time_s) AS time_s, sum(calls) AS "
          "calls, total(bytes) AS bytes "
          "FROM spent JOIN paths USING (path_id) WHERE selected(rank) AND kind NOT IN ('startup', "
          "'shutdown') "
          "GROUP BY name, caller, file, line ORDER BY 4 DESC");
    for (int shown = 0; shown < TOP_TRANSFERS && next_row(row); shown++) {
        if (number(row, "time_s") < 3 * SMALL_SHARE * summary->all_time)
            break;
        if (!shown)
            print_title(summary, "Other time in calls");
        uint64_t calls = whole_number(row, "calls");
        PL_AUTO_FREE char *call =
            describe(text(row, "name"), text(row, "caller"), text(row, "place"));
        PL_AUTO_BUFFER line = {0};
        pl_buffer_printf(&line, "%s: %s call%s", call, pl_show_count(calls).text, pl_plural(calls));
        if (number(row, "bytes") >= (double)calls)
            pl_buffer_printf(&line, " of %s",
                             pl_show_bytes(number(row, "bytes") / (double)calls).text);
        print_entry(summary, PL_STYLE_TRANSFERRING, number(row, "time_s"), pl_buffer_text(&line));
    }
}

struct pl_error *pl_print_notices(struct pl_report *report)
{
    struct summary summary = {.report = report, .screen = &report->screen};
    QUERY(row, &summary, "SELECT * FROM notices");
    for (bool first = true; next_row(row); first = false) {
        static const char label[] = "Note: ";
        fputs(first ? "\n" : "", report->screen.file);
        pl_print(&report->screen, PL_STYLE_WARNING, "%s", label);
        pl_print_wrapped(&report->screen, PL_STYLE_PLAIN, sizeof label - 1, text(row, "detail"));
    }
    return summary.error;
}

static void print_next_steps(struct summary *summary)
{
    QUERY(lines, summary,
          "SELECT count(*) AS paths, count(file) AS with_lines FROM paths WHERE kind = 'function'");
    fputc('\n', summary->screen->file);
    if (next_row(lines) && whole_number(lines, "paths") && !whole_number(lines, "with_lines"))
        pl_print(summary->screen, PL_STYLE_FAINT,
                 "The program has no debug information. Build it with -g to get source lines.\n");
    PL_AUTO_FREE char *run = pl_quote_words((char *[]){summary->report->tables->run_path, NULL});
    pl_print(summary->screen, PL_STYLE_PLAIN, "More: parlens report %s %s\n", run,
             summary->is_parallel ? "waits" : "lines");
    pl_print(summary->screen, PL_STYLE_FAINT, "      (or %s)\n",
             summary->is_parallel ? "flat, tree, lines, balance, ranks, traffic" : "flat, tree");
}

struct pl_error *pl_print_summary(struct pl_report *report, const struct pl_view *view)
{
    (void)view;
    struct summary summary = {.report = report, .screen = &report->screen};
    print_heading(&summary);
    print_unfinished(&summary);
    print_breakdown(&summary);
    if (summary.all_time > 0) {
        print_waits(&summary);
        print_computing(&summary);
        print_transfers(&summary);
    }
    if (!summary.error)
        summary.error = pl_print_notices(report);
    print_next_steps(&summary);
    return summary.error;
}
