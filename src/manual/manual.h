/* What the build writes from the table of commands. */
#pragma once

#include "cli/command.h"

void pl_write_man_page(FILE *out);
void pl_write_completion(FILE *out);
