/* What ranks that reached their end have left undone, by their ledgers. */
#pragma once

#include "debug/accounts.h"
#include "debug/incidents.h"

/* Adds the requests that are still open; and unless a rehearsal has found them, the messages that
 * were not received. */
void pl_find_leftovers(const struct pl_run *run, const struct pl_accounts *accounts,
                       struct pl_incidents *incidents);
