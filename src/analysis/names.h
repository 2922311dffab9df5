/* From a name that a user typed to the time that it stands for. */
#pragma once

#include "analysis/makeup.h"
#include "base/error.h"

/* `name` is a function or an operation, with or without its scopes; or FILE:LINE, or
 * FILE:FIRST-LAST. The selection has all that runs inside, but the runtime's start and end only if
 * they are named. An unknown name gets an error with the nearest ones. */
struct pl_error *pl_select_by_name(const struct pl_makeup *makeup, const char *name,
                                   struct pl_selection *out);
