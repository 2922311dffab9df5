/* What the machine allows a recorder. Nothing here allocates. */
#pragma once

#include <stdbool.h>

/* The kernel uses the cycle counter as its clock only if it is steady, and alike on all cores. */
bool pl_cycle_counter_is_steady(void);

/* Whether the directory's file system is local and writes in place. On the others, a store into a
 * mapped file can stall, or raise SIGBUS when the disk is full. */
bool pl_is_mappable(const char *directory);

/* Opens an idle perf task clock of the kind that sampling uses. -1 if that is forbidden. */
int pl_open_task_clock(void);
