/* From the names that linkers use to those that programmers wrote. */
#pragma once

#include <stdbool.h>

/* Demangles C++, without parameters or return type; takes the module and underscore off Fortran;
 * and drops the suffixes of compilers' clones. The caller frees the result. */
char *pl_source_name(const char *symbol, bool maybe_fortran);

/* Whether a call of `called` lands in `callee`: the same name, or a language binding of it. */
bool pl_names_same_call(const char *called, const char *callee);

/* Whether a compiler made the function of an OpenMP construct. */
bool pl_is_outlined(const char *symbol);

/* Whether the two are instances of one function template. gcc spells a local type among the
 * arguments in one way in debug information, and in another in symbols. */
bool pl_names_same_template(const char *plain, const char *demangled);
