#include "adapters/functions/tables.h"

#include <stdlib.h>

#include "adapters/functions/patching.h"
#include "base/text.h"
#include "format/probe_table.h"

enum {
    SLED_BYTES = 11,
    LONGEST_PROBE = SLED_BYTES + 2 /* with the opcode that follows it */
};

/* In version 2, which clang has written since 11, addresses are offsets from their own fields. */
struct xray_row {
    int64_t sled, function;
    uint8_t kind, is_always, version, unused[13];
};

enum {
    XRAY_ENTRY,
    XRAY_EXIT,
    XRAY_TAIL_CALL,
    XRAY_ENTRY_WITH_ARGUMENTS
};

struct reader {
    const struct pl_probed_file *file;
    struct pl_probe *probes;
    size_t count;
};

/* 0 unless the section is a table. */
static size_t row_size(const struct pl_elf_image *image, const Elf64_Shdr *section)
{
    const char *name = section->sh_flags & SHF_ALLOC ? pl_elf_section_name(image, section) : "";
    return pl_equal(name, PL_PROBE_SECTION)  ? sizeof(struct pl_probe_row)
           : pl_equal(name, PL_XRAY_SECTION) ? sizeof(struct xray_row)
                                             : 0;
}

static size_t count_rows(const struct pl_elf_image *image)
{
    size_t count = 0;
    for (const Elf64_Shdr *section = image->sections; section != image->sections_end; section++) {
        size_t size = row_size(image, section);
        count += size ? section->sh_size / size : 0;
    }
    return count;
}

bool pl_has_probe_table(const struct pl_elf_image *image)
{
    return count_rows(image) > 0;
}

static uint8_t *follow(const void *field, int64_t offset)
{
    return (uint8_t *)((uintptr_t)field + (uintptr_t)offset);
}

/* Rows of code that the linker dropped point anywhere. */
static void add_probe(struct reader *reader, struct pl_probe probe)
{
    uintptr_t code = (uintptr_t)probe.code;
    if (code < reader->file->code_start || code > reader->file->code_end - LONGEST_PROBE)
        return;
    if (probe.code[0] == PL_LATENT_OPCODE)
        probe.form = PL_PROBE_TEST;
    if (probe.form == PL_PROBE_JUMP_SLED && pl_is_conditional_jump(probe.code + SLED_BYTES))
        probe.form = PL_PROBE_BRANCH_SLED;
    if (pl_is_latent(&probe))
        reader->probes[reader->count++] = probe;
}

static void read_own_rows(struct reader *reader, const struct pl_probe_row *rows, size_t count)
{
    for (const struct pl_probe_row *row = rows; row < rows + count; row++)
        add_probe(reader, (struct pl_probe){follow(&row->probe, row->probe),
                                            follow(&row->entry, row->entry), PL_PROBE_TEST});
}

/* A function's rows are adjacent, and that of its entry is the first. */
static void read_xray_rows(struct reader *reader, const uint8_t *rows, size_t count)
{
    const uint8_t *function = NULL;
    uint8_t *entry = NULL;
    for (const uint8_t *place = rows; count--; place += sizeof(struct xray_row)) {
        struct xray_row row;
        memcpy(&row, place, sizeof row);
        uint8_t *sled = follow(place, row.sled);
        const uint8_t *owner = follow(place + offsetof(struct xray_row, function), row.function);
        if (row.kind == XRAY_ENTRY || row.kind == XRAY_ENTRY_WITH_ARGUMENTS) {
            function = owner;
            entry = sled;
        }
        if (row.version == 2 && row.kind <= XRAY_ENTRY_WITH_ARGUMENTS && owner == function)
            add_probe(reader, (struct pl_probe){sled, entry,
                                                row.kind == XRAY_EXIT ? PL_PROBE_EXIT_SLED
                                                                      : PL_PROBE_JUMP_SLED});
    }
}

static int by_function(const void *left, const void *right)
{
    const struct pl_probe *a = left;
    const struct pl_probe *b = right;
    int order = PL_COMPARE(a->entry, b->entry);
    return order ? order : PL_COMPARE(a->code != a->entry, b->code != b->entry);
}

bool pl_read_probe_tables(const struct pl_elf_image *image, struct pl_probed_file *file)
{
    size_t most = count_rows(image);
    struct reader reader = {file, pl_pages_get(most * sizeof *reader.probes)};
    file->functions = pl_pages_get(most * sizeof *file->functions);
    if (!reader.probes || !file->functions)
        return false;
    for (const Elf64_Shdr *section = image->sections; section != image->sections_end; section++) {
        size_t size = row_size(image, section);
        uintptr_t rows = file->bias + section->sh_addr;
        if (!size || !pl_is_readable(rows) || !pl_is_readable(rows + section->sh_size - 1))
            continue;
        if (size == sizeof(struct xray_row))
            read_xray_rows(&reader, (const void *)rows, section->sh_size / size);
        else
            read_own_rows(&reader, (const void *)rows, section->sh_size / size);
    }
    qsort(reader.probes, reader.count, sizeof *reader.probes, by_function);
    struct pl_function *function = NULL;
    for (const struct pl_probe *probe = reader.probes; probe < reader.probes + reader.count;
         probe++) {
        if (probe->code == probe->entry && (!function || function->probes->entry != probe->entry)) {
            function = &file->functions[file->function_count++];
            *function = (struct pl_function){file, probe};
        }
        /* Where the linker has folded equal functions, their rows repeat. */
        if (function && function->probe_count && probe->code == probe->entry)
            function->probes = probe;
        else if (function && function->probes->entry == probe->entry)
            function->probe_count++;
    }
    return file->function_count > 0;
}

struct pl_function *pl_function_before(const struct pl_probed_file *file, uintptr_t address)
{
    size_t low = 0;
    for (size_t high = file->function_count; low < high;) {
        size_t middle = (low + high) / 2;
        if ((uintptr_t)file->functions[middle].probes->code < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? &file->functions[low - 1] : NULL;
}
