/* The program's side of the live file. See format/live.h for its layout. */
#pragma once

#include "format/live.h"

/* Creates the file and starts its keeper. On failure, leaves a marker and returns NULL. */
struct pl_live_header *pl_live_create(const char *run, const struct pl_identity *identity);

/* An active slot for the stream, with its ring mapped twice in a row behind it. NULL with errno
 * set on failure. */
struct pl_live_slot *pl_live_claim_slot(uint32_t stream);

/* Hands the slot to the keeper. The caller must not touch it again. */
void pl_live_end_slot(struct pl_live_slot *slot);

/* Waits until the keeper has drained the slot up to `position`. False, with measuring stopped, if
 * it never will. */
bool pl_live_await_room(struct pl_live_slot *slot, uint64_t position);

/* Waits a little for the keeper's last look at memory, and for all records to reach the log. */
void pl_live_flush(void);

/* Leaves word in the run that measuring stopped, for this errno. */
void pl_live_leave_marker(int reason);
