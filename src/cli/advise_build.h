/* `parlens cc --advise`: compiles each source to bitcode, has that instrumented, and links. */
#pragma once

#include "base/error.h"

#define PL_INSTRUMENTER_PROGRAM "parlens-instrumenter"

/* The first `compiler_words` name the compiler, and `version` is what it says of itself. */
struct pl_error *pl_build_for_advice(char *const *command, size_t compiler_words,
                                     const char *version, int *status);
