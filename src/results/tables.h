/* A run's results, as a database that can only be read.
 *
 * The tables of a run that is over are kept in it, and used again for as long as its data and this
 * program are the same. Those of a running job, of a window, or of a run that cannot be written,
 * are built in memory. A file is put in place only when it is complete. */
#pragma once

#include "results/fill.h"

struct pl_tables {
    sqlite3 *database;
    char *run_path;
    /* Read only when needed: to build the tables, or to answer a query of `events`. */
    struct pl_run *run;
    struct pl_paths paths;
    pl_texts metrics; /* the names of the views that the user has added */
};

/* With `rebuild`, stored tables are not used, and failing to store the new ones is an error. */
struct pl_error *pl_tables_open(const char *run_path, const struct pl_fill_options *options,
                                bool rebuild, struct pl_tables **out);

/* Tables in memory of a run that is only glanced at, as pl_fill_glance fills them. */
struct pl_error *pl_tables_glance(const char *run_path, struct pl_tables **out);
void pl_tables_close(struct pl_tables *tables);

static inline void pl_tables_release(struct pl_tables **tables)
{
    pl_tables_close(*tables);
}

/* Makes `run` and `paths` available, with the clocks as the tables have them. */
struct pl_error *pl_tables_load_run(struct pl_tables *tables);
void pl_tables_unload_run(struct pl_tables *tables);

/* Between these, the tables are a copy in memory that can be changed. */
void pl_tables_unlock(struct pl_tables *tables);
void pl_tables_lock(struct pl_tables *tables);

/* Adds a copy of another run's tables, but for `events`, as the schema `baseline`. */
struct pl_error *pl_tables_add_baseline(struct pl_tables *tables, struct pl_tables *baseline);

/* Prepares one statement that only reads. */
struct pl_error *pl_tables_prepare(struct pl_tables *tables, const char *sql, sqlite3_stmt **out);
