/* Finds or makes the directory of a new run, without ever touching another job's. */
#pragma once

#include "format/manifest.h"

/* `wanted` is the user's choice, or NULL for the first free "PROGRAM-N.parlens". Copies of `parlens
 * run` that have the same non-zero `manifest->job` get the same run. The caller frees `*out`. */
struct pl_error *pl_claim_run(const char *wanted, const char *program,
                              const struct pl_manifest *manifest, char **out);

/* Makes the directories that the path is to lie in. */
struct pl_error *pl_make_parents(const char *path);
