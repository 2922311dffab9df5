/* The advisor's tables. */
#pragma once

#include "results/writer.h"
#include "trace/run.h"

/* Nothing, unless the program was built by `parlens cc --advise`. */
void pl_write_advice(struct pl_writer *writer, struct pl_run *run);
