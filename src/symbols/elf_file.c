#include "symbols/elf_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <gelf.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "base/cursor.h"
#include "base/files.h"
#include "base/map.h"
#include "base/text.h"
#include "symbols/location.h"
#include "symbols/source_names.h"

struct symbol {
    uint64_t start, size;
    const char *name;
    bool is_local, is_runtime;
};

struct stretch {
    uint64_t start, end;
};

struct loaded_section {
    uint64_t address;
    const Elf_Data *data;
};

struct pl_elf_file {
    char *path;
    Elf *main, *debug;
    bool uses_fortran;
    const char *comment;
    PL_ARRAY(struct symbol) symbols;
    PL_ARRAY(struct stretch) stubs;
    PL_ARRAY(struct loaded_section) loaded;
    struct stretch
        runtime; /* from the first entry point of a runtime that is linked in, to its last */
    PL_ARRAY(uint64_t) function_starts; /* from the unwind tables, which stripping keeps */
    struct pl_map by_name;
    PL_ARRAY(const char *) imports;
    struct pl_map import_index; /* by the address of its slot */
    time_t modified;
};

void pl_elf_close(struct pl_elf_file *file)
{
    if (!file)
        return;
    elf_end(file->main);
    elf_end(file->debug);
    PL_RELEASE(file->symbols);
    PL_RELEASE(file->stubs);
    PL_RELEASE(file->loaded);
    PL_RELEASE(file->function_starts);
    pl_map_deinit(&file->by_name);
    PL_RELEASE(file->imports);
    pl_map_deinit(&file->import_index);
    free(file->path);
    free(file);
}

/* NULL unless it is an ELF file with this build id, which may be empty. */
static Elf *open_matching(const char *path, const char *build_id)
{
    PL_AUTO_CLOSE int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    Elf *elf = descriptor < 0 ? NULL : elf_begin(descriptor, ELF_C_READ_MMAP, NULL);
    const void *bytes = NULL;
    ssize_t length = elf && elf_kind(elf) == ELF_K_ELF ? dwelf_elf_gnu_build_id(elf, &bytes) : -1;
    PL_AUTO_BUFFER found = {0};
    for (ssize_t i = 0; i < length; i++)
        pl_buffer_printf(&found, "%02x", ((const uint8_t *)bytes)[i]);
    if (length >= 0 && pl_equal(pl_buffer_text(&found), build_id) &&
        elf_cntl(elf, ELF_C_FDREAD) == 0)
        return elf;
    elf_end(elf);
    return NULL;
}

/* The places that gdb looks in. Servers of debug files are never asked. */
static Elf *open_debug_file(const struct pl_elf_file *file, const char *build_id)
{
    GElf_Word checksum;
    const char *link = dwelf_elf_gnu_debuglink(file->main, &checksum);
    int directory = (int)(pl_base_name(file->path) - file->path);
    pl_texts places = {0};
    if (strlen(build_id) > 2)
        PL_PUSH(places,
                pl_format("/usr/lib/debug/.build-id/%.2s/%s.debug", build_id, build_id + 2));
    if (link) {
        PL_PUSH(places, pl_format("%.*s%s", directory, file->path, link));
        PL_PUSH(places, pl_format("%.*s.debug/%s", directory, file->path, link));
        PL_PUSH(places, pl_format("/usr/lib/debug%.*s%s", directory, file->path, link));
    }
    Elf *debug = NULL;
    PL_EACH (place, places)
        debug = debug ? debug : open_matching(*place, build_id);
    pl_texts_deinit(&places);
    return debug;
}

static void read_symbols(struct pl_elf_file *file, Elf *elf, const GElf_Shdr *header,
                         Elf_Data *data)
{
    GElf_Sym symbol;
    bool in_runtime = false; /* OpenCoarrays links its own statically */
    for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
        const char *name = elf_strptr(elf, header->sh_link, symbol.st_name);
        if (name && GELF_ST_TYPE(symbol.st_info) == STT_FILE)
            in_runtime = pl_matches(name, "mpi_caf.c* caf_auxiliary.c*");
        if (!name || !*name)
            continue;
        bool is_local = GELF_ST_BIND(symbol.st_info) == STB_LOCAL;
        if (pl_starts_with(name, "_gfortran_caf_") && symbol.st_size && !is_local) {
            struct stretch *runtime = &file->runtime;
            runtime->start =
                runtime->end ? PL_MIN(runtime->start, symbol.st_value) : symbol.st_value;
            runtime->end = PL_MAX(runtime->end, symbol.st_value + symbol.st_size);
        }
        file->uses_fortran |=
            pl_starts_with(name, "_gfortran_") || pl_starts_with(name, "mpi_init_");
        if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF)
            PL_PUSH(file->symbols,
                    (struct symbol){symbol.st_value, symbol.st_size, name, is_local,
                                    is_local &&
                                        (in_runtime || pl_starts_with(name, "parlens_enter_"))});
    }
}

