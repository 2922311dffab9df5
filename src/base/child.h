#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* Runs a command to its end, with no shell, and gives its status as a shell would. Its standard
 * output is added to `output`, unless that is NULL. */
struct pl_error *pl_run_child(char *const *command, pl_buffer *output, int *status);
