/* Makes a file or directory under another name, and puts it in place only when it is whole. */
#pragma once

#include "base/error.h"

typedef struct pl_error *pl_staged_work(const char *draft, void *context);

/* The work is done in a child process, so that the draft is removed after a signal too, and after a
 * crash of a library that was given a damaged file. `subject` is named in that case. A file
 * replaces any that is there; a directory only an empty one. A pipe or device is written directly.
 */
struct pl_error *pl_stage(const char *path, bool is_directory, const char *subject,
                          pl_staged_work *work, void *context);

/* An error if the file exists, and holds what was measured of some run. */
struct pl_error *pl_spare_runs(const char *path);
