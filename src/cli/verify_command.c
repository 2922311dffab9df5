#include "base/units.h"
#include "cli/command.h"
#include "cli/problems.h"

enum {
    OPTION_STRICT,
    OPTION_FORMAT
};

static void print_verdict(struct pl_summary *summary, uint64_t errors, uint64_t warnings)
{
    if (errors + warnings) {
        pl_print(summary->screen, PL_STYLE_STRONG, "%s error%s, %s warning%s\n",
                 pl_show_count(errors).text, pl_plural(errors), pl_show_count(warnings).text,
                 pl_plural(warnings));
        pl_print_problems(summary, "*");
    } else {
        pl_print(summary->screen, PL_STYLE_PLAIN, "No problem was found.\n");
    }
    PL_QUERY(row, summary, "SELECT detail FROM unverified");
    for (bool is_first = true; pl_next_row(row); is_first = false) {
        static const char label[] = "Note: ";
        pl_print(summary->screen, PL_STYLE_WARNING, "%s%s", is_first ? "\n" : "", label);
        pl_print_wrapped(summary->screen, PL_STYLE_PLAIN, sizeof label - 1,
                         pl_text_in(row, "detail"));
    }
}

static struct pl_error *run_verify(const struct pl_arguments *arguments, int *status)
{
    struct pl_report report = {.screen = pl_screen_of(stdout)};
    struct pl_tables *tables PL_CLEANUP(pl_tables_release) = NULL;
    struct pl_fill_options options = {.window = PL_WHOLE_RUN, .progress = pl_show_progress};
    struct pl_error *error = pl_parse_row_format(arguments->options[OPTION_FORMAT], &report.format);
    if (error || (error = pl_tables_open(arguments->words[0], &options, false, &tables)))
        return error;
    pl_end_progress();
    report.tables = tables;
    pl_report_add_functions(&report);
    struct pl_summary summary = {&report, &report.screen};
    PL_QUERY(counts, &summary,
             "SELECT count(DISTINCT CASE severity WHEN 'error' THEN id END) AS errors, "
             "count(DISTINCT CASE severity WHEN 'warning' THEN id END) AS warnings FROM problems");
    if (!pl_next_row(counts))
        return summary.error;
    uint64_t errors = pl_count_in(counts, "errors");
    uint64_t warnings = pl_count_in(counts, "warnings");
    *status = errors || (warnings && arguments->options[OPTION_STRICT]);
    if (report.format == PL_ROWS_TABLE) {
        print_verdict(&summary, errors, warnings);
        return summary.error;
    }
    sqlite3_stmt *rows = pl_summary_prepare(&summary, "SELECT * FROM problems");
    return rows ? pl_print_rows(&report.screen, rows, report.format) : summary.error;
}

static void explain(FILE *out)
{
    fputs("\nErrors are crashes, deadlocks, deadlocks that buffering hid, collectives or types\n"
          "that do not match, and messages that are never received. Warnings are message\n"
          "races and requests that are never completed. The status is 1 if there is an error.\n",
          out);
}

const struct pl_command pl_verify_command = {
    .name = "verify",
    .usage = "RUN [OPTIONS]",
    .summary = "List the faults of a run: deadlocks, mismatches, races and leaks",
    .options = {[OPTION_STRICT] = {"strict", NULL, "a warning gives status 1 too"},
                [OPTION_FORMAT] = PL_FORMAT_OPTION},
    .explain = explain,
    .examples = "  parlens verify solver-1.parlens\n"
                "  parlens verify solver-1.parlens --strict --format json\n",
    .least_words = 1,
    .most_words = 1,
    .run = run_verify,
};