/* .eh_frame_hdr in the one layout that linkers write: sorted pairs of 32-bit offsets. */
static void read_function_starts(struct pl_elf_file *file, const GElf_Shdr *header, Elf_Data *data)
{
    static const uint8_t usual[] = {1, 0x1b, 0x03, 0x3b};
    struct pl_cursor cursor = pl_cursor_over(data->d_buf, data->d_size);
    const uint8_t *head = pl_cursor_take(&cursor, 12);
    if (!head || memcmp(head, usual, sizeof usual) != 0)
        return;
    for (int32_t row[2]; pl_cursor_copy(&cursor, row, sizeof row);)
        PL_PUSH(file->function_starts, header->sh_addr + (uint64_t)(int64_t)row[0]);
}

static void read_imports(struct pl_elf_file *file, Elf *elf, const GElf_Shdr *header,
                         Elf_Data *data)
{
    GElf_Shdr table;
    Elf_Scn *section = elf_getscn(elf, header->sh_link);
    Elf_Data *symbols = gelf_getshdr(section, &table) ? elf_getdata(section, NULL) : NULL;
    GElf_Rela row;
    GElf_Sym symbol;
    for (int i = 0; symbols && gelf_getrela(data, i, &row); i++)
        if ((GELF_R_TYPE(row.r_info) == R_X86_64_JUMP_SLOT ||
             GELF_R_TYPE(row.r_info) == R_X86_64_GLOB_DAT) &&
            gelf_getsym(symbols, (int)GELF_R_SYM(row.r_info), &symbol))
            *PL_FIND_OR_ADD(file->imports, file->import_index, row.r_offset, 0) =
                elf_strptr(elf, table.sh_link, symbol.st_name);
}

static void read_sections(struct pl_elf_file *file, Elf *elf)
{
    size_t names = 0;
    elf_getshdrstrndx(elf, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        const char *name =
            gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        Elf_Data *data = name && header.sh_type != SHT_NOBITS && !pl_starts_with(name, ".debug")
                             ? elf_getdata(section, NULL)
                             : NULL;
        if (!data || !data->d_buf)
            continue;
        if (header.sh_flags & SHF_ALLOC && header.sh_type == SHT_PROGBITS)
            PL_PUSH(file->loaded, (struct loaded_section){header.sh_addr, data});
        if (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM)
            read_symbols(file, elf, &header, data);
        else if (pl_equal(name, ".eh_frame_hdr") && !file->function_starts.count)
            read_function_starts(file, &header, data);
        else if (header.sh_type == SHT_RELA)
            read_imports(file, elf, &header, data);
        else if (pl_starts_with(name, ".plt"))
            PL_PUSH(file->stubs, (struct stretch){header.sh_addr, header.sh_addr + header.sh_size});
        else if (pl_equal(name, ".comment") && memchr(data->d_buf, 0, data->d_size))
            file->comment = data->d_buf;
    }
}

/* Of several names for one address, the one that a programmer would know comes last. */
static int by_start(const void *left, const void *right)
{
    const struct symbol *a = left;
    const struct symbol *b = right;
    if (a->start != b->start)
        return PL_COMPARE(a->start, b->start);
    int order = PL_COMPARE(strspn(b->name, "_"), strspn(a->name, "_"));
    order = order ? order : PL_COMPARE(b->is_local, a->is_local);
    order = order ? order : PL_COMPARE(strlen(b->name), strlen(a->name));
    return order ? order : strcmp(b->name, a->name);
}

struct pl_error *pl_elf_open(const char *path, const char *build_id, int64_t ran_ns,
                             struct pl_elf_file **out)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return pl_system_errorf("%s", path);
    elf_version(EV_CURRENT);
    bool newer = status.st_mtim.tv_sec > ran_ns / 1000000000;
    Elf *elf = !*build_id && newer ? NULL : open_matching(path, build_id);
    if (!elf)
        return pl_errorf("%s is no longer the file that ran", path);
    struct pl_elf_file *file = pl_alloc(1, sizeof *file);
    file->path = pl_copy_text(path);
    file->main = elf;
    file->modified = status.st_mtime;
    file->debug = open_debug_file(file, build_id);
    read_sections(file, file->main);
    if (file->debug)
        read_sections(file, file->debug);
    PL_SORT(file->symbols, by_start);
    *out = file;
    return NULL;
}

Elf *pl_elf_with_debug_info(const struct pl_elf_file *file)
{
    return file->debug ? file->debug : file->main;
}

