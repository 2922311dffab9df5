#include "record/elf_image.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "record/guest.h"

static bool lies_within(uint64_t offset, uint64_t size, uint64_t whole)
{
    return offset <= whole && size <= whole - offset;
}

static bool holds_table(uint64_t offset, uint64_t size, uint64_t whole)
{
    return offset % sizeof(Elf64_Xword) == 0 && lies_within(offset, size, whole);
}

bool pl_elf_image_open(const char *path, struct pl_elf_image *out)
{
    int descriptor = pl_raw_open(path, O_RDONLY | O_NONBLOCK);
    struct stat status;
    void *file =
        descriptor >= 0 && fstat(descriptor, &status) == 0
            ? pl_raw_map(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0)
            : NULL;
    pl_raw_close(descriptor);
    if (!file)
        return false;
    *out = (struct pl_elf_image){file, (size_t)status.st_size};
    const Elf64_Ehdr *header = file;
    if (out->size >= sizeof *header &&
        holds_table(header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr), out->size)) {
        out->sections = (const Elf64_Shdr *)(out->bytes + header->e_shoff);
        out->sections_end = out->sections + header->e_shnum;
    }
    return true;
}

void pl_elf_image_close(struct pl_elf_image *image)
{
    pl_pages_put((void *)image->bytes, image->size);
    *image = (struct pl_elf_image){0};
}

/* NULL unless the section is a table of texts that ends well. */
static const Elf64_Shdr *texts_at(const struct pl_elf_image *image, size_t index)
{
    if (index >= (size_t)(image->sections_end - image->sections))
        return NULL;
    const Elf64_Shdr *texts = &image->sections[index];
    bool is_sound = texts->sh_size && lies_within(texts->sh_offset, texts->sh_size, image->size) &&
                    !image->bytes[texts->sh_offset + texts->sh_size - 1];
    return is_sound ? texts : NULL;
}

const char *pl_elf_section_name(const struct pl_elf_image *image, const Elf64_Shdr *section)
{
    const Elf64_Shdr *names = texts_at(image, ((const Elf64_Ehdr *)image->bytes)->e_shstrndx);
    return names && section->sh_name < names->sh_size
               ? image->bytes + names->sh_offset + section->sh_name
               : "";
}

struct pl_symbol_table pl_elf_image_symbols(const struct pl_elf_image *image)
{
    struct pl_symbol_table best = {0};
    for (const Elf64_Shdr *table = image->sections; table != image->sections_end; table++) {
        bool is_better =
            table->sh_type == SHT_SYMTAB || (table->sh_type == SHT_DYNSYM && !best.symbols);
        const Elf64_Shdr *names = is_better ? texts_at(image, table->sh_link) : NULL;
        if (!names || !holds_table(table->sh_offset, table->sh_size, image->size))
            continue;
        best.symbols = (const Elf64_Sym *)(image->bytes + table->sh_offset);
        best.symbols_end = best.symbols + table->sh_size / sizeof(Elf64_Sym);
        best.names = image->bytes + names->sh_offset;
        best.names_size = names->sh_size;
    }
    return best;
}
