/* The text of the source files that ran, kept in the run. */
#pragma once

#include "trace/paths.h"

struct pl_source_file {
    char *path, *text;
    int64_t modified_ns;
    bool is_newer_than_build;
};

typedef PL_ARRAY(struct pl_source_file) pl_source_files;

void pl_source_files_deinit(pl_source_files *files);

/* False unless it is a regular file of text, and not huge. Leaves `is_newer_than_build` false. */
bool pl_read_source_file(const char *path, struct pl_source_file *out);

/* Reads the user's files, most sampled first, up to a limit; none if the run opted out. A run names
 * its files itself, so this is only for one that the user has just made. */
void pl_gather_sources(const struct pl_run *run, const struct pl_paths *paths,
                       pl_source_files *out);

/* The same, and stores them. */
struct pl_error *pl_keep_sources(const struct pl_run *run, const struct pl_paths *paths);

/* Adds the stored ones, in their order. A damaged store has none. */
void pl_read_kept_sources(const char *run, pl_source_files *out);
