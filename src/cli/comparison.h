/* What `diff` and `scaling` share: their runs, and a database for what they find. */
#pragma once

#include "cli/rows.h"
#include "compare/tally.h"

struct pl_comparison {
    struct pl_tally tally;
    sqlite3 *database; /* with the functions of reports, and signed_time(seconds) */
    struct pl_screen screen;
    enum pl_row_format format;
    bool all_rows;
};

struct pl_error *pl_comparison_init(struct pl_comparison *comparison, const char *format,
                                    bool all_rows);
void pl_comparison_deinit(struct pl_comparison *comparison);

/* Also says, on standard error, what makes the run a doubtful one to compare. */
struct pl_error *pl_compare_run(struct pl_comparison *comparison, const char *path, unsigned group);

/* The rows as CSV or JSON; or for people, under a caption, unless there are none. */
struct pl_error *pl_print_comparison(struct pl_comparison *comparison, const char *caption,
                                     const char *sql, size_t most_rows);
