#include "support/fixture.h"

#include <math.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/files.h"
#include "debug/rehearsal.h"

static struct {
    char *parent, *run, *file; /* further jobs are put beside the run */
    struct pl_tables *tables;
    pl_buffer answer;
} fixture;

void assert_no_error(struct pl_error *error)
{
    if (error)
        fail_msg("%s", error->message);
}

void assert_error_says(struct pl_error *error, const char *part)
{
    if (!error || !strstr(error->message, part))
        fail_msg("expected \"%s\" in: %s", part, error ? error->message : "(no error)");
    pl_error_destroy(error);
}

void check_within(double value, double expected, double margin, const char *what, int line)
{
    if (!(fabs(value - expected) <= margin))
        fail_msg("line %d: %s is %.12g, not %.12g", line, what, value, expected);
}

int forget_run(void **state)
{
    (void)state;
    pl_tables_close(fixture.tables);
    int result = fixture.parent && !pl_remove_tree(fixture.parent);
    free(fixture.parent);
    free(fixture.run);
    free(fixture.file);
    pl_buffer_deinit(&fixture.answer);
    memset(&fixture, 0, sizeof fixture);
    return result;
}

void given_plan(struct run_plan plan, const char *script)
{
    forget_run(NULL);
    const char *temporary = getenv("TMPDIR");
    fixture.parent = pl_format("%s/parlens-test-XXXXXX", temporary ? temporary : "/tmp");
    assert_non_null(mkdtemp(fixture.parent));
    fixture.run = pl_format("%s/app.parlens", fixture.parent);
    assert_int_equal(mkdir(fixture.run, 0700), 0);
    assert_no_error(invent_run(fixture.run, &plan, script));
}

void given(const char *script)
{
    given_plan((struct run_plan){0}, script);
}

const char *run_path(void)
{
    return fixture.run;
}

const char *run_file(const char *name)
{
    free(fixture.file);
    return fixture.file = pl_format("%s/%s", fixture.run, name);
}

struct pl_error *try_to_open(struct pl_fill_options options)
{
    pl_tables_close(fixture.tables);
    fixture.tables = NULL;
    return pl_tables_open(fixture.run, &options, false, &fixture.tables);
}

void open_window(int64_t from, int64_t to)
{
    assert_no_error(try_to_open((struct pl_fill_options){.window = {from * 1000, to * 1000}}));
}

void glance_and_branch(void)
{
    struct pl_tables *tables PL_CLEANUP(pl_tables_release) = NULL;
    struct pl_run *run PL_CLEANUP(pl_run_release) = NULL;
    pl_error_destroy(pl_tables_glance(fixture.run, &tables));
    pl_error_destroy(pl_run_open(fixture.run, NULL, &run));
    if (run && run->threads.count)
        free(pl_find_calls_before(run, &(struct pl_branch){run->threads.at[0], 3}));
}

static void add_column(sqlite3_stmt *statement, int column)
{
    int type = sqlite3_column_type(statement, column);
    if (type == SQLITE_FLOAT)
        pl_buffer_printf(&fixture.answer, "%.12g",
                         round(sqlite3_column_double(statement, column) * 1e9) / 1e3 + 0.0);
    else
        pl_buffer_printf(
            &fixture.answer, "%s",
            type == SQLITE_NULL ? "-" : (const char *)sqlite3_column_text(statement, column));
}

const char *answer(const char *sql)
{
    if (!fixture.tables)
        assert_no_error(try_to_open(WHOLE_RUN));
    sqlite3_stmt *statement = NULL;
    assert_no_error(pl_tables_prepare(fixture.tables, sql, &statement));
    fixture.answer.count = 0;
    for (const char *separator = ""; sqlite3_step(statement) == SQLITE_ROW; separator = "; ") {
        for (int column = 0; column < sqlite3_column_count(statement); column++) {
            pl_buffer_printf(&fixture.answer, "%s", column ? " " : separator);
            add_column(statement, column);
        }
    }
    if (sqlite3_finalize(statement) != SQLITE_OK)
        fail_msg("%s: %s", sql, sqlite3_errmsg(fixture.tables->database));
    return pl_buffer_text(&fixture.answer);
}

double answer_number(const char *sql)
{
    const char *text = answer(sql);
    char *end;
    double value = strtod(text, &end);
    if (end == text || *end)
        fail_msg("%s gave \"%s\", which is not one number", sql, text);
    return value;
}
