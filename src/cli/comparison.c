#include "cli/comparison.h"

#include <math.h>

#include "base/units.h"
#include "results/functions.h"

static void signed_time(sqlite3_context *context, int count, sqlite3_value **values)
{
    (void)count;
    double seconds = sqlite3_value_double(values[0]);
    if (sqlite3_value_type(values[0]) == SQLITE_NULL)
        return;
    char *text = fabs(seconds) < 1e-9 ? pl_copy_text("0")
                                      : pl_format("%c%s", seconds < 0 ? '-' : '+',
                                                  pl_show_seconds(fabs(seconds)).text);
    sqlite3_result_text(context, text, -1, free);
}

struct pl_error *pl_comparison_init(struct pl_comparison *comparison, const char *format,
                                    bool all_rows)
{
    static pl_ranges all_ranks;
    *comparison = (struct pl_comparison){.screen = pl_screen_of(stdout), .all_rows = all_rows};
    if (sqlite3_open(":memory:", &comparison->database) != SQLITE_OK)
        pl_out_of_memory();
    pl_add_functions(comparison->database, &all_ranks);
    sqlite3_create_function(comparison->database, "signed_time", 1, SQLITE_UTF8, NULL, signed_time,
                            NULL, NULL);
    return pl_parse_row_format(format, &comparison->format);
}

void pl_comparison_deinit(struct pl_comparison *comparison)
{
    sqlite3_close(comparison->database);
    pl_tally_deinit(&comparison->tally);
}

struct pl_error *pl_compare_run(struct pl_comparison *comparison, const char *path, unsigned group)
{
    struct pl_error *error = pl_tally_run(&comparison->tally, path, group, pl_show_progress);
    pl_end_progress();
    if (error)
        return error;
    const struct pl_tallied_run *run = &PL_LAST(comparison->tally.runs);
    if (!run->is_finished)
        pl_say("note: %s has failed or not finished, so its time may be short", path);
    if (!run->is_traced_whole)
        pl_say("note: %s passed its trace limit; later waits count as time in calls", path);
    if (run->shares_cores)
        pl_say("note: %s had too few cores, which lengthens its times", path);
    return NULL;
}

struct pl_error *pl_print_comparison(struct pl_comparison *comparison, const char *caption,
                                     const char *sql, size_t most_rows)
{
    sqlite3_stmt *rows = NULL;
    if (sqlite3_prepare_v2(comparison->database, sql, -1, &rows, NULL) != SQLITE_OK)
        return pl_errorf("%s", sqlite3_errmsg(comparison->database));
    if (comparison->format != PL_ROWS_TABLE)
        return pl_print_rows(&comparison->screen, rows, comparison->format);
    if (sqlite3_step(rows) != SQLITE_ROW) {
        sqlite3_finalize(rows);
        return NULL;
    }
    sqlite3_reset(rows);
    fputc('\n', comparison->screen.file);
    pl_print_wrapped(&comparison->screen, PL_STYLE_FAINT, 0, caption);
    static const char *const spare[] = {"verdict", "ideal_s", "line", NULL};
    return pl_print_readable(&comparison->screen, rows,
                             (struct pl_layout){most_rows, spare, comparison->all_rows});
}
