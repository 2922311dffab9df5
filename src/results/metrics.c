#include "results/metrics.h"

#include <ctype.h>
#include <strings.h>

#include "base/files.h"
#include "base/text.h"

char *pl_metric_query(const char *name)
{
    char *query = sqlite3_mprintf("SELECT * FROM \"%w\"", name);
    if (!query)
        pl_out_of_memory();
    char *copy = pl_copy_text(query);
    sqlite3_free(query);
    return copy;
}

/* Some statements, such as pragmas, act when they are prepared. */
static int allow_views(void *name, int action, const char *first, const char *second,
                       const char *schema, const char *view)
{
    (void)second, (void)schema, (void)view;
    if (action == SQLITE_CREATE_VIEW && !*(char **)name)
        *(char **)name = pl_copy_text(first);
    bool is_of_schema = first && pl_matches(first, "sqlite_master sqlite_schema");
    return action == SQLITE_CREATE_VIEW || is_of_schema ? SQLITE_OK : SQLITE_DENY;
}

static const char *skip_comments(const char *text)
{
    for (;;) {
        while (isspace((unsigned char)*text) || *text == ';')
            text++;
        const char *end = pl_starts_with(text, "/*") ? strstr(text + 2, "*/") : NULL;
        if (*text == '#' || pl_starts_with(text, "--"))
            text = strchrnul(text, '\n');
        else if (end)
            text = end + 2;
        else
            return text;
    }
}

static struct pl_error *define_next(struct pl_tables *tables, const char **text)
{
    PL_AUTO_FREE char *name = NULL;
    sqlite3_stmt *statement = NULL;
    sqlite3_set_authorizer(tables->database, allow_views, &name);
    int status = sqlite3_prepare_v2(tables->database, *text, -1, &statement, text);
    struct pl_error *error = NULL;
    if (status == SQLITE_AUTH ||
        (status == SQLITE_OK && (!name || sqlite3_stmt_isexplain(statement))))
        error = pl_errorf("a metric is written CREATE VIEW name AS SELECT ...;");
    else if (status == SQLITE_OK && strcasecmp(name, "events") == 0)
        error = pl_errorf("table events already exists");
    else if (status != SQLITE_OK || sqlite3_step(statement) != SQLITE_DONE)
        error = pl_errorf("%s", sqlite3_errmsg(tables->database));
    sqlite3_finalize(statement);
    sqlite3_set_authorizer(tables->database, NULL, NULL);
    if (error)
        return error;
    /* SQLite looks up a view's names only when it is used. */
    PL_AUTO_FREE char *query = pl_metric_query(name);
    if ((error = pl_tables_prepare(tables, query, &statement)))
        return error;
    sqlite3_finalize(statement);
    PL_PUSH(tables->metrics, pl_copy_text(name));
    return NULL;
}

static unsigned line_at(const char *text, const char *place)
{
    unsigned line = 1;
    for (; text < place; text++)
        line += *text == '\n';
    return line;
}

struct pl_error *pl_define_metrics(struct pl_tables *tables, const char *file, const char *text)
{
    pl_tables_unlock(tables);
    struct pl_error *error = NULL;
    for (const char *rest = text; !error && *(rest = skip_comments(rest));) {
        const char *start = rest;
        struct pl_error *cause = define_next(tables, &rest);
        error = cause ? pl_errorf("%s:%u: %s", file, line_at(text, start), cause->message) : NULL;
        pl_error_destroy(cause);
    }
    pl_tables_lock(tables);
    if (!error && !tables->metrics.count)
        return pl_errorf("%s defines no metric; write CREATE VIEW name AS SELECT ...;", file);
    return error;
}

struct pl_error *pl_load_metrics(struct pl_tables *tables, const char *file)
{
    PL_AUTO_FREE char *text = NULL;
    struct pl_error *error = file ? pl_read_typed_file(file, &text) : NULL;
    return error || !file ? error : pl_define_metrics(tables, file, text);
}
