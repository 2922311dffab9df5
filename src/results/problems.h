/* The tables `problems` and `unverified`. Incidents at the same lines are one problem. */
#pragma once

#include "debug/incidents.h"
#include "results/status.h"

/* Adds what the ledgers show to `incidents`, which holds what a rehearsal found, if there was one.
 */
void pl_write_problems(struct pl_writer *writer, struct pl_paths *paths,
                       const struct pl_standing *standing, struct pl_incidents *incidents);
