/* Prints the rows of a query as a table, CSV or JSON. */
#pragma once

#include <sqlite3.h>

#include "base/error.h"
#include "cli/terminal.h"

enum pl_row_format {
    PL_ROWS_TABLE,
    PL_ROWS_CSV,
    PL_ROWS_JSON
};

/* NULL gives the table. */
struct pl_error *pl_parse_row_format(const char *text, enum pl_row_format *out);

/* Both step the statement to its end, and finalise it. Values are exact. */
struct pl_error *pl_print_rows(const struct pl_screen *screen, sqlite3_stmt *statement,
                               enum pl_row_format format);

struct pl_layout {
    size_t most_rows; /* the number of further rows is said */
    const char *const
        *spare; /* the columns that a narrow terminal goes without, first to last, and then NULL */
    bool whole; /* nothing is left out or shortened, whatever the above say */
};

/* A table for reading. The ending of a column's name says how to show its numbers, and is left out
 * of the heading: _s seconds, _b bytes, _p a share, _bar a bar (on terminals only), _n a count. A
 * column that is all NULL is left out. */
struct pl_error *pl_print_readable(const struct pl_screen *screen, sqlite3_stmt *statement,
                                   struct pl_layout layout);
