/* An executable or library on disk, and the functions that its symbol tables name. */
#pragma once

#include <libelf.h>
#include <time.h>

#include "base/error.h"

struct pl_elf_file;

/* Fails if the file is not the one that ran: its build id differs or, where there is none, it was
 * changed after `ran_ns`, a real time. */
struct pl_error *pl_elf_open(const char *path, const char *build_id, int64_t ran_ns,
                             struct pl_elf_file **out);
void pl_elf_close(struct pl_elf_file *file);

/* The file itself, or its separate debug file if one was found. */
Elf *pl_elf_with_debug_info(const struct pl_elf_file *file);

/* The source name of the function at the address. One with no symbol is named after its file and
 * start. NULL in a linkage stub, which is no function. The caller frees the result. */
char *pl_elf_function_at(const struct pl_elf_file *file, uint64_t address);

/* By its symbol, or else by the unwind tables. False if neither says. */
bool pl_elf_function_bounds(const struct pl_elf_file *file, uint64_t address, uint64_t *start,
                            uint64_t *end);

/* The bytes at the address, or NULL. `*size` is cut to what is there. */
const uint8_t *pl_elf_bytes_at(const struct pl_elf_file *file, uint64_t address, size_t *size);

/* The linker's name for what a call reaches, through a linkage stub or not; or NULL. With
 * `is_slot`, `target` is the word that holds its address. */
const char *pl_elf_callee(const struct pl_elf_file *file, uint64_t target, bool is_slot);

time_t pl_elf_modified(const struct pl_elf_file *file);

/* The pl_location_flags that its symbol gives. */
uint32_t pl_elf_flags_at(const struct pl_elf_file *file, uint64_t address);

/* The address of the function with this linker name, or 0. */
uint64_t pl_elf_address_of(struct pl_elf_file *file, const char *symbol);

/* The compiler that the .comment section names, or NULL. Lives as long as the file is open. */
const char *pl_elf_comment(const struct pl_elf_file *file);
