#include "cli/rows.h"

#include <math.h>

#include "base/buffer.h"
#include "base/json.h"
#include "base/text.h"
#include "base/units.h"

enum {
    ROWS_FOR_WIDTHS =
        1000, /* a longer table is printed as it comes, with the widths of its start */
    BAR_CELLS = 10,
    ROOMY_TEXT = 32, /* spare columns go before a text gets less than this */
    NARROWEST_TEXT = 12,
};

struct pl_error *pl_parse_row_format(const char *text, enum pl_row_format *out)
{
    static const char *const names[] = {"table", "csv", "json"};
    for (size_t i = 0; i < PL_COUNT(names); i++) {
        if (!text || strcasecmp(text, names[i]) == 0) {
            *out = (enum pl_row_format)i;
            return NULL;
        }
    }
    return pl_errorf("there is no format '%s'; use table, csv or json", text);
}

static struct pl_error *finish(sqlite3_stmt *statement, int status)
{
    struct pl_error *error = status == SQLITE_DONE
                                 ? NULL
                                 : pl_errorf("%s", sqlite3_errmsg(sqlite3_db_handle(statement)));
    sqlite3_finalize(statement);
    return error;
}

static bool is_number(sqlite3_stmt *statement, int column)
{
    int type = sqlite3_column_type(statement, column);
    return type == SQLITE_INTEGER || type == SQLITE_FLOAT;
}

/* The value as text, which the caller frees. */
static char *exact_text(sqlite3_stmt *statement, int column, int figures)
{
    pl_buffer text = {0};
    int type = sqlite3_column_type(statement, column);
    if (type == SQLITE_FLOAT) {
        pl_buffer_printf(&text, "%.*g", figures, sqlite3_column_double(statement, column));
        if (!strpbrk(pl_buffer_text(&text), ".en"))
            pl_buffer_printf(&text, ".0");
    } else if (type == SQLITE_BLOB) {
        const uint8_t *bytes = sqlite3_column_blob(statement, column);
        for (int i = 0; i < sqlite3_column_bytes(statement, column); i++)
            pl_buffer_printf(&text, "%02x", bytes[i]);
    } else if (type != SQLITE_NULL) {
        pl_buffer_add(&text, sqlite3_column_text(statement, column),
                      (size_t)sqlite3_column_bytes(statement, column));
    }
    return pl_buffer_finish(&text);
}

/* CSV and JSON */

enum {
    EXACT_FIGURES = 15
};

static void put_csv(FILE *file, const char *text, bool is_text)
{
    /* A spreadsheet would run text that starts like a formula. */
    bool formula = is_text && *text && strchr("=+-@\t\r", *text);
    bool quoted = formula || strpbrk(text, ",\"\r\n");
    fputs(formula ? "\"'" : quoted ? "\"" : "", file);
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', file);
        fputc(*text, file);
    }
    fputs(quoted ? "\"" : "", file);
}

static struct pl_error *print_csv(FILE *file, sqlite3_stmt *statement)
{
    int columns = sqlite3_column_count(statement);
    int status = sqlite3_step(statement);
    for (int i = 0; i < columns && (status == SQLITE_ROW || status == SQLITE_DONE); i++) {
        put_csv(file, sqlite3_column_name(statement, i), true);
        fputc(i + 1 < columns ? ',' : '\n', file);
    }
    for (; status == SQLITE_ROW; status = sqlite3_step(statement)) {
        for (int i = 0; i < columns; i++) {
            bool is_text = !is_number(statement, i);
            PL_AUTO_FREE char *text = exact_text(statement, i, EXACT_FIGURES);
            put_csv(file, text, is_text);
            fputc(i + 1 < columns ? ',' : '\n', file);
        }
    }
    return finish(statement, status);
}

static void put_json_text(FILE *file, const char *text)
{
    PL_AUTO_BUFFER quoted = {0};
    pl_json_text(&quoted, text);
    fwrite(quoted.at, 1, quoted.count, file);
}

static void put_json_value(FILE *file, sqlite3_stmt *statement, int column)
{
    int type = sqlite3_column_type(statement, column);
    bool infinite = type == SQLITE_FLOAT && !isfinite(sqlite3_column_double(statement, column));
    PL_AUTO_FREE char *text = exact_text(statement, column, EXACT_FIGURES);
    if (type == SQLITE_NULL || infinite)
        fputs("null", file);
    else if (type == SQLITE_INTEGER || type == SQLITE_FLOAT)
        fputs(text, file);
    else
        put_json_text(file, text);
}

