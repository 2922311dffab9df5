/* The manifest: the text file that makes a directory a run, and says what was run. */
#pragma once

#include "base/error.h"

#define PL_MANIFEST_FILE "manifest"
#define PL_PROCESS_DIRECTORY "processes"
#define PL_SYMBOL_FILE "symbols"
#define PL_SOURCE_FILE "sources"
#define PL_TABLE_FILE "tables.sqlite"
#define PL_CHART_FILE "timeline"
/* Keepers touch this when a thread has stood in one call for a second, so that `parlens run` need
 * not read a healthy job to know that it is in no deadlock. */
#define PL_STANDSTILL_FILE "standstill"

struct pl_manifest {
    char *command;
    uint64_t job; /* of the launcher that started `parlens run` once a rank; else 0 */
    uint64_t trace_limit;
    int64_t started_ns; /* real time */
    bool has_status;
    int status; /* the first that is not 0, where several copies of `parlens run` gave one */
    bool keeps_sources;
};

void pl_manifest_deinit(struct pl_manifest *manifest);
struct pl_error *pl_manifest_read(const char *run, struct pl_manifest *out);

struct pl_error *pl_make_process_directory(const char *run);

/* Makes an existing directory a run. Of several callers one wins, and the rest get EEXIST. */
struct pl_error *pl_manifest_create(const char *run, const struct pl_manifest *manifest);
struct pl_error *pl_manifest_add_status(const char *run, int status);
