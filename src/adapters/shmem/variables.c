#include "adapters/shmem/variables.h"

#include <elf.h>
#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "record/guest.h"

static struct {
    bool is_read;
    uintptr_t bias, start, end; /* the last two of its writable data */
    const Elf64_Sym *symbols, *symbols_end;
    const char *names;
    size_t names_size;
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

static bool lies_within(uint64_t offset, uint64_t size, uint64_t whole)
{
    return offset <= whole && size <= whole - offset;
}

static void find_symbols(const char *file, size_t size)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)file;
    if (size < sizeof *header ||
        !lies_within(header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr), size))
        return;
    const Elf64_Shdr *sections = (const Elf64_Shdr *)(file + header->e_shoff);
    for (const Elf64_Shdr *table = sections; table < sections + header->e_shnum; table++) {
        bool is_better =
            table->sh_type == SHT_SYMTAB || (table->sh_type == SHT_DYNSYM && !program.symbols);
        if (!is_better || table->sh_link >= header->e_shnum)
            continue;
        const Elf64_Shdr *names = &sections[table->sh_link];
        if (!lies_within(table->sh_offset, table->sh_size, size) || !names->sh_size ||
            !lies_within(names->sh_offset, names->sh_size, size) ||
            file[names->sh_offset + names->sh_size - 1])
            continue;
        program.symbols = (const Elf64_Sym *)(file + table->sh_offset);
        program.symbols_end = program.symbols + table->sh_size / sizeof(Elf64_Sym);
        program.names = file + names->sh_offset;
        program.names_size = names->sh_size;
    }
}

static void read_program(void)
{
    if (program.is_read)
        return;
    program.is_read = true;
    dl_iterate_phdr(note_segments, NULL);
    int descriptor = pl_raw_open("/proc/self/exe", O_RDONLY);
    struct stat status;
    if (descriptor >= 0 && fstat(descriptor, &status) == 0) {
        void *file = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
        if (file != MAP_FAILED)
            find_symbols(file, (size_t)status.st_size);
    }
    pl_raw_close(descriptor);
}

static bool is_variable(const Elf64_Sym *symbol)
{
    uintptr_t start = program.bias + symbol->st_value;
    return ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT && symbol->st_name < program.names_size &&
           symbol->st_size && start >= program.start && start + symbol->st_size <= program.end;
}

bool pl_variable_at(uintptr_t address, struct pl_variable *out)
{
    read_program();
    if (address < program.start || address >= program.end)
        return false;
    *out = (struct pl_variable){program.start, program.end, program.bias};
    for (const Elf64_Sym *symbol = program.symbols; symbol != program.symbols_end; symbol++) {
        uintptr_t start = program.bias + symbol->st_value;
        uintptr_t end = start + symbol->st_size;
        if (!is_variable(symbol))
            continue;
        if (address >= start && address < end) {
            *out = (struct pl_variable){start, end, program.bias, program.names + symbol->st_name};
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
    for (const Elf64_Sym *symbol = program.symbols; symbol != program.symbols_end; symbol++) {
        uintptr_t place = program.bias + symbol->st_value;
        if (is_variable(symbol) && symbol->st_size == sizeof value &&
            memcmp((const void *)place, &value, sizeof value) == 0)
            return program.names + symbol->st_name;
    }
    return NULL;
}
