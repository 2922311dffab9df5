/* The diagnosis: the efficiency, and the findings. */
#include "cli/summary.h"

#include "base/text.h"
#include "base/units.h"

enum {
    INDENT = 3
};

/* A run is called healthy from this efficiency on. */
static const double HEALTHY = 0.8;
/* A phase is named if it misses this much of the parallel part at either end. */
static const double MARGIN = 0.1;

void pl_print_efficiency(struct pl_summary *summary)
{
    const struct pl_report *report = summary->report;
    if (!summary->is_parallel || report->ranks.count || !pl_is_whole_run(report->window))
        return;
    PL_QUERY(row, summary, "SELECT value FROM efficiency ORDER BY rowid");
    double values[8] = {0};
    for (size_t i = 0; i < PL_COUNT(values) && pl_next_row(row); i++)
        values[i] = pl_number_in(row, "value");
    const char *times = summary->screen->unicode ? "×" : "x";
    pl_print(summary->screen, PL_STYLE_PLAIN,
             "parallel efficiency %.2f = balance %.2f %s serialisation %.2f %s transfer %.2f\n",
             values[0], values[1], times, values[2], times, values[3]);
    if (summary->has_teams && summary->ranks > 1)
        pl_print(summary->screen, PL_STYLE_PLAIN,
                 "%25s= between processes %.2f %s between threads %.2f\n", "", values[4], times,
                 values[7]);
}

static void add_phase(sqlite3_stmt *row, pl_buffer *out)
{
    double margin = MARGIN * (pl_number_in(row, "closed_s") - pl_number_in(row, "opened_s"));
    double start = pl_number_in(row, "start_s");
    double end = pl_number_in(row, "end_s");
    bool starts_late = start > pl_number_in(row, "opened_s") + margin;
    bool ends_early = end < pl_number_in(row, "closed_s") - margin;
    if (starts_late && ends_early)
        pl_buffer_printf(out, ", from %s to %s", pl_show_seconds(start).text,
                         pl_show_seconds(end).text);
    else if (starts_late)
        pl_buffer_printf(out, ", from %s on", pl_show_seconds(start).text);
    else if (ends_early)
        pl_buffer_printf(out, ", until %s", pl_show_seconds(end).text);
}

static void print_indented(const struct pl_summary *summary, enum pl_style style, const char *text)
{
    pl_print(summary->screen, PL_STYLE_PLAIN, "%*s", INDENT, "");
    pl_print_wrapped(summary->screen, style, INDENT, text);
}

static void print_finding(const struct pl_summary *summary, sqlite3_stmt *row)
{
    bool is_fault = !pl_equal(pl_text_in(row, "why"), "hot_code");
    PL_AUTO_FREE char *where =
        pl_describe_place(pl_text_in(row, "name"), "", pl_text_in(row, "place"));
    PL_AUTO_FREE char *ranks = pl_shorten_list(pl_text_in(row, "ranks"), PL_NAME_WIDTH / 2);
    PL_AUTO_BUFFER title = {0};
    pl_buffer_printf(&title, "%s%s%s", pl_text_in(row, "title"), *where ? " " : "", where);
    if (is_fault && summary->is_parallel && *ranks && !pl_count_in(row, "has_all_ranks"))
        pl_buffer_printf(&title, ", %s %s", pl_ranks_word(ranks), ranks);
    PL_AUTO_FREE char *threads = pl_shorten_list(pl_text_in(row, "threads"), PL_NAME_WIDTH / 2);
    if (is_fault && *threads && !pl_count_in(row, "has_all_threads"))
        pl_buffer_printf(&title, ", thread%s %s", strpbrk(threads, ",-") ? "s" : "", threads);
    if (is_fault)
        add_phase(row, &title);
    pl_print(summary->screen, PL_STYLE_STRONG, "\n%s. ", pl_text_in(row, "position"));
    pl_print_wrapped(summary->screen, PL_STYLE_STRONG, INDENT, pl_buffer_text(&title));
    print_indented(summary, PL_STYLE_PLAIN, pl_text_in(row, "evidence"));
    double gain = pl_number_in(row, "gain_s");
    double predicted = pl_number_in(row, "predicted_s");
    PL_AUTO_FREE char *outcome =
        pl_format("%s, the run would take %s (-%s).", pl_text_in(row, "fix"),
                  pl_show_seconds(predicted).text, pl_show_share(gain / (gain + predicted)).text);
    print_indented(summary, PL_STYLE_COMPUTING, outcome);
    if (is_fault)
        print_indented(summary, PL_STYLE_FAINT, pl_text_in(row, "advice"));
}

static void print_verdict(struct pl_summary *summary)
{
    PL_QUERY(row, summary, "SELECT value, ended FROM efficiency, run WHERE name = 'parallel'");
    if (!summary->is_parallel || !pl_next_row(row) ||
        !pl_equal(pl_text_in(row, "ended"), "finished"))
        return;
    fputc('\n', summary->screen->file);
    pl_print_wrapped(summary->screen, PL_STYLE_STRONG, 0,
                     pl_number_in(row, "value") >= HEALTHY
                         ? "The run is healthy: no fix to its parallelism would gain much."
                         : "No single fix to the run's parallelism would gain much.");
}

double pl_print_findings(struct pl_summary *summary, int most)
{
    PL_QUERY(
        row, summary,
        "WITH ends AS (SELECT total(time_s * (name = 'startup')) / ranks AS opened_s, "
        "    wall_s - total(time_s * (name IN ('shutdown', 'not_traced'))) / ranks AS closed_s "
        "    FROM account, run) "
        "SELECT *, place(file, line) AS place, count(*) OVER () AS found, "
        "    ranks = (SELECT rank_list(rank) FROM threads) AS has_all_ranks, "
        "    threads = (SELECT rank_list(thread) FROM threads WHERE is_worker) AS has_all_threads "
        "FROM findings, ends ORDER BY position");
    bool has_row = pl_next_row(row);
    bool has_fault = has_row && !pl_equal(pl_text_in(row, "why"), "hot_code");
    if (!has_fault)
        print_verdict(summary);
    double gain = 0;
    for (int shown = 0; has_row; shown++, has_row = pl_next_row(row)) {
        if (shown == most) {
            pl_print(summary->screen, PL_STYLE_FAINT, "\n(%s more in the view findings)\n",
                     pl_show_count(pl_count_in(row, "found") - (uint64_t)most).text);
            break;
        }
        print_finding(summary, row);
        gain += pl_number_in(row, "gain_s");
    }
    return has_fault ? gain : 0;
}

struct pl_error *pl_print_all_findings(struct pl_report *report, const struct pl_view *view)
{
    (void)view;
    struct pl_summary summary = {.report = report, .screen = &report->screen};
    PL_QUERY(run, &summary, "SELECT max(ranks, workers) AS ranks FROM run");
    summary.is_parallel = pl_next_row(run) && pl_count_in(run, "ranks") > 1;
    pl_print_wrapped(&report->screen, PL_STYLE_FAINT, 0,
                     "What to change, by what that alone would gain.");
    pl_print_findings(&summary, INT32_MAX);
    return summary.error;
}
