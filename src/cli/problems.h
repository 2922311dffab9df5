/* Prints the tables `problems` and `status` for people. */
#pragma once

#include "cli/summary.h"

/* Those of `kinds`, which are separated by spaces; or all, for "*". Returns how many. */
uint64_t pl_print_problems(struct pl_summary *summary, const char *kinds);

/* One line that counts the problems which are not of `kinds`, if there are any. */
void pl_print_problem_count(struct pl_summary *summary, const char *kinds);

/* The stacks of all threads, merged into a tree whose rarest branches come first. The report's
 * tables must have their run loaded. */
void pl_print_stacks(struct pl_summary *summary, size_t most_branches);

/* Crashes and deadlocks, in the tables of a glance. */
#define PL_FATAL_KINDS "crash deadlock"
struct pl_error *pl_print_fatal_problems(struct pl_tables *tables, FILE *file);
