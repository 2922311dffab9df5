/* Makes runs of other tools' traces. */
#pragma once

#include "base/error.h"
#include "base/progress.h"
#include "trace/notices.h"

/* `run` is an empty directory, and after an error holds no manifest. The format is told by the
 * content. `notices` gets what the trace lacked. */
struct pl_error *pl_import_trace(const char *file, const char *run, pl_progress *progress,
                                 pl_notices *notices);
