/* What the recorder parses: unwind tables, ELF files, the list of mappings and replay scripts. It
 * is in no library that could be linked here, so its sources are included. */
/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "record/elf_image.c"
#include "record/frame_rule.c"
#include "record/guest.c"
#include "record/mappings.c"
#include "record/replay_script.c"
/* NOLINTEND(bugprone-suspicious-include) */

#include "target.h"

/* Those sources name these, but their parsers do not use them. */
__typeof__(pl_recorder) pl_recorder;
_Thread_local __typeof__(pl_this_thread) pl_this_thread;

void pl_define_figure(enum pl_figure figure, uint64_t value)
{
    (void)figure, (void)value;
    abort();
}

static void read_elf(const char *path)
{
    struct pl_elf_image image;
    if (!pl_elf_image_open(path, &image))
        return;
    for (const Elf64_Shdr *section = image.sections; section != image.sections_end; section++)
        REQUIRE(strlen(pl_elf_section_name(&image, section)) < image.size);
    struct pl_symbol_table table = pl_elf_image_symbols(&image);
    for (const Elf64_Sym *symbol = table.symbols; symbol != table.symbols_end; symbol++)
        REQUIRE(symbol->st_name >= table.names_size ||
                strlen(table.names + symbol->st_name) < image.size);
    munmap((void *)image.bytes, image.size);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct pl_module module = {.frame_index = bytes, bytes, bytes + size};
    pl_frame_rule_at(&module, (uintptr_t)bytes + size);

    struct pl_cursor cursor = pl_cursor_over(bytes, size);
    for (struct pl_step step; parse_step(&cursor, &step);)
        REQUIRE(step.chosen_count <= size);

    const char *path = file_of(bytes, size);
    read_elf(path);
    static struct pl_mapping mapping;
    PL_AUTO_CLOSE int descriptor = open(path, O_RDONLY);
    search(descriptor, 0x5000, &mapping);
    return 0;
}
