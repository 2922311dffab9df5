/* The thread that reads orders and writes the status, so that a rank answers even while it computes
 * or is blocked. It allocates nothing. */
#pragma once

#include "live/live.h"

/* Hands the order to the gate. False if it cannot be read, or is not the owner's. */
bool pl_read_order(void);

void pl_listen(void);
void pl_stop_listening(void);

/* The status has changed. */
void pl_nudge_listener(void);

/* The process is about to end. */
void pl_say_farewell(void);
