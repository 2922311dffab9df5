#pragma once

#include "base/array.h"

enum pl_location_flag {
    PL_IN_SYSTEM_HEADER = 1 << 0, /* the function is defined in a header of the system */
    PL_FORTRAN_PROGRAM = 1 << 1,
    PL_OUTLINED =
        1 << 2, /* a region or task that was cut out of the function; its name may be "" */
    PL_IN_RUNTIME = 1 << 3, /* of a runtime that was linked into the user's file */
};

/* A place in a function. The texts are interned. Files are NULL, and lines 0, where unknown. */
struct pl_location {
    const char *function;
    const char *file, *defined_file;
    uint32_t line, defined_line;
    uint32_t flags;
};

typedef PL_ARRAY(struct pl_location) pl_locations;

/* In place of the name of a function that was not called directly. */
#define PL_CALLBACK "(callback)"

/* In place of a callee, to ask for the loops around an address as pl_find_loops gives them. */
#define PL_LOOPS "(loops)"
#define PL_LOOP_PREFIX "loop at "
