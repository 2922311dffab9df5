/* A function that ends in a jump to another leaves no frame. DWARF's call sites (section 3.4 of
 * version 5) say whom each call was aimed at, and so which functions are missing. */
#pragma once

#include "symbols/debug_info.h"

/* Finds, in another file, the definition of a function that has this linker name. */
struct pl_function_finder {
    struct pl_debug_info *(*find)(void *context, const char *symbol, Dwarf_Die *out);
    void *context;
};

/* The call that ends at `address` is next seen in `callee`. Adds the functions between the two. One
 * that has several jumps that could have led there gets no line. */
void pl_add_tail_callers(struct pl_debug_info *debug, uint64_t address, const char *callee,
                         const struct pl_function_finder *elsewhere, pl_locations *out);
