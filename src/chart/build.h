/* Writes the file of a chart. Its last page is the directory that chart.c reads. */
#pragma once

#include "base/progress.h"
#include "trace/run.h"

/* An error that has a number comes from the file. */
struct pl_error *pl_write_chart(struct pl_run *run, pl_progress *progress, int descriptor);

/* The directory starts with this. */
uint64_t pl_chart_fingerprint(uint64_t of_run);
