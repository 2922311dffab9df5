/* The variables of a file that outlast calls, and its types, by name. A unit is read when first
 * needed. */
#pragma once

#include "live/modules.h"

struct pl_global {
    const char *name;
    const char *scope; /* modules, namespaces, classes or a common block, joined by "::"; or "" */
    Dwarf_Die entry;
    uint32_t unit;
    uint32_t next; /* with the same hash */
    bool is_type;
    bool is_in_function;
};

/* Called for each; true ends the search. */
typedef bool pl_global_visitor(void *context, struct pl_live_module *module,
                               struct pl_global *global);

/* Those of one unit, or of all with PL_NONE. `name` ignores case, and may be NULL for any. */
bool pl_each_global(struct pl_live_module *module, uint32_t unit, const char *name,
                    pl_global_visitor *visit, void *context);

/* Replaces the declaration of a structure with its definition, if any file has that. */
bool pl_complete_type(Dwarf_Die *type);
