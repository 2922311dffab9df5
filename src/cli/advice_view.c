#include "cli/advice_view.h"

#include "base/parse.h"
#include "base/units.h"
#include "cli/command.h"
#include "cli/quote.h"
#include "cli/summary.h"
#include "results/outlook.h"

enum {
    USUAL_CORES = 8,
    MOST_CORES = 1 << 20,
    MOST_CHOSEN = 8,
    MOST_SERIAL = 6,
    MOST_ROWS = 25,
    HISTOGRAM_ROWS = 8
};

/* A row for each loop. `advice_for` has the number of cores. */
const char pl_advice_rows[] =
    "SELECT loop.name, loop.file, loop.line, loop.iterations, verdict, loop.parallelism, advice, "
    "    sum(time_s) AS time_s, total(share) AS share, total(own_share) AS own_share, "
    "    advice_for.cores, total(gain) AS gain, "
    "    (SELECT 1 / (1 - total(gain)) FROM advice_gains WHERE cores = advice_for.cores) "
    "        AS program_speedup "
    "FROM advice_for, loop_advice AS loop JOIN parallelism AS node USING (loop_id) "
    "JOIN advice_times USING (node_id) "
    "LEFT JOIN advice_gains AS gains ON gains.node_id = node.node_id "
    "    AND gains.cores = advice_for.cores "
    "GROUP BY loop_id ORDER BY total(gain) DESC, total(share) DESC, loop.file, loop.line";

static bool has_times(struct pl_tables *tables)
{
    sqlite3_stmt *row PL_CLEANUP(pl_finalize) = NULL;
    pl_failed(
        pl_tables_prepare(tables, "SELECT 1 FROM advice_times WHERE node_id AND time_s > 0", &row));
    return pl_next_row(row);
}

static struct pl_error *open_measured(const char *path, struct pl_tables **out)
{
    struct pl_fill_options options = {.window = PL_WHOLE_RUN, .progress = pl_show_progress};
    struct pl_error *error = pl_tables_open(path, &options, false, out);
    pl_end_progress();
    if (!error && pl_has_advice(*out))
        return pl_errorf("--measured %s is of a build for advice, whose times are not real; give a "
                         "run of the program's ordinary build, with -g",
                         path);
    return error;
}

struct pl_error *pl_prepare_advice(struct pl_report *report, const char *measured,
                                   const char *cores)
{
    uint64_t count = USUAL_CORES;
    if (cores && (!pl_parse_count(cores, &count) || !count || count > MOST_CORES))
        return pl_errorf("--cores needs a number from 1 to %d, not '%s'", MOST_CORES, cores);
    if (!pl_has_advice(report->tables))
        return pl_errorf("%s has no advice; build the program with 'parlens cc --advise -- "
                         "clang-19 ...', and let it run to its end",
                         report->tables->run_path);
    struct pl_tables *times PL_CLEANUP(pl_tables_release) = NULL;
    struct pl_error *error = measured ? open_measured(measured, &times) : NULL;
    error = error ? error : pl_revise_outlook(report->tables, times, (unsigned)count);
    if (!error && measured && !has_times(report->tables))
        return pl_errorf("--measured %s has no time in the lines that the advisor followed; it "
                         "must be of the same sources, built with -g, and run long enough to be "
                         "sampled",
                         measured);
    return error;
}

static void print_whole(struct pl_summary *summary)
{
    PL_QUERY(row, summary,
             "SELECT * FROM parallelism JOIN advice_times USING (node_id) WHERE node_id = 0");
    if (!pl_next_row(row))
        return;
    pl_print(summary->screen, PL_STYLE_STRONG, "Work %s, span %s: average parallelism %.1f\n",
             pl_show_count(pl_count_in(row, "work")).text,
             pl_show_count(pl_count_in(row, "span")).text, pl_number_in(row, "parallelism"));
    pl_print_wrapped(summary->screen, PL_STYLE_FAINT, 0,
                     pl_number_in(row, "time_s") > 0
                         ? "All verdicts are true for this input only. Times are those of the "
                           "measured run."
                         : "All verdicts are true for this input only. Shares are of work; "
                           "--measured RUN gives those of real time.");
}

static void print_loop(struct pl_summary *summary, sqlite3_stmt *row, const char *detail)
{
    static const char indent[] = "    ";
    PL_AUTO_FREE char *place =
        pl_describe_place("loop", pl_text_in(row, "name"), pl_text_in(row, "place"));
    pl_print(summary->screen, PL_STYLE_PLAIN, "  %s: %s of the run%s\n", place,
             pl_show_share(pl_number_in(row, "share")).text, detail);
    for (const char *rest = pl_text_in(row, "advice"); *rest; rest += *rest == '\n') {
        PL_AUTO_FREE char *line = pl_format("%.*s", (int)strcspn(rest, "\n"), rest);
        rest += strlen(line);
        fputs(indent, summary->screen->file);
        /* A directive stays whole, to be pasted. */
        if (*line == '#' || *line == '!')
            pl_print(summary->screen, PL_STYLE_STRONG, "%s\n", line);
        else
            pl_print_wrapped(summary->screen, PL_STYLE_FAINT, sizeof indent - 1, line);
    }
}

