/* A run's tables, or those of a stretch of its time, made ready for the viewer's queries. */
#pragma once

#include "base/ranges.h"
#include "results/tables.h"

/* Queries have the functions of results/functions.h, and kept_path(id) and kept_node(id). These
 * give the id itself, or in a pruned tree the nearest above it that is left, or NULL. */
struct pl_scope {
    struct pl_tables *tables;
    struct pl_window window;
    pl_ranges ranks;
    pl_indices kept[2]; /* by path, and by node; empty unless pruned */
};

/* `metrics` is the file of the user's own, or NULL. */
struct pl_error *pl_scope_open(const char *run, struct pl_window window, const char *metrics,
                               pl_progress *progress, struct pl_scope **out);
void pl_scope_close(struct pl_scope *scope);

/* If the scope has advice, gives it the times of the first of `runs` that has none. */
struct pl_error *pl_scope_time_advice(struct pl_scope *scope, char *const *runs, size_t count);

static inline void pl_scope_release(struct pl_scope **scope)
{
    pl_scope_close(*scope);
}

/* Leaves about `most` of each tree: what has most time, and where threads stand. Returns whether
 * anything went. */
bool pl_scope_prune(struct pl_scope *scope, unsigned most);

/* Adds {"columns": [...], "rows": [[...]]}, without its closing brace, and gives the number of rows
 * unless `count` is NULL. `texts` are bound in their order, up to the first NULL; it may be NULL.
 */
struct pl_error *pl_scope_rows(struct pl_scope *scope, const char *sql, const char *const *texts,
                               pl_buffer *out, size_t *count);

/* The first value of the query, or 0. */
double pl_scope_number(struct pl_scope *scope, const char *sql);

/* Adds the first column's values. */
void pl_scope_texts(struct pl_scope *scope, const char *sql, pl_texts *out);
