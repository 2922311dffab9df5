/* Finds a variable by its name, as seen from the visit that the program is at. */
#pragma once

#include "live/locations.h"

struct pl_variable {
    Dwarf_Die entry;
    struct pl_whereabouts where;
    const char *name, *scope; /* the second is a function for a local */
    const char *rival_scope;  /* of another that the name might mean, or NULL */
};

/* It is sought in the innermost function, in that one's file, in its callers, and then anywhere.
 * `scope` may be NULL. */
bool pl_find_variable(const char *scope, const char *name, struct pl_variable *out);

/* Those of the calling functions and of their files. The visitor must return. */
void pl_each_variable_in_sight(void (*visit)(void *context, const struct pl_variable *variable),
                               void *context);
