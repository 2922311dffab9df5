/* What the views of a report share. Every figure that they show is a query of the tables. */
#pragma once

#include "cli/rows.h"
#include "results/functions.h"
#include "results/tables.h"

struct pl_report {
    struct pl_tables *tables;
    struct pl_screen screen;
    enum pl_row_format format;
    pl_ranges ranks; /* none for all */
    struct pl_window window;
    bool all_rows;
};

struct pl_view {
    const char *name, *help;
    /* The rows of CSV and JSON. */
    const char *rows;
    /* For people: a sentence, and a query of `rows` for pl_print_readable; or a function. */
    const char *caption, *readable;
    struct pl_error *(*print)(struct pl_report *report, const struct pl_view *view);
    const char *spare[7]; /* as in pl_layout */
    bool is_of_whole_run; /* it cannot be limited to ranks or a time */
};

/* Up to the first without a name. The summary is the first. */
extern const struct pl_view pl_views[];

/* NULL if there is none. */
const struct pl_view *pl_find_view(const char *name);

static inline void pl_report_add_functions(struct pl_report *report)
{
    pl_add_functions(report->tables->database, &report->ranks);
}

#define PL_ALL_TIME "(SELECT total(self_s) FROM stored_profile WHERE selected(rank))"

/* Ends a WITH clause whose table `merged` is a tree, and gives each row before its children, and
 * those by falling time. */
#define PL_IN_TREE_ORDER(id)                                                              \
    "placed AS (SELECT " id ", parent_id, printf('%07d', row_number() OVER "              \
    "    (PARTITION BY parent_id ORDER BY total_s DESC, " id ")) AS place FROM merged), " \
    "walk AS (SELECT " id ", place FROM placed WHERE parent_id IS NULL UNION ALL "        \
    "    SELECT placed." id ", walk.place || placed.place "                               \
    "    FROM walk JOIN placed ON placed.parent_id = walk." id ") "                       \
    "SELECT merged.* FROM walk JOIN merged USING (" id ") ORDER BY walk.place"

/* A caption, and at most `limit` rows of a query of the view's `rows`. */
struct pl_error *pl_print_view_query(struct pl_report *report, const struct pl_view *view,
                                     const char *caption, const char *query, size_t limit);

struct pl_error *pl_print_view(struct pl_report *report, const struct pl_view *view);
struct pl_error *pl_print_summary(struct pl_report *report, const struct pl_view *view);
struct pl_error *pl_print_all_findings(struct pl_report *report, const struct pl_view *view);
struct pl_error *pl_print_notices(struct pl_report *report);
