/* Explains a deadlock. Each call that cannot go on waits for one other, or for its guard; the
 * report follows those waits from main. */
#pragma once

#include "flow/wire.h"

/* For rank 0, in this order. */
void pl_gather_waits(void);
bool pl_has_all_waits(void);
void pl_report_deadlock(void);

void pl_read_list(int sender, struct pl_cursor *in);
void pl_read_waits(int sender, struct pl_cursor *in);
