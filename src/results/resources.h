/* The tables of counters, files and memory. */
#pragma once

#include "results/writer.h"
#include "trace/paths.h"
#include "trace/window.h"

/* The first and the last may add entries to the paths. */
void pl_write_counters(struct pl_writer *writer, struct pl_paths *paths,
                       const struct pl_run_thread *thread, const struct pl_fold *fold);
void pl_write_io(struct pl_writer *writer, const struct pl_run *run, const struct pl_paths *paths,
                 const struct pl_run_thread *thread, const struct pl_fold *fold);
void pl_write_memory(struct pl_writer *writer, const struct pl_run *run, struct pl_paths *paths,
                     struct pl_window window);
