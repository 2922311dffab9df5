/* Makes the empty tables of schema.sql and standing.sql. */
#pragma once

#include "results/writer.h"

/* These begin a transaction, which the caller commits. The database must be empty. */
void pl_create_tables(struct pl_writer *writer);
void pl_create_standing_tables(struct pl_writer *writer);

/* Replaces the named schema of `to` with the main one of `from`. */
bool pl_copy_database(sqlite3 *from, sqlite3 *to, const char *schema);
