/* Incidents in words. */
#pragma once

#include "debug/incidents.h"
#include "results/phrases.h"

const char *pl_problem_kind_name(enum pl_problem_kind kind);
const char *pl_problem_title(const struct pl_incident *incident);
const char *pl_problem_advice(enum pl_problem_kind kind);

/* What is wrong with the incident's deed at `index`. For a race's receive, `senders` are all that
 * raced for it. */
void pl_say_incident(pl_buffer *out, const struct pl_paths *paths,
                     const struct pl_incident *incident, size_t index, const pl_ranges *senders);
