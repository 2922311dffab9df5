/* Lines, inlined functions and call sites, from a file's DWARF. */
#pragma once

#include <elfutils/libdw.h>

#include "base/names.h"
#include "symbols/elf_file.h"
#include "symbols/location.h"

struct pl_debug_info;

/* NULL if the file has none. The file and `names`, which gets all texts, must outlive it. */
struct pl_debug_info *pl_debug_open(struct pl_elf_file *file, struct pl_names *names);
void pl_debug_close(struct pl_debug_info *debug);

/* Adds the functions at the address, the one that was called first and then those inlined into it.
 * False if none is described there. */
bool pl_debug_locate(struct pl_debug_info *debug, uint64_t address, pl_locations *out);

/* The function whose code holds the address. */
bool pl_debug_function_at(struct pl_debug_info *debug, uint64_t address, Dwarf_Die *out);

/* The function with code that `declaration` stands for, in the unit at `near` or else anywhere. */
bool pl_debug_find_definition(struct pl_debug_info *debug, Dwarf_Die *declaration, uint64_t near,
                              Dwarf_Die *out);

/* The linker's name for a function, or else its plain one; NULL if it has neither. */
const char *pl_debug_symbol_of(Dwarf_Die *function);

/* A function, with no line in it. */
struct pl_location pl_debug_describe(struct pl_debug_info *debug, Dwarf_Die *function);

/* Units are numbered from 0. These give NULL past the last, and PL_NONE where there is no code. */
Dwarf_Die *pl_debug_unit(struct pl_debug_info *debug, uint32_t number);
uint32_t pl_debug_unit_at(const struct pl_debug_info *debug, uint64_t address);

bool pl_debug_is_fortran(Dwarf_Die *entry);

struct pl_elf_file *pl_debug_file(const struct pl_debug_info *debug);

/* The compiler and flags of the unit at the address, or NULL. */
const char *pl_debug_producer(struct pl_debug_info *debug, uint64_t address);
