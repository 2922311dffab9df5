/* Gives the fixture a run of well-formed records, whose operations are random in every field. */
#pragma once

#include "support/fixture.h"

void given_senseless_run(uint64_t seed);

/* Messages, requests and collectives without partners, in calls that may hang or crash. */
void given_senseless_exchange(uint64_t seed);
