/* What the page asks the server. web/src/data/server.ts is the other side. */
#pragma once

#include "view/served_run.h"

struct pl_request {
    const char *route;
    const char *form; /* its parameters, as in a URL */
    struct pl_served_run *runs;
    size_t run_count;
};

/* JSON, but for the routes "picture" and "field". */
struct pl_error *pl_answer_request(const struct pl_request *request, pl_buffer *out);
