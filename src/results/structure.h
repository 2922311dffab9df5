/* The tables of the program's own structure: its routines and loops, and its phases. */
#pragma once

#include "analysis/profile.h"
#include "results/writer.h"

/* `sources` are those of the thread's profile. */
void pl_write_structure(struct pl_writer *writer, const struct pl_run_thread *thread,
                        struct pl_profile_sources sources);

/* After all threads. */
void pl_write_nodes(struct pl_writer *writer, const struct pl_paths *structure);

void pl_write_phases(struct pl_writer *writer, const struct pl_run *run,
                     const struct pl_run_thread *thread, const struct pl_fold *fold);
