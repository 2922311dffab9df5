/* Puts latent probes into gcc's assembly; see format/probe_table.h. */
#pragma once

#include "base/buffer.h"

/* `text` must have been made with -dp, whose comments tell returns and tail calls from other jumps.
 * It is changed. With `is_fortran`, the function main is the compiler's own. */
void pl_add_probes(char *text, bool is_fortran, pl_buffer *out);
