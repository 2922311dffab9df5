/* The static variables of the executable, from its symbol table. They are looked up here and not
 * after the run, so that traffic is totalled by variable and not by address. For one thread at a
 * time; may change errno. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct pl_variable {
    uintptr_t start, end;
    uintptr_t bias;   /* of the executable */
    const char *name; /* NULL for a stretch with no symbol */
};

/* False if the address is not in the executable's data. */
bool pl_variable_at(uintptr_t address, struct pl_variable *out);

/* The name of a pointer that has this value, or NULL. */
const char *pl_variable_holding(uintptr_t value);
