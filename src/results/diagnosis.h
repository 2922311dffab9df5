/* Writes the tables that come from the passes over the graph. */
#pragma once

#include "analysis/blame.h"
#include "results/writer.h"

/* Behind `causes`, `critical_path` and `slack`. May add an entry to the paths. */
void pl_write_charges(struct pl_writer *writer, const struct pl_makeup *makeup,
                      const struct pl_blame *blame);

/* Runs the search, and writes `findings`, `efficiency` and `account`. */
void pl_write_diagnosis(struct pl_writer *writer, const struct pl_makeup *makeup,
                        const struct pl_blame *blame, bool shares_cores);
