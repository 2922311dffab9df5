/* Evaluates DWARF's expressions and locations (sections 2.5 and 2.6 of version 5). Each function
 * returns NULL, or what is wrong, in words that follow the variable's name. */
#pragma once

#include "live/modules.h"

/* Where a variable was found. */
struct pl_whereabouts {
    struct pl_live_module *module;
    const struct pl_program_frame *frame; /* NULL for a global */
    Dwarf_Die function;                   /* of the frame */
};

/* The address of the variable, or of a copy. */
const char *pl_locate_variable(const struct pl_whereabouts *where, Dwarf_Die *variable,
                               uintptr_t *out);

/* The value of an attribute that is a constant, an expression or a variable. An expression may use
 * `object`, and with `pushes_object` finds it on the stack. */
const char *pl_evaluate(const struct pl_whereabouts *where, Dwarf_Attribute *attribute,
                        uintptr_t object, bool pushes_object, int64_t *out);

/* The entry that an attribute refers to. */
bool pl_follow(Dwarf_Die *entry, unsigned attribute, Dwarf_Die *out);
