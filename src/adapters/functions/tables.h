/* Finds the probes of a loaded file, in the table of the prober or in that of clang's XRay. */
#pragma once

#include "adapters/functions/functions.h"
#include "record/elf_image.h"

bool pl_has_probe_table(const struct pl_elf_image *image);

/* Fills in the file's functions; its addresses must be set. False if there are none, or no memory.
 */
bool pl_read_probe_tables(const struct pl_elf_image *image, struct pl_probed_file *file);

/* The last function whose entry's probe starts before the address, or NULL. */
struct pl_function *pl_function_before(const struct pl_probed_file *file, uintptr_t address);
