#include "compare/assertions.h"

#include <ctype.h>
#include <strings.h>

#include "base/buffer.h"
#include "base/text.h"

#define BLANKS " \t\r\f\v"

void pl_assertions_deinit(pl_assertions *assertions)
{
    PL_EACH (assertion, *assertions) {
        free(assertion->text);
        free(assertion->comment);
        free(assertion->failure);
    }
    PL_RELEASE(*assertions);
}

static bool is_in_word(char letter)
{
    return isalnum((unsigned char)letter) || letter == '_' || letter & 0x80;
}

/* The end of the word, quoted text or single character at `text`, which is not at its end. */
static const char *skip_token(const char *text)
{
    if (strchr("'\"`[", *text)) {
        const char *end = strchrnul(text + 1, *text == '[' ? ']' : *text);
        return end + (*end != '\0');
    }
    if (!is_in_word(*text))
        return text + 1;
    while (is_in_word(*text))
        text++;
    return text;
}

static bool is_word(const char *text, const char *word)
{
    return strncasecmp(text, word, strlen(word)) == 0 && !is_in_word(text[strlen(word)]);
}

/* NULL if nothing is left. */
static char *trimmed(const char *start, const char *end, const char *unwanted_ends)
{
    while (start < end && strchr(BLANKS, *start))
        start++;
    while (end > start && strchr(unwanted_ends, end[-1]))
        end--;
    return end > start ? pl_copy_span(start, (size_t)(end - start)) : NULL;
}

struct pl_error *pl_parse_assertions(const char *file, const char *text, pl_assertions *out)
{
    for (unsigned number = 1; *text; number++) {
        size_t length = strcspn(text, "\r\n");
        PL_AUTO_FREE char *line = pl_copy_span(text, length);
        text += length + (pl_starts_with(text + length, "\r\n") ? 2 : text[length] != '\0');
        const char *end = line;
        int depth = 0;
        for (; *end && *end != '#' && !pl_starts_with(end, "--") && depth >= 0;
             end = skip_token(end))
            depth += (*end == '(') - (*end == ')');
        if (depth)
            return pl_errorf("%s:%u: the brackets or quotes do not match; an assertion is one line",
                             file, number);
        char *expression = trimmed(line, end, BLANKS ";");
        if (expression)
            PL_PUSH(*out,
                    (struct pl_assertion){number, expression,
                                          trimmed(end + strspn(end, "#-"), line + length, BLANKS)});
    }
    return out->count ? NULL : pl_errorf("%s has no assertion; see parlens check --help", file);
}

static void add_value(pl_buffer *out, sqlite3_stmt *row, int column)
{
    int type = sqlite3_column_type(row, column);
    if (type == SQLITE_FLOAT)
        pl_buffer_printf(out, "%.9g", sqlite3_column_double(row, column));
    else if (type == SQLITE_NULL || type == SQLITE_BLOB)
        pl_buffer_printf(out, type == SQLITE_NULL ? "NULL" : "a blob");
    else
        pl_buffer_printf(out, type == SQLITE_TEXT ? "'%.200s'" : "%s",
                         sqlite3_column_text(row, column));
}

/* Adds the value of a query, or for one that stands for many rows, the first of them. False if it
 * cannot be run alone. */
static bool add_result(struct pl_tables *tables, const char *sql, bool is_set, pl_buffer *out,
                       bool *ignores_rows)
{
    sqlite3_stmt *row = NULL;
    if (pl_failed(pl_tables_prepare(tables, sql, &row)))
        return false;
    if (sqlite3_step(row) != SQLITE_ROW) {
        pl_buffer_printf(out, "(no row)");
    } else if (!is_set && sqlite3_column_count(row) == 1) {
        add_value(out, row, 0);
        *ignores_rows |= sqlite3_step(row) == SQLITE_ROW && !strcasestr(sql, "order by");
    } else {
        for (int column = 0; column < sqlite3_column_count(row); column++) {
            pl_buffer_printf(out, "%s%s = ", column ? ", " : "(", sqlite3_column_name(row, column));
            add_value(out, row, column);
        }
        pl_buffer_printf(out, sqlite3_step(row) == SQLITE_ROW ? "; and further rows)" : ")");
    }
    sqlite3_finalize(row);
    return true;
}

static const char *skip_brackets(const char *text)
{
    int depth = 0;
    do {
        depth += (*text == '(') - (*text == ')');
        text = skip_token(text);
    } while (*text && depth);
    return text;
}

static char *with_values(struct pl_tables *tables, const char *text, bool *ignores_rows)
{
    pl_buffer out = {0};
    const char *previous = "";
    for (const char *end; *text; text = end) {
        const char *inside = *text == '(' ? text + 1 + strspn(text + 1, BLANKS) : "";
        bool is_query = is_word(inside, "select") || is_word(inside, "with");
        end = is_query ? skip_brackets(text) : skip_token(text);
        PL_AUTO_FREE char *query = is_query ? trimmed(inside, end - 1, BLANKS) : NULL;
        bool is_set = is_word(previous, "exists") || is_word(previous, "in");
        if (!query || !add_result(tables, query, is_set, &out, ignores_rows))
            pl_buffer_add(&out, text, (size_t)(end - text));
        previous = strchr(BLANKS, *text) ? previous : text;
    }
    return pl_buffer_finish(&out);
}

/* SQLite would quietly answer with the events of the run itself. */
static bool reads_baseline_events(const char *text)
{
    for (; *text; text = skip_token(text)) {
        const char *name = text + (*text != '\'' && strchr("\"`[", *text));
        if (is_word(name, "baseline")) {
            name += strlen("baseline");
            if (is_word(name + strspn(name, BLANKS ".\"`[]"), "events"))
                return true;
        }
    }
    return false;
}

static struct pl_error *test(struct pl_tables *tables, struct pl_assertion *assertion)
{
    if (reads_baseline_events(assertion->text))
        return pl_errorf("a baseline has no table events; use baseline.profile");
    PL_AUTO_FREE char *whole = pl_format("(%s)", assertion->text);
    PL_AUTO_FREE char *sql = pl_format("SELECT %s", whole);
    sqlite3_stmt *row = NULL;
    struct pl_error *error = pl_tables_prepare(tables, sql, &row);
    if (error && strstr(error->message, "no such table: baseline.") &&
        !sqlite3_db_filename(tables->database, "baseline")) {
        pl_error_destroy(error);
        return pl_errorf("this needs another run; give one with --baseline");
    }
    if (error)
        return error;
    if (sqlite3_step(row) != SQLITE_ROW)
        error = pl_errorf("%s", sqlite3_errmsg(tables->database));
    bool holds = sqlite3_column_double(row, 0) != 0;
    sqlite3_finalize(row);
    if (error)
        return error;
    char *values = with_values(tables, is_word(assertion->text, "select") ? whole : assertion->text,
                               &assertion->ignores_rows);
    if (holds)
        free(values);
    else
        assertion->failure = values;
    return NULL;
}

struct pl_error *pl_test_assertions(const char *file, struct pl_tables *tables,
                                    pl_assertions *assertions)
{
    PL_EACH (assertion, *assertions) {
        struct pl_error *cause = test(tables, assertion);
        if (cause) {
            struct pl_error *error = pl_errorf("%s:%u: %s", file, assertion->line, cause->message);
            pl_error_destroy(cause);
            return error;
        }
    }
    return NULL;
}
