/* What ranks that reached their end have left undone, by their ledgers. */
#pragma once

#include "debug/incidents.h"
#include "debug/standing.h"

/* Adds the requests that are still open; and unless a rehearsal has found them, the messages that
 * were not received. */
void pl_find_leftovers(const struct pl_standing *standing, struct pl_incidents *incidents);
