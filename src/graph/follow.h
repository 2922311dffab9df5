/* The members of a shared analysis other than the leader. */
#pragma once

#include "base/team.h"

/* Does its part of whatever the leader does with a run and its graph, until pl_dismiss. */
void pl_follow(struct pl_team *team);
void pl_dismiss(struct pl_team *team);
