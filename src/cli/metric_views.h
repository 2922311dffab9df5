/* Prints the metrics that a user has defined. */
#pragma once

#include "cli/report.h"

/* `name` is that of one, or NULL for all. */
struct pl_error *pl_print_metrics(struct pl_report *report, const char *name);
