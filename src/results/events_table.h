/* The `events` table. It stores nothing: each query reads the trace, and of that only the ranks and
 * the start of the run that its WHERE clause allows. */
#pragma once

#include "results/tables.h"

/* Returns an SQLite status. */
int pl_register_events_table(struct pl_tables *tables);
