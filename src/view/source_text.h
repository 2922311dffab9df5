/* Finds the text of a run's source files for the page. */
#pragma once

#include "trace/sources.h"
#include "view/scope.h"
#include "view/viewer.h"

struct pl_source_shelf {
    pl_source_files kept;
    pl_texts named; /* all that the run names, with the most time first */
    char *directory;
    int64_t started_ns;
    bool has_opted_out;
};

void pl_source_shelf_init(struct pl_source_shelf *shelf, struct pl_scope *scope,
                          const struct pl_view_options *options);
void pl_source_shelf_deinit(struct pl_source_shelf *shelf);

/* JSON: {"text", "state"}. With a text, the state is "kept"; "edited" since the run; "stale", if it
 * is newer than the build; or "found" in the directory. Else it is "opted_out" or "missing". */
void pl_put_source(const struct pl_source_shelf *shelf, const char *path, pl_buffer *out);
