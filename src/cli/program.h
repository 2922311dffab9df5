/* Finding programs, and telling whether they can be measured. Callers free the results. */
#pragma once

#include <stdbool.h>

/* The file that executing `name` would run, or NULL. */
char *pl_find_program(const char *name);

/* The word of a command that names the program itself, behind launchers and their options. */
const char *pl_program_word(char *const *command);

/* Why the recorder cannot be loaded into this file, and the mend; or NULL. Not to be freed. */
const char *pl_why_unmeasurable(const char *path);

/* A file of the recorder's directory in this installation. */
char *pl_recorder_file(const char *name);

#define PL_RECORDER_LIBRARY "libparlens-record.so"
#define PL_HEAP_RECORDER_LIBRARY \
    "libparlens-record-heap.so" /* the same, with the allocator wrapped */
#define PL_PROBER_PROGRAM "parlens-prober"
#define PL_KEEPER_PROGRAM "parlens-keeper"
