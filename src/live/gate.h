/* Decides at which visit the program stops, and keeps it there. See control/orders.h.
 *
 * A rank never waits without a lease until the client has seen all ranks at one visit. So a stop
 * that cannot be agreed ends by itself, whatever becomes of the client. */
#pragma once

#include "live/live.h"

void pl_gate_init(const char *host);

/* For the listener. The first returns whether the order is new. */
bool pl_gate_take_order(const struct pl_order *order);
struct pl_status pl_gate_status(void);

void pl_stay(const struct pl_visit *visit);

/* For a thread that stays: every visit must stay from now on, or no longer; the job must stop. */
void pl_gate_set_work(bool has_work);
void pl_gate_want_stop(void);
