/* The views of the program's structure, and of what it uses beside time. */
#pragma once

#include "cli/report.h"

extern const char pl_structure_rows[], pl_counter_rows_query[], pl_memory_rows[], pl_io_rows[];

struct pl_error *pl_print_structure(struct pl_report *report, const struct pl_view *view);
struct pl_error *pl_print_counters(struct pl_report *report, const struct pl_view *view);
struct pl_error *pl_print_memory(struct pl_report *report, const struct pl_view *view);
struct pl_error *pl_print_io(struct pl_report *report, const struct pl_view *view);
