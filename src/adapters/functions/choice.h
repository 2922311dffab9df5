/* Applies the user's patterns to the functions of a file. */
#pragma once

#include "adapters/functions/functions.h"
#include "record/elf_image.h"

/* Keeps the settings, which the program may later take out of its environment. */
void pl_read_choice(void);

/* A list that is NULL stays as it is. */
void pl_change_choice(const char *include, const char *exclude);

/* Whether functions are measured only while a root runs. */
bool pl_has_roots(void);

/* Marks the functions, and tells the run which patterns have matched so far. */
void pl_choose_functions(const struct pl_elf_image *image, struct pl_probed_file *file);
