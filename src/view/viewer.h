/* Shows runs in a browser, from a server or in one file. */
#pragma once

#include "base/error.h"
#include "base/progress.h"

struct pl_view_options {
    char *const *runs;
    size_t run_count;
    const char *source_directory; /* to look in for files that a run has not kept; or NULL */
    bool hides_sources;
    pl_progress *progress; /* of the work that is done before a function here returns */
    const char *metrics;   /* the file of the user's own; or NULL */
};

/* NULL, or what to do to get the viewer built. The other functions then only say so. */
const char *pl_viewer_lack(void);

struct pl_error *pl_write_page_file(const struct pl_view_options *options, const char *path);

struct pl_server_address {
    unsigned port;
    char token[33];
};

/* Serves on threads of its own until the process ends, at http://localhost:PORT/TOKEN/. A `port` of
 * 0 is any that is free. */
struct pl_error *pl_start_server(const struct pl_view_options *options, unsigned port,
                                 struct pl_server_address *out);
