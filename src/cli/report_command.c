#include "base/parse.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/report.h"

enum {
    OPTION_RANKS,
    OPTION_TIME,
    OPTION_RAW,
    OPTION_ALL,
    OPTION_FORMAT
};

static struct pl_error *find_view(const char *name, const struct pl_view **out)
{
    if ((*out = pl_find_view(name)))
        return NULL;
    struct pl_suggestion suggestion = {.typed = name};
    PL_AUTO_BUFFER names = {0};
    for (const struct pl_view *view = pl_views; view->name; view++) {
        pl_suggest(&suggestion, view->name);
        pl_buffer_printf(&names, "%s%s", names.count ? ", " : "", view->name);
    }
    if (suggestion.best)
        return pl_errorf("there is no view '%s'; did you mean '%s'?", name, suggestion.best);
    return pl_errorf("there is no view '%s'; choose from %s", name, pl_buffer_text(&names));
}

/* An end that is left out keeps its value. */
static bool parse_moment(const char *text, size_t length, int64_t *out)
{
    PL_AUTO_FREE char *word = pl_copy_span(text, length);
    double seconds;
    if (length && !pl_parse_real(word, &seconds))
        return false;
    if (length)
        *out = pl_bounded_time(seconds * 1e9 + 0.5);
    return true;
}

static struct pl_error *parse_window(const char *text, struct pl_window *window)
{
    const char *colon = strchr(text, ':');
    if (!colon || !parse_moment(text, (size_t)(colon - text), &window->from) ||
        !parse_moment(colon + 1, strlen(colon + 1), &window->to))
        return pl_errorf("--time '%s' is not FROM:TO in seconds, such as 1.5:4", text);
    return window->from < window->to
               ? NULL
               : pl_errorf("--time %s is empty; FROM must be less than TO", text);
}

static struct pl_error *check_selection(struct pl_report *report,
                                        const struct pl_arguments *arguments)
{
    sqlite3_stmt *row = NULL;
    struct pl_error *error =
        pl_tables_prepare(report->tables,
                          "SELECT count(CASE WHEN selected(rank) THEN 1 END), rank_list(rank), "
                          "max(traced_until_s), max(end_s) FROM threads",
                          &row);
    if (error)
        return error;
    sqlite3_step(row);
    double from = (double)report->window.from / 1e9;
    if (report->ranks.count && !sqlite3_column_int(row, 0))
        error = pl_errorf("the run has none of --ranks %s; its ranks are %s",
                          arguments->options[OPTION_RANKS], sqlite3_column_text(row, 1));
    else if (from >= sqlite3_column_double(row, 3))
        error = pl_errorf("--time %s starts after the run, which took %.3g s",
                          arguments->options[OPTION_TIME], sqlite3_column_double(row, 3));
    else if (from >= sqlite3_column_double(row, 2))
        error = pl_errorf("--time %s needs a trace, and that ends at %.3g s; run again with a "
                          "higher --trace-limit",
                          arguments->options[OPTION_TIME], sqlite3_column_double(row, 2));
    sqlite3_finalize(row);
    return error;
}

static struct pl_error *parse_options(const struct pl_arguments *arguments,
                                      struct pl_report *report)
{
    const char *const *options = arguments->options;
    report->all_rows = options[OPTION_ALL];
    if (options[OPTION_RANKS] && !pl_ranges_parse(options[OPTION_RANKS], &report->ranks))
        return pl_errorf("--ranks '%s' is not a list such as 0-3,8", options[OPTION_RANKS]);
    struct pl_error *error =
        options[OPTION_TIME] ? parse_window(options[OPTION_TIME], &report->window) : NULL;
    return error ? error : pl_parse_row_format(options[OPTION_FORMAT], &report->format);
}

static struct pl_error *report_with(const struct pl_arguments *arguments, struct pl_report *report)
{
    const struct pl_view *view = pl_views;
    struct pl_error *error = parse_options(arguments, report);
    if (error || (arguments->word_count > 1 && (error = find_view(arguments->words[1], &view))))
        return error;
    if (view->is_of_whole_run && (report->ranks.count || !pl_is_whole_run(report->window)))
        return pl_errorf("the view %s is of the whole run; leave out --ranks and --time, or use "
                         "causes or critical",
                         view->name);
    struct pl_fill_options options = {report->window, arguments->options[OPTION_RAW],
                                      pl_show_progress};
    error = pl_tables_open(arguments->words[0], &options, false, &report->tables);
    pl_end_progress();
    if (error)
        return error;
    pl_report_add_functions(report);
    return (error = check_selection(report, arguments)) ? error : pl_print_view(report, view);
}

static struct pl_error *run_report(const struct pl_arguments *arguments, int *status)
{
    (void)status;
    struct pl_report report = {.screen = pl_screen_of(stdout), .window = PL_WHOLE_RUN};
    struct pl_error *error = report_with(arguments, &report);
    pl_tables_close(report.tables);
    pl_ranges_deinit(&report.ranks);
    return error;
}

static void explain(FILE *out)
{
    fputs("\nViews:\n", out);
    for (const struct pl_view *view = pl_views; view->name; view++)
        fprintf(out, "  %-12s %s%s\n", view->name, view->help,
                view == pl_views ? " (the default)" : "");
}

const struct pl_command pl_report_command = {
    .name = "report",
    .usage = "RUN [VIEW] [OPTIONS]",
    .summary = "Show a view of a run, finished or not",
    .options =
        {[OPTION_RANKS] = {"ranks", "LIST", "only these ranks, such as 0-3,8"},
         [OPTION_TIME] = {"time", "FROM:TO",
                          "only this stretch, in seconds from the start; an end may be left out"},
         [OPTION_RAW] = {"raw", NULL, "times as measured, with the cost of measuring left in"},
         [OPTION_ALL] = {"all", NULL,
                         "every row and column of a table, with nothing shortened; csv and json "
                         "always have them"},
         [OPTION_FORMAT] = PL_FORMAT_OPTION},
    .explain = explain,
    .examples = "  parlens report solver-1.parlens\n"
                "  parlens report solver-1.parlens waits --ranks 0-3 --time 2:5\n"
                "  parlens report solver-1.parlens traffic --format csv > matrix.csv\n",
    .least_words = 1,
    .most_words = 2,
    .run = run_report,
};
