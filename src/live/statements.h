/* Fortran compilers give a call the last line of its statement, where users name the first. */
#pragma once

#include "base/compiler.h"

/* The line on which the statement that has `line` begins, if the file is Fortran and can be read.
 */
uint32_t pl_first_line_of_statement(const char *path, uint32_t line);
