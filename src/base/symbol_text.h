/* Steps from a linker's name to the programmer's. They work in place, so the recorder may use them.
 */
#pragma once

#include <stdbool.h>

/* Those of symbol versions too. */
void pl_drop_clone_suffixes(char *name);

/* Takes the parameters, return type and ABI tags off a C++ name. */
void pl_shorten_demangled(char *name);

/* The part of the symbol without its module or underscore. */
const char *pl_undecorate_fortran(char *symbol, bool maybe_fortran);
