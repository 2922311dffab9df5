/* The team of the copies of this program that a launcher has started. */
#pragma once

#include "base/error.h"
#include "base/team.h"

/* All copies call this. After an error, which says why there is no team, each is on its own. */
struct pl_error *pl_launched_team_init(struct pl_team *team);
void pl_launched_team_deinit(struct pl_team *team);