const char *pl_elf_comment(const struct pl_elf_file *file)
{
    return file->comment;
}

char *pl_elf_function_at(const struct pl_elf_file *file, uint64_t address)
{
    PL_EACH (stub, file->stubs)
        if (address >= stub->start && address < stub->end)
            return NULL;
    size_t starts = PL_COUNT_LEADING(file->function_starts, each, *each <= address);
    uint64_t start = starts ? file->function_starts.at[starts - 1] : address;
    size_t before = PL_COUNT_LEADING(file->symbols, symbol, symbol->start <= address);
    const struct symbol *symbol = before ? &file->symbols.at[before - 1] : NULL;
    if (symbol &&
        (address - symbol->start < symbol->size || (!symbol->size && symbol->start >= start)))
        return pl_source_name(symbol->name, file->uses_fortran);
    return pl_format("%s+0x%" PRIx64, pl_base_name(file->path), start);
}

bool pl_elf_function_bounds(const struct pl_elf_file *file, uint64_t address, uint64_t *start,
                            uint64_t *end)
{
    enum {
        LONGEST_LAST = 1 << 20
    };
    size_t before = PL_COUNT_LEADING(file->symbols, symbol, symbol->start <= address);
    const struct symbol *symbol = before ? &file->symbols.at[before - 1] : NULL;
    size_t starts = PL_COUNT_LEADING(file->function_starts, each, *each <= address);
    if (symbol && address - symbol->start < symbol->size) {
        *start = symbol->start;
        *end = symbol->start + symbol->size;
        return true;
    }
    if (starts) {
        *start = file->function_starts.at[starts - 1];
        *end = starts < file->function_starts.count ? file->function_starts.at[starts]
                                                    : *start + LONGEST_LAST;
    }
    return starts > 0;
}

const uint8_t *pl_elf_bytes_at(const struct pl_elf_file *file, uint64_t address, size_t *size)
{
    PL_EACH (section, file->loaded) {
        uint64_t offset = address - section->address;
        if (offset < section->data->d_size) {
            *size = PL_MIN(*size, section->data->d_size - offset);
            return (const uint8_t *)section->data->d_buf + offset;
        }
    }
    return NULL;
}

/* A stub jumps through its slot, perhaps after an endbr64 and a prefix. 0 if there is none. */
static uint64_t slot_of_stub(const struct pl_elf_file *file, uint64_t address)
{
    enum {
        JUMP_BYTES = 6,
        LONGEST_STUB = 11
    };
    size_t size = LONGEST_STUB;
    const uint8_t *code = pl_elf_bytes_at(file, address, &size);
    const uint8_t *jump = code ? memmem(code, size, "\xff\x25", 2) : NULL;
    int32_t offset;
    if (!jump || jump + JUMP_BYTES > code + size)
        return 0;
    memcpy(&offset, jump + 2, sizeof offset);
    return address + (uint64_t)(jump - code + JUMP_BYTES + offset);
}

const char *pl_elf_callee(const struct pl_elf_file *file, uint64_t target, bool is_slot)
{
    size_t before = PL_COUNT_LEADING(file->symbols, symbol, symbol->start <= target);
    if (!is_slot && before && file->symbols.at[before - 1].start == target)
        return file->symbols.at[before - 1].name;
    uint32_t index =
        pl_map_get(&file->import_index, is_slot ? target : slot_of_stub(file, target), 0);
    return index == PL_NONE ? NULL : file->imports.at[index];
}

time_t pl_elf_modified(const struct pl_elf_file *file)
{
    return file->modified;
}

uint32_t pl_elf_flags_at(const struct pl_elf_file *file, uint64_t address)
{
    size_t before = PL_COUNT_LEADING(file->symbols, symbol, symbol->start <= address);
    const struct symbol *symbol = before ? &file->symbols.at[before - 1] : NULL;
    if (!symbol || address - symbol->start >= symbol->size)
        return 0;
    bool is_runtime =
        symbol->is_runtime || (address >= file->runtime.start && address < file->runtime.end);
    return (is_runtime ? PL_IN_RUNTIME : 0) | (pl_is_outlined(symbol->name) ? PL_OUTLINED : 0);
}

uint64_t pl_elf_address_of(struct pl_elf_file *file, const char *symbol)
{
    if (!file->by_name.count)
        for (uint32_t i = 0; i < file->symbols.count; i++)
            if (!file->symbols.at[i].is_local || pl_starts_with(file->symbols.at[i].name, "_Z"))
                pl_map_set(&file->by_name, pl_hash_text(0, file->symbols.at[i].name), 0, i);
    uint32_t index = pl_map_get(&file->by_name, pl_hash_text(0, symbol), 0);
    return index == PL_NONE ? 0 : file->symbols.at[index].start;
}
