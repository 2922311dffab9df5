/* The table of transfers between ranks. */
#pragma once

#include "results/writer.h"
#include "trace/paths.h"

/* `fold` is the thread's own, or that of a window. */
void pl_write_traffic(struct pl_writer *writer, const struct pl_paths *paths,
                      const struct pl_run_thread *thread, const struct pl_fold *fold);
