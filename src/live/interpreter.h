/* The Lua that runs inside the program. It is started when first needed. Each of these calls the
 * function of that name in rank.lua. */
#pragma once

#include "live/live.h"

void pl_interpreter_visit(const struct pl_visit *visit);
void pl_interpreter_declare(const struct pl_declaration *declaration);
void pl_interpreter_leave(void);

/* Reads the task's file, and writes the reply's. */
void pl_interpreter_do_task(const struct pl_visit *visit, uint64_t task);