static struct pl_error *print_json(FILE *file, sqlite3_stmt *statement)
{
    int status;
    bool first = true;
    for (; (status = sqlite3_step(statement)) == SQLITE_ROW; first = false) {
        fputs(first ? "[\n{" : ",\n{", file);
        for (int i = 0; i < sqlite3_column_count(statement); i++) {
            fputs(i ? ", " : "", file);
            put_json_text(file, sqlite3_column_name(statement, i));
            fputs(": ", file);
            put_json_value(file, statement, i);
        }
        fputc('}', file);
    }
    if (status == SQLITE_DONE)
        fputs(first ? "[]\n" : "\n]\n", file);
    return finish(statement, status);
}

/* Tables */

enum unit {
    UNIT_NONE,
    UNIT_SECONDS,
    UNIT_BYTES,
    UNIT_SHARE,
    UNIT_COUNT,
    UNIT_BAR
};

struct column {
    const char *name;
    char *heading;
    enum unit unit;
    unsigned width;
    bool has_numbers, has_values, left_out;
};

struct table {
    const struct pl_screen *screen;
    bool readable, fitted;
    const char *const *spare;
    PL_ARRAY(struct column) columns;
    pl_texts cells; /* the rows not printed yet */
};

static struct column describe_column(const char *name, bool readable)
{
    static const char *const endings[] = {"", "_s", "_b", "_p", "_n", "_bar"};
    struct column column = {.name = name, .heading = pl_copy_text(name)};
    for (size_t unit = 1; readable && unit < PL_COUNT(endings); unit++) {
        if (pl_ends_with(name, endings[unit])) {
            column.unit = (enum unit)unit;
            column.heading[strlen(name) - strlen(endings[unit])] = '\0';
        }
    }
    column.width = column.unit == UNIT_BAR ? BAR_CELLS : pl_text_width(column.heading);
    return column;
}

static char *cell_text(sqlite3_stmt *statement, int index, enum unit unit)
{
    enum {
        TABLE_FIGURES = 9
    };
    double value = is_number(statement, index) ? sqlite3_column_double(statement, index) : NAN;
    switch (isnan(value) ? UNIT_NONE : unit) {
    case UNIT_SECONDS:
        return pl_copy_text(pl_show_seconds(value).text);
    case UNIT_BYTES:
        return pl_copy_text(pl_show_bytes(value).text);
    case UNIT_SHARE:
        return pl_copy_text(pl_show_share(value).text);
    case UNIT_COUNT:
        return pl_copy_text(pl_show_count((uint64_t)sqlite3_column_int64(statement, index)).text);
    case UNIT_BAR:
        return pl_format("%*s", (int)lround(fmin(fmax(value, 0), 1) * BAR_CELLS), "");
    default:
        return exact_text(statement, index, TABLE_FIGURES);
    }
}

static void add_row(struct table *table, sqlite3_stmt *statement, bool may_widen)
{
    PL_EACH (column, table->columns) {
        int index = (int)(column - table->columns.at);
        column->has_numbers |= may_widen && is_number(statement, index);
        column->has_values |= may_widen && sqlite3_column_type(statement, index) != SQLITE_NULL;
        PL_PUSH(table->cells, cell_text(statement, index, column->unit));
        if (may_widen)
            column->width = PL_MAX(column->width, pl_text_width(PL_LAST(table->cells)));
    }
}

static bool is_shown(const struct table *table, const struct column *column)
{
    return !table->readable || (column->has_values && !column->left_out &&
                                (column->unit != UNIT_BAR || table->screen->is_terminal));
}

/* Whether the table would fit the terminal, if no text were wider than `longest_text`. */
static bool fits(const struct table *table, unsigned longest_text)
{
    unsigned total = 0;
    PL_EACH (column, table->columns)
        if (is_shown(table, column))
            total +=
                2 + (column->has_numbers ? column->width : PL_MIN(column->width, longest_text));
    return total <= table->screen->width + 2;
}

/* Returns whether any figures were lost. A bar only repeats one. */
static bool leave_out_spare_columns(struct table *table)
{
    bool lost = false;
    for (const char *const *name = table->spare; name && *name && !fits(table, ROOMY_TEXT);
         name++) {
        PL_EACH (column, table->columns) {
            if (is_shown(table, column) && pl_equal(column->name, *name)) {
                column->left_out = true;
                lost |= column->unit != UNIT_BAR;
            }
        }
    }
    return lost;
}