static void print_loops(struct pl_summary *summary)
{
    PL_AUTO_FREE char *sql =
        pl_format("SELECT *, place(file, line) AS place FROM (%s)", pl_advice_rows);
    PL_QUERY(row, summary, sql);
    bool is_all = summary->report->all_rows;
    int chosen = 0;
    for (; pl_next_row(row) && pl_number_in(row, "gain") > (is_all ? 0 : 0.001); chosen++) {
        if (!chosen)
            pl_print(summary->screen, PL_STYLE_STRONG,
                     "\nParallelise these, for a predicted speed-up of %.2f on %.0f cores:\n",
                     pl_number_in(row, "program_speedup"), pl_number_in(row, "cores"));
        PL_AUTO_FREE char *detail =
            pl_format(", saves %s", pl_show_share(pl_number_in(row, "gain")).text);
        if (is_all || chosen < MOST_CHOSEN)
            print_loop(summary, row, detail);
    }
    if (!chosen)
        pl_print(summary->screen, PL_STYLE_PLAIN, "\nNo loop would gain from a directive.\n");
    else if (!is_all && chosen > MOST_CHOSEN)
        pl_print(summary->screen, PL_STYLE_FAINT, "  And %d more; --all shows them.\n",
                 chosen - MOST_CHOSEN);
    PL_AUTO_FREE char *bound = pl_format(
        "%s WHERE verdict = 'serial' AND share >= %g ORDER BY own_share DESC, share DESC LIMIT %d",
        sql, is_all ? 0 : PL_SMALL_SHARE, is_all ? -1 : MOST_SERIAL);
    PL_QUERY(serial, summary, bound);
    for (bool is_first = true; pl_next_row(serial); is_first = false) {
        if (is_first)
            pl_print(summary->screen, PL_STYLE_STRONG,
                     "\nThese are serial as they are written, by the time of their own lines:\n");
        print_loop(summary, serial, "");
    }
}

static struct pl_error *print_tables(struct pl_report *report, const struct pl_view *view)
{
    fputc('\n', report->screen.file);
    struct pl_error *error = pl_print_view_query(
        report, view,
        "Routines and loops by unused parallelism: the share of the run that would go if all of "
        "theirs could be used, by tasks or a rewrite if not by a directive.",
        "SELECT total(share * (1 - 1.0 / min(cores, max(1, coalesce(node.parallelism, 1))))) AS "
        "unused_p, "
        "    total(share) AS share_p, sum(time_s) AS time_s, "
        "    round(total(node.work) / total(span), 1) AS parallelism, "
        "    sum(node.iterations) AS iterations_n, verdict, "
        "    CASE kind WHEN 'loop' THEN 'loop in ' ELSE '' END || node.name AS name, "
        "    place(node.file, node.line) AS line "
        "FROM advice_for, parallelism AS node JOIN advice_times USING (node_id) "
        "LEFT JOIN loop_advice USING (loop_id) WHERE node_id "
        "GROUP BY node.name, node.file, node.line, loop_id ORDER BY 1 DESC, 2 DESC, node.line",
        MOST_ROWS);
    if (error)
        return error;
    fputc('\n', report->screen.file);
    PL_AUTO_FREE char *sql =
        pl_format("SELECT min(step) AS [from step_n], round(avg(parallelism), 1) AS parallelism, "
                  "    avg(parallelism) / max(avg(parallelism)) OVER () AS _bar "
                  "FROM (SELECT *, ntile(%d) OVER (ORDER BY step) AS part "
                  "      FROM parallelism_over_time) GROUP BY part",
                  HISTOGRAM_ROWS);
    return pl_print_view_query(report, view, "Parallelism over the abstract machine's time.", sql,
                               HISTOGRAM_ROWS);
}

/* The summary of such a run is its first part. */
struct pl_error *pl_print_advice(struct pl_report *report, const struct pl_view *view)
{
    struct pl_summary summary = {.report = report, .screen = &report->screen};
    print_whole(&summary);
    print_loops(&summary);
    if (summary.error || view != pl_views)
        return summary.error ? summary.error : print_tables(report, view);
    struct pl_error *error = pl_print_notices(report);
    PL_AUTO_FREE char *run = pl_quote_words((char *[]){report->tables->run_path, NULL});
    pl_print(&report->screen, PL_STYLE_PLAIN,
             "\nMore: parlens report %s advice --measured RUN --cores N\n", run);
    return error;
}
