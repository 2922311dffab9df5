/* Numbers as users type them. Nothing here allocates, so the recorder may use it. Each function
 * takes the whole text, and writes its result only on success. */
#pragma once

#include "base/compiler.h"

bool pl_parse_count(const char *text, uint64_t *out);

/* "4096", "64K", "1.5G", "500MiB": powers of 1024, in either case. */
bool pl_parse_size(const char *text, uint64_t *out);

/* A finite number that is not negative. */
bool pl_parse_real(const char *text, double *out);

/* "FROM:TO" as two such numbers. An end that is left out is 0, or infinite. */
bool pl_parse_interval(const char *text, double *out);
