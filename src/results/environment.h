#pragma once

#include "results/writer.h"
#include "trace/paths.h"

/* Fills the environment table, with what each rank's own process recorded. */
void pl_write_environment(struct pl_writer *writer, const struct pl_run *run,
                          const struct pl_paths *paths);
