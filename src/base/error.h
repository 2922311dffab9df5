/* A function that can fail returns NULL, or an error that its caller owns. Outputs come last and
 * are written only on success. Only the command line prints errors. */
#pragma once

#include "base/compiler.h"

struct pl_error {
    char *message; /* one line: the cause, and the mend where there is one */
    int number;    /* the errno behind it, or 0 */
};

__attribute__((returns_nonnull)) struct pl_error *pl_errorf(const char *format, ...)
    PL_PRINTF(1, 2);

/* As pl_errorf, followed by the text of the current errno. */
__attribute__((returns_nonnull)) struct pl_error *pl_system_errorf(const char *format, ...)
    PL_PRINTF(1, 2);

void pl_error_destroy(struct pl_error *error);

/* Destroys the error, and says whether there was one. */
bool pl_failed(struct pl_error *error);

/* Whether the errno means that a disk or a quota is full. */
bool pl_is_full_disk(int number);
