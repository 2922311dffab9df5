/* The loops around an address, from the machine code and its line table. */
#pragma once

#include "symbols/debug_info.h"

struct pl_loop_finder;

/* `debug` may be NULL. All three must outlive the finder. */
struct pl_loop_finder *pl_loop_finder_create(struct pl_elf_file *file, struct pl_debug_info *debug,
                                             struct pl_names *names);
void pl_loop_finder_destroy(struct pl_loop_finder *finder);

/* Adds a location for each, outermost first. Its `function` is the loop's name, its `line` the
 * first of the loop and its `defined_line` the last. Its `flags` are the place, among the functions
 * that pl_debug_locate gives for the address, of the one that the loop stands in. */
void pl_find_loops(struct pl_loop_finder *finder, uint64_t address, pl_locations *out);
