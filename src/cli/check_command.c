#include "base/files.h"
#include "base/units.h"
#include "cli/command.h"
#include "cli/rows.h"
#include "cli/staging.h"
#include "compare/junit.h"
#include "exchange/output.h"
#include "results/metrics.h"
#include "results/writer.h"

enum {
    OPTION_BASELINE,
    OPTION_JUNIT,
    OPTION_METRICS,
    OPTION_FORMAT
};

static struct pl_error *open_run(const char *path, const char *metrics, struct pl_tables **out)
{
    struct pl_fill_options options = {.window = PL_WHOLE_RUN, .progress = pl_show_progress};
    struct pl_error *error = pl_tables_open(path, &options, false, out);
    pl_end_progress();
    sqlite3_stmt *row = NULL;
    if (error ||
        (error = pl_tables_prepare(*out, "SELECT 1 FROM run WHERE ended != 'finished'", &row)))
        return error;
    if (sqlite3_step(row) == SQLITE_ROW)
        pl_say("note: %s has failed or not finished, so its time may be short", path);
    sqlite3_finalize(row);
    return pl_load_metrics(*out, metrics);
}

static struct pl_error *write_bytes(const char *path, void *context)
{
    const pl_buffer *bytes = context;
    struct pl_output output;
    struct pl_error *error = pl_output_open(path, false, &output);
    if (error)
        return error;
    pl_buffer_add(&output.bytes, bytes->at, bytes->count);
    return pl_output_close(&output);
}

static void print_failures(const char *file, const pl_assertions *assertions, size_t failures)
{
    struct pl_screen screen = pl_screen_of(stdout);
    PL_EACH (assertion, *assertions) {
        if (!assertion->failure)
            continue;
        pl_print(&screen, PL_STYLE_WARNING, "%s:%u: failed", file, assertion->line);
        pl_print(&screen, PL_STYLE_PLAIN, "%s%s\n", assertion->comment ? ": " : "",
                 assertion->comment ? assertion->comment : "");
        pl_print(&screen, PL_STYLE_PLAIN, "    tested: %s\n", assertion->text);
        pl_print(&screen, PL_STYLE_PLAIN, "    found:  %s\n", assertion->failure);
    }
    pl_print(&screen, PL_STYLE_STRONG, "%zu of %zu assertion%s held\n",
             assertions->count - failures, assertions->count, pl_plural(assertions->count));
}

static struct pl_error *print_all(const pl_assertions *assertions, enum pl_row_format format)
{
    struct pl_writer writer = {0};
    if (sqlite3_open(":memory:", &writer.database) != SQLITE_OK)
        pl_out_of_memory();
    sqlite3 *database = writer.database;
    pl_writer_execute(&writer, "CREATE TABLE checks (line, assertion, comment, holds, failure)");
    PL_EACH (assertion, *assertions)
        PL_INSERT(&writer, "checks", pl_integer(assertion->line), pl_text(assertion->text),
                  pl_text(assertion->comment), pl_integer(!assertion->failure),
                  pl_text(assertion->failure));
    struct pl_error *error = pl_writer_finish(&writer);
    struct pl_screen screen = pl_screen_of(stdout);
    sqlite3_stmt *rows = NULL;
    if (!error) {
        sqlite3_prepare_v2(database, "SELECT * FROM checks", -1, &rows, NULL);
        error = pl_print_rows(&screen, rows, format);
    }
    sqlite3_close(database);
    return error;
}

static struct pl_error *test_file(const struct pl_arguments *arguments, pl_assertions *out)
{
    const char *const *options = arguments->options;
    const char *file = arguments->words[1];
    PL_AUTO_FREE char *text = NULL;
    struct pl_tables *tables PL_CLEANUP(pl_tables_release) = NULL;
    struct pl_tables *baseline PL_CLEANUP(pl_tables_release) = NULL;
    struct pl_error *error = pl_read_typed_file(file, &text);
    if (error || (error = pl_parse_assertions(file, text, out)) ||
        (error = open_run(arguments->words[0], options[OPTION_METRICS], &tables)))
        return error;
    if (options[OPTION_BASELINE] &&
        ((error = open_run(options[OPTION_BASELINE], options[OPTION_METRICS], &baseline)) ||
         (error = pl_tables_add_baseline(tables, baseline))))
        return error;
    return pl_test_assertions(file, tables, out);
}

static struct pl_error *run_check(const struct pl_arguments *arguments, int *status)
{
    const char *junit = arguments->options[OPTION_JUNIT];
    pl_assertions assertions PL_CLEANUP(pl_assertions_deinit) = {0};
    enum pl_row_format format;
    struct pl_error *error = pl_parse_row_format(arguments->options[OPTION_FORMAT], &format);
    if (error || (error = test_file(arguments, &assertions)))
        return error;
    size_t failures = 0;
    PL_EACH (assertion, assertions) {
        failures += assertion->failure != NULL;
        if (assertion->ignores_rows)
            pl_say("warning: %s:%u: a query has several rows, and SQL tests only the first; use "
                   "max(), sum() or NOT EXISTS",
                   arguments->words[1], assertion->line);
    }
    *status = failures > 0;
    if (format == PL_ROWS_TABLE)
        print_failures(arguments->words[1], &assertions, failures);
    else
        error = print_all(&assertions, format);
    if (error || !junit)
        return error;
    PL_AUTO_BUFFER xml = {0};
    pl_put_junit(arguments->words[1], &assertions, &xml);
    fflush(stdout);
    return pl_stage(junit, false, junit, write_bytes, &xml);
}

static void explain(FILE *out)
{
    fputs("\nEach line of FILE is a SQL expression that must be true; # starts a comment:\n"
          "  (SELECT value FROM efficiency WHERE name = 'load_balance') > 0.9\n"
          "  (SELECT wall_s FROM run) < 1.1 * (SELECT wall_s FROM baseline.run)\n\n"
          "The status is 1 if one is false or NULL. parlens query --help lists the tables.\n",
          out);
}

const struct pl_command pl_check_command = {
    .name = "check",
    .usage = "RUN FILE [OPTIONS]",
    .summary = "Test assertions about a run's performance, as in CI",
    .options = {[OPTION_BASELINE] = {"baseline", "RUN", "its tables are baseline.run and so on"},
                [OPTION_JUNIT] = {"junit", "FILE", "also write the results as JUnit XML"},
                [OPTION_METRICS] = PL_METRICS_OPTION,
                [OPTION_FORMAT] = PL_FORMAT_OPTION},
    .explain = explain,
    .examples = "  parlens check solver-1.parlens limits.sql\n"
                "  parlens check new.parlens limits.sql --baseline old.parlens --junit out.xml\n",
    .least_words = 2,
    .most_words = 2,
    .run = run_check,
};
