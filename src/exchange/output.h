/* A file that is written through a buffer, and perhaps gzipped. */
#pragma once

#include <zlib.h>

#include "base/buffer.h"
#include "base/error.h"

struct pl_output {
    pl_buffer bytes; /* add to these, and then call pl_output_drain */
    gzFile file;
    int error_number; /* of the first write that failed */
};

struct pl_error *pl_output_open(const char *path, bool compress, struct pl_output *out);

/* Writes the bytes if they are many. */
void pl_output_drain(struct pl_output *output);

/* Gives the error of any write. */
struct pl_error *pl_output_close(struct pl_output *output);