static void narrow_texts(struct table *table)
{
    unsigned longest = table->screen->width;
    while (longest > NARROWEST_TEXT && !fits(table, longest))
        longest--;
    PL_EACH (column, table->columns)
        if (!column->has_numbers)
            column->width = PL_MIN(column->width, longest);
}

/* With no cells, prints the headings. */
static void print_row(const struct table *table, char *const *cells)
{
    unsigned owed = 0; /* spaces are printed only before something */
    bool first = true;
    PL_EACH (column, table->columns) {
        if (!is_shown(table, column))
            continue;
        const char *whole = cells ? cells[column - table->columns.at] : column->heading;
        PL_AUTO_FREE char *text = !table->fitted ? pl_copy_text(whole)
                                  : whole[strspn(whole, "0123456789,-")]
                                      ? pl_shorten_name(whole, column->width)
                                      : pl_shorten_list(whole, column->width);
        unsigned spare = (unsigned)pl_excess(column->width, pl_text_width(text));
        bool to_right = column->has_numbers && column->unit != UNIT_BAR;
        owed += (first ? 0 : 2) + (to_right ? spare : 0);
        first = false;
        if (*text) {
            fprintf(table->screen->file, "%*s", (int)owed, "");
            owed = 0;
        }
        if (column->unit == UNIT_BAR && cells)
            pl_print_bar(table->screen, PL_STYLE_COMPUTING, (unsigned)strlen(text));
        else
            pl_print(table->screen, cells ? PL_STYLE_PLAIN : PL_STYLE_STRONG, "%s", text);
        owed += to_right ? 0 : spare;
    }
    fputc('\n', table->screen->file);
}

static void print_held_rows(struct table *table)
{
    for (size_t i = 0; i < table->cells.count; i += table->columns.count)
        print_row(table, &table->cells.at[i]);
    pl_texts_deinit(&table->cells);
}

static struct pl_error *print_table(struct table *table, sqlite3_stmt *statement, size_t limit)
{
    size_t rows = 0;
    int status = sqlite3_step(statement);
    for (int i = 0; i < sqlite3_column_count(statement); i++)
        PL_PUSH(table->columns,
                describe_column(sqlite3_column_name(statement, i), table->readable));
    for (; status == SQLITE_ROW && rows < PL_MIN(limit, ROWS_FOR_WIDTHS);
         status = sqlite3_step(statement), rows++)
        add_row(table, statement, true);
    bool lacks_columns = table->fitted && leave_out_spare_columns(table);
    if (table->fitted)
        narrow_texts(table);
    if (rows || (status == SQLITE_DONE && !table->readable))
        print_row(table, NULL);
    else if (status == SQLITE_DONE)
        pl_print(table->screen, PL_STYLE_PLAIN, "(none)\n");
    print_held_rows(table);
    for (; status == SQLITE_ROW; status = sqlite3_step(statement)) {
        if (rows++ < limit) {
            add_row(table, statement, false);
            print_held_rows(table);
        }
    }
    if (rows > limit)
        pl_print(table->screen, PL_STYLE_FAINT, "(%s more; --all shows them)\n",
                 pl_show_count(rows - limit).text);
    if (lacks_columns)
        pl_print(table->screen, PL_STYLE_FAINT,
                 "(a wider terminal, or --all, shows more columns)\n");
    PL_EACH (column, table->columns)
        free(column->heading);
    PL_RELEASE(table->columns);
    return finish(statement, status);
}

struct pl_error *pl_print_readable(const struct pl_screen *screen, sqlite3_stmt *statement,
                                   struct pl_layout layout)
{
    struct table table = {.screen = screen,
                          .readable = true,
                          .fitted = screen->is_terminal && !layout.whole,
                          .spare = layout.spare};
    return print_table(&table, statement, layout.whole ? SIZE_MAX : layout.most_rows);
}

struct pl_error *pl_print_rows(const struct pl_screen *screen, sqlite3_stmt *statement,
                               enum pl_row_format format)
{
    if (format == PL_ROWS_TABLE)
        return print_table(&(struct table){.screen = screen}, statement, SIZE_MAX);
    return format == PL_ROWS_CSV ? print_csv(screen->file, statement)
                                 : print_json(screen->file, statement);
}
