/* Reads an ELF file from inside the program, for what the loader does not map: its sections and
 * full symbol table. Every offset is checked. These may change errno. */
#pragma once

#include <elf.h>

#include "base/compiler.h"

struct pl_elf_image {
    const char *bytes;
    size_t size;
    const Elf64_Shdr *sections, *sections_end;
};

/* Names are offsets into `names`, and valid if below `names_size`. Zeroed, it is empty. */
struct pl_symbol_table {
    const Elf64_Sym *symbols, *symbols_end;
    const char *names;
    size_t names_size;
};

bool pl_elf_image_open(const char *path, struct pl_elf_image *out);
void pl_elf_image_close(struct pl_elf_image *image);

/* "" if it has none. */
const char *pl_elf_section_name(const struct pl_elf_image *image, const Elf64_Shdr *section);

/* The full table, or else the dynamic one. It lasts while the image is open. */
struct pl_symbol_table pl_elf_image_symbols(const struct pl_elf_image *image);
