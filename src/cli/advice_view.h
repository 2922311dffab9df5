/* `parlens report RUN advice`. */
#pragma once

#include "cli/report.h"

extern const char pl_advice_rows[];

/* Gives the report its cores, and the times of the run at `measured`. Either text may be NULL. */
struct pl_error *pl_prepare_advice(struct pl_report *report, const char *measured,
                                   const char *cores);

struct pl_error *pl_print_advice(struct pl_report *report, const struct pl_view *view);
