#include <limits.h>

#include "base/parse.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/command.h"
#include "cli/comparison.h"
#include "compare/scaling.h"

enum {
    OPTION_WEAK,
    OPTION_SERIAL,
    OPTION_PREDICT,
    OPTION_FUNCTIONS,
    OPTION_ALL,
    OPTION_FORMAT
};

enum {
    FEW_ROWS = 6,
    MANY_ROWS = 40
};

#define LARGEST "(SELECT max(workers) FROM sizes WHERE runs)"

static void print_prediction(const struct pl_comparison *comparison, const char *no_prediction)
{
    sqlite3_stmt *row = NULL;
    sqlite3_prepare_v2(comparison->database,
                       "SELECT model, workers, time_s, low_s, high_s FROM sizes WHERE NOT runs", -1,
                       &row, NULL);
    PL_AUTO_FREE char *text =
        sqlite3_step(row) != SQLITE_ROW
            ? pl_format("No prediction: %s.", no_prediction)
            : pl_format("On p workers, the run takes about %s seconds. For %s, that predicts %s; "
                        "models that fit as well give %s to %s. None foresees a limit that these "
                        "runs have not met.",
                        sqlite3_column_text(row, 0), sqlite3_column_text(row, 1),
                        pl_show_seconds(sqlite3_column_double(row, 2)).text,
                        pl_show_seconds(sqlite3_column_double(row, 3)).text,
                        pl_show_seconds(sqlite3_column_double(row, 4)).text);
    sqlite3_finalize(row);
    fputc('\n', comparison->screen.file);
    pl_print_wrapped(&comparison->screen, PL_STYLE_PLAIN, 0, text);
}

static struct pl_error *print_losses(struct pl_comparison *comparison, const char *aspect,
                                     const char *caption, size_t most_rows)
{
    PL_AUTO_FREE char *sql = pl_format(
        "SELECT signed_time(lost_s) AS lost, time_s, ideal_s, stops_at AS [stops at], name, "
        "    place(file, line) AS line FROM parts WHERE aspect = '%s' AND workers = " LARGEST
        "    AND (%d OR lost_s >= 0.01 * (SELECT time_s FROM sizes WHERE workers = " LARGEST ")) "
        "ORDER BY lost_s DESC, name",
        aspect, comparison->all_rows);
    return pl_print_comparison(comparison, caption, sql, most_rows);
}

static struct pl_error *print_scaling(struct pl_comparison *comparison, struct pl_study study,
                                      bool of_functions, const char *no_prediction)
{
    if (comparison->format != PL_ROWS_TABLE)
        return pl_print_comparison(
            comparison, NULL,
            of_functions ? "SELECT * FROM parts ORDER BY workers DESC, lost_s DESC, name"
                         : "SELECT * FROM sizes",
            0);
    pl_print(&comparison->screen, PL_STYLE_STRONG, "%s scaling, against the %s\n",
             study.is_weak ? "Weak" : "Strong", study.has_serial ? "serial run" : "smallest size");
    struct pl_error *error = pl_print_comparison(
        comparison, "Mean run time by size.",
        "SELECT workers, ranks, runs, time_s, printf('%.2f', speedup) AS [speed-up], "
        "    efficiency AS efficiency_p, min(efficiency, 1) AS _bar FROM sizes WHERE runs",
        SIZE_MAX);
    size_t most_rows = of_functions ? MANY_ROWS : FEW_ROWS;
    if (error ||
        (error = print_losses(comparison, "function",
                              "What does not scale, at the largest size. Times are of the slowest "
                              "thread, without waits.",
                              most_rows)) ||
        (error = print_losses(comparison, "wait", "Waits, as a worker's mean.", most_rows)))
        return error;
    print_prediction(comparison, no_prediction);
    return NULL;
}

static struct pl_error *run_scaling(const struct pl_arguments *arguments, int *status)
{
    (void)status;
    const char *const *options = arguments->options;
    uint64_t predicted = 0;
    if (options[OPTION_PREDICT] &&
        (!pl_parse_count(options[OPTION_PREDICT], &predicted) || !predicted || predicted > INT_MAX))
        return pl_errorf("--predict '%s' is not a number of workers", options[OPTION_PREDICT]);
    struct pl_study study = {options[OPTION_WEAK], options[OPTION_SERIAL], (uint32_t)predicted};
    struct pl_comparison comparison PL_CLEANUP(pl_comparison_deinit);
    struct pl_error *error =
        pl_comparison_init(&comparison, options[OPTION_FORMAT], options[OPTION_ALL]);
    if (!error && study.has_serial)
        error = pl_compare_run(&comparison, options[OPTION_SERIAL], 0);
    for (int i = 0; i < arguments->word_count && !error; i++)
        error = pl_compare_run(&comparison, arguments->words[i], 1);
    const char *no_prediction = NULL;
    if (error ||
        (error = pl_write_scaling(&comparison.tally, study, comparison.database, &no_prediction)))
        return error;
    if (no_prediction && predicted && comparison.format != PL_ROWS_TABLE)
        pl_say("no prediction: %s", no_prediction);
    return print_scaling(&comparison, study, options[OPTION_FUNCTIONS], no_prediction);
}

const struct pl_command pl_scaling_command = {
    .name = "scaling",
    .usage = "RUN... [OPTIONS]",
    .summary = "Give speed-up and efficiency over sizes, and what stops scaling",
    .options = {[OPTION_WEAK] = {"weak", NULL, "the problem grows with the number of workers"},
                [OPTION_SERIAL] = {"serial", "RUN", "compare with this run, and not the smallest"},
                [OPTION_PREDICT] = {"predict", "WORKERS",
                                    "predict for this size, in place of twice the largest"},
                [OPTION_FUNCTIONS] = {"functions", NULL,
                                      "more functions; in csv and json, those in place of sizes"},
                [OPTION_ALL] = {"all", NULL, "functions that scale too"},
                [OPTION_FORMAT] = PL_FORMAT_OPTION},
    .examples = "  parlens scaling n4.parlens n8.parlens n16.parlens --predict 64\n"
                "  parlens scaling n*.parlens --serial plain.parlens --format csv\n",
    .least_words = 1,
    .most_words = INT_MAX,
    .run = run_scaling,
};
