/* The assertions of `parlens check`: one SQL expression a line. */
#pragma once

#include "results/tables.h"

struct pl_assertion {
    unsigned line;
    char *text;
    char *comment;     /* what follows it on its line, or NULL */
    char *failure;     /* the text with the values of its queries; NULL if it holds */
    bool ignores_rows; /* a query that stands for one value has several, in no order */
};

typedef PL_ARRAY(struct pl_assertion) pl_assertions;

void pl_assertions_deinit(pl_assertions *assertions);

/* `file` is only for messages. */
struct pl_error *pl_parse_assertions(const char *file, const char *text, pl_assertions *out);

/* One that cannot be evaluated is an error, and no failure. */
struct pl_error *pl_test_assertions(const char *file, struct pl_tables *tables,
                                    pl_assertions *assertions);
