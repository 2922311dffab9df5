/* Which of the advisor's loops to parallelise, and what that would gain. */
#pragma once

#include "results/tables.h"
#include "results/writer.h"

/* Replaces the rows of `advice_times` and `advice_gains`, for the powers of 2 up to 256 cores, and
 * for `cores` unless that is 0. `measured` has the tables of an ordinary run of the program;
 * without it, work stands in for time. */
void pl_write_outlook(struct pl_writer *writer, sqlite3 *measured, unsigned cores);

bool pl_has_advice(struct pl_tables *tables);

/* The same for tables that are complete. It adds the table `advice_for`, with the cores. */
struct pl_error *pl_revise_outlook(struct pl_tables *tables, struct pl_tables *measured,
                                   unsigned cores);
