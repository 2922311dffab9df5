/* Metrics that users define, as a file of CREATE VIEW statements. The run is not changed. */
#pragma once

#include "results/tables.h"

/* Adds the views to the tables, and their names to `tables->metrics`. A NULL `file` adds none.
 * Functions that were added to the database are lost. */
struct pl_error *pl_load_metrics(struct pl_tables *tables, const char *file);

/* The same from a text. `file` is only for messages. */
struct pl_error *pl_define_metrics(struct pl_tables *tables, const char *file, const char *text);

/* The query of all of a metric's rows. The caller frees it. */
char *pl_metric_query(const char *name);
