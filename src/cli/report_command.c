#include "base/text.h"
#include "cli/advice_view.h"
#include "cli/command.h"
#include "cli/metric_views.h"
#include "cli/selection.h"
#include "results/metrics.h"

enum {
    OPTION_RANKS,
    OPTION_TIME,
    OPTION_PHASE,
    OPTION_RAW,
    OPTION_ON_CPU,
    OPTION_ALL,
    OPTION_METRICS,
    OPTION_MEASURED,
    OPTION_CORES,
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
        error = pl_errorf("the run has none of those --ranks; its ranks are %s",
                          sqlite3_column_text(row, 1));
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
    struct pl_error *error = pl_parse_selection(options[OPTION_RANKS], options[OPTION_TIME],
                                                &report->ranks, &report->window);
    return error ? error : pl_parse_row_format(options[OPTION_FORMAT], &report->format);
}

static struct pl_error *find_phase(struct pl_tables *tables, const char *name,
                                   struct pl_window *window)
{
    sqlite3_stmt *row = NULL;
    struct pl_error *error =
        pl_tables_prepare(tables,
                          "SELECT min(start_s), max(end_s), (SELECT group_concat(DISTINCT name) "
                          "FROM phases) FROM phases WHERE name = ?",
                          &row);
    if (error)
        return error;
    sqlite3_bind_text(row, 1, name, -1, SQLITE_STATIC);
    sqlite3_step(row);
    int64_t from = pl_bounded_time(sqlite3_column_double(row, 0) * 1e9);
    int64_t to = pl_bounded_time(sqlite3_column_double(row, 1) * 1e9 + 1);
    *window = (struct pl_window){PL_MAX(window->from, from), PL_MIN(window->to, to)};
    if (!sqlite3_column_text(row, 2))
        error = pl_errorf("the run has no phases; a program begins one with parlens_phase");
    else if (sqlite3_column_type(row, 0) == SQLITE_NULL)
        error =
            pl_errorf("the run has no phase '%s'; it has %s", name, sqlite3_column_text(row, 2));
    else if (window->from >= window->to)
        error = pl_errorf("the phase '%s' lies outside --time", name);
    sqlite3_finalize(row);
    return error;
}

static struct pl_error *narrow_to_phase(const struct pl_arguments *arguments,
                                        struct pl_window *window)
{
    struct pl_tables *tables = NULL;
    struct pl_fill_options options = {.window = PL_WHOLE_RUN, .progress = pl_show_progress};
    struct pl_error *error = pl_tables_open(arguments->words[0], &options, false, &tables);
    pl_end_progress();
    error = error ? error : find_phase(tables, arguments->options[OPTION_PHASE], window);
    pl_tables_close(tables);
    return error;
}

static struct pl_error *report_with(const struct pl_arguments *arguments, struct pl_report *report)
{
    const struct pl_view *view = pl_views;
    const char *name = arguments->words[1];
    const char *metrics = arguments->options[OPTION_METRICS];
    struct pl_error *error = parse_options(arguments, report);
    if (error || (name && !metrics && (error = find_view(name, &view))))
        return error;
    if (arguments->options[OPTION_PHASE] && (error = narrow_to_phase(arguments, &report->window)))
        return error;
    if (view->is_of_whole_run && (report->ranks.count || !pl_is_whole_run(report->window)))
        return pl_errorf("the view %s is of the whole run; leave out --ranks, --time and --phase%s",
                         view->name,
                         pl_equal(view->name, "advice") ? "" : ", or use causes or critical");
    if (arguments->options[OPTION_ON_CPU] &&
        !pl_matches(view->name, "flat tree structure lines balance"))
        return pl_errorf("--on-cpu changes the times of functions and calls, and not the view %s; "
                         "use flat, tree, structure, lines or balance",
                         view->name);
    const char *measured = arguments->options[OPTION_MEASURED];
    const char *cores = arguments->options[OPTION_CORES];
    bool is_advice = pl_equal(view->name, "advice");
    if ((measured || cores) && !is_advice)
        return pl_errorf("--measured and --cores are for the view advice, and not %s", view->name);
    struct pl_fill_options options = {report->window, arguments->options[OPTION_RAW],
                                      pl_show_progress,
                                      .on_cpu = arguments->options[OPTION_ON_CPU]};
    error = pl_tables_open(arguments->words[0], &options, false, &report->tables);
    pl_end_progress();
    if (error || (error = pl_load_metrics(report->tables, metrics)))
        return error;
    if (is_advice && (error = pl_prepare_advice(report, measured, cores)))
        return error;
    pl_report_add_functions(report);
    if ((error = check_selection(report, arguments)))
        return error;
    return metrics ? pl_print_metrics(report, name) : pl_print_view(report, view);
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
        {[OPTION_RANKS] = PL_RANKS_OPTION,
         [OPTION_TIME] = PL_TIME_OPTION,
         [OPTION_PHASE] = {"phase", "NAME",
                           "only the time from the first start of this phase to its last end"},
         [OPTION_ON_CPU] = {"on-cpu", NULL,
                            "subtract time switched out from the times of functions and calls"},
         [OPTION_RAW] = {"raw", NULL, "times as measured, with the cost of measuring left in"},
         [OPTION_ALL] = {"all", NULL,
                         "every row and column of a table, with nothing shortened; csv and json "
                         "always have them"},
         [OPTION_METRICS] =
             {"metrics", "FILE",
              "show metrics of your own, written as CREATE VIEW statements; VIEW names one"},
         [OPTION_MEASURED] = {"measured", "RUN",
                              "for advice: take real times from this ordinary run of the program"},
         [OPTION_CORES] = {"cores", "N", "for advice: predict the speed-up on this many cores (8)"},
         [OPTION_FORMAT] = PL_FORMAT_OPTION},
    .explain = explain,
    .examples = "  parlens report solver-1.parlens\n"
                "  parlens report solver-1.parlens waits --ranks 0-3 --time 2:5\n"
                "  parlens report solver-1.parlens traffic --format csv > matrix.csv\n",
    .least_words = 1,
    .most_words = 2,
    .run = run_report,
};
