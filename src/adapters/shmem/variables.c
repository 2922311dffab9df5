#include "adapters/shmem/variables.h"

#include <link.h>
#include <string.h>

#include "record/elf_image.h"

static struct {
    bool is_read;
    uintptr_t bias, start, end; /* the last two of its writable data */
    struct pl_symbol_table table;
} program;

static int note_segments(struct dl_phdr_info *module, size_t size, void *unused)
{
    (void)size, (void)unused;
    program.bias = module->dlpi_addr;
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &module->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_W) {
            program.start = program.start ? program.start : program.bias + segment->p_vaddr;
            program.end = program.bias + segment->p_vaddr + segment->p_memsz;
        }
    }
    return 1;
}

static void read_program(void)
{
    if (program.is_read)
        return;
    program.is_read = true;
    dl_iterate_phdr(note_segments, NULL);
    struct pl_elf_image image;
    if (pl_elf_image_open("/proc/self/exe", &image))
        program.table = pl_elf_image_symbols(&image);
}

static bool is_variable(const Elf64_Sym *symbol)
{
    uintptr_t start = program.bias + symbol->st_value;
    return ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT &&
           symbol->st_name < program.table.names_size && symbol->st_size &&
           start >= program.start && start + symbol->st_size <= program.end;
}

bool pl_variable_at(uintptr_t address, struct pl_variable *out)
{
    read_program();
    if (address < program.start || address >= program.end)
        return false;
    *out = (struct pl_variable){program.start, program.end, program.bias};
    for (const Elf64_Sym *symbol = program.table.symbols; symbol != program.table.symbols_end;
         symbol++) {
        uintptr_t start = program.bias + symbol->st_value;
        uintptr_t end = start + symbol->st_size;
        if (!is_variable(symbol))
            continue;
        if (address >= start && address < end) {
            *out = (struct pl_variable){start, end, program.bias,
                                        program.table.names + symbol->st_name};
            break;
        }
        if (end <= address)
            out->start = PL_MAX(out->start, end);
        else
            out->end = PL_MIN(out->end, start);
    }
    return true;
}

const char *pl_variable_holding(uintptr_t value)
{
    read_program();
    for (const Elf64_Sym *symbol = program.table.symbols; symbol != program.table.symbols_end;
         symbol++) {
        uintptr_t place = program.bias + symbol->st_value;
        if (is_variable(symbol) && symbol->st_size == sizeof value &&
            memcmp((const void *)place, &value, sizeof value) == 0)
            return program.table.names + symbol->st_name;
    }
    return NULL;
}
