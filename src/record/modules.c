#include "record/modules.h"

#include <dlfcn.h>
#include <elf.h>

#include "base/cursor.h"
#include "base/hash.h"
#include "base/text.h"
#include "record/define.h"
#include "record/mappings.h"
#include "record/thread.h"

enum {
    MAX_LOADED = 512,
    MAX_FILES = 8192,
    FINGERPRINT_WORDS = 128,
    MAX_BUILD_ID = 32
};

struct loaded {
    struct pl_module module;
    const uint64_t *header; /* the file's first page, or NULL */
    uint64_t fingerprint;
    bool has_build_id;
    uint32_t epoch;
};

static struct {
    struct pl_lock lock;
    struct loaded loaded[MAX_LOADED];
    size_t loaded_count;
    uint64_t files[MAX_FILES]; /* a hash of the path and build id of module 1, 2, ... */
    size_t file_count;
    struct pl_mapping mapping; /* too large for the stack of a signal handler */
} modules;

PL_NEXT_FUNCTION(dlclose)

PL_EXPORT int dlclose(void *handle)
{
    pl_recorder.code_epoch++;
    int result = next_dlclose()(handle);
    pl_recorder.code_epoch++;
    return result;
}

bool pl_is_own_code(uintptr_t address)
{
    /* NOLINTNEXTLINE(*-reserved-identifier): the linker's names for a module's ends */
    extern __attribute__((visibility("hidden"))) const char __ehdr_start[], __etext[];
    return address >= (uintptr_t)__ehdr_start && address < (uintptr_t)__etext;
}

static _Atomic uintptr_t adopted_start, adopted_size;

void pl_adopt_module_at(uintptr_t address)
{
    PL_BUSY;
    struct pl_module module;
    if (pl_module_at(address, &module)) {
        adopted_start = module.start;
        adopted_size = module.end - module.start;
    }
}

bool pl_is_own_or_adopted(uintptr_t address)
{
    return pl_is_own_code(address) || address - adopted_start < adopted_size;
}

void pl_modules_forget(void)
{
    modules.loaded_count = 0;
    modules.file_count = 0;
    pl_unlock(&modules.lock);
}

/* The first kilobyte holds the headers and, where there is one, the build id. */
static uint64_t fingerprint(const uint64_t *header)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < FINGERPRINT_WORDS; i++)
        sum = (sum << 7 | sum >> 57) + header[i];
    return sum;
}

/* libc unloads some libraries without calling dlclose, so the epoch alone cannot tell. */
static bool is_still_there(const struct loaded *loaded)
{
    if (!loaded->has_build_id && loaded->epoch != pl_recorder.code_epoch)
        return false;
    return !loaded->header || (pl_is_readable((uintptr_t)loaded->header) &&
                               fingerprint(loaded->header) == loaded->fingerprint);
}

static void read_build_id(const void *notes, size_t size, char *out)
{
    struct pl_cursor cursor = pl_cursor_over(notes, size);
    for (Elf64_Nhdr note; pl_cursor_copy(&cursor, &note, sizeof note);) {
        const uint8_t *name = pl_cursor_take(&cursor, (note.n_namesz + 3ULL) / 4 * 4);
        const uint8_t *id = pl_cursor_take(&cursor, (note.n_descsz + 3ULL) / 4 * 4);
        if (!name || !id || note.n_type != NT_GNU_BUILD_ID || note.n_namesz != 4 ||
            memcmp(name, "GNU", 4) != 0 || note.n_descsz > MAX_BUILD_ID)
            continue;
        for (size_t i = 0; i < note.n_descsz; i++) {
            *out++ = "0123456789abcdef"[id[i] >> 4];
            *out++ = "0123456789abcdef"[id[i] & 15];
        }
        *out = '\0';
        return;
    }
}

/* False if the mapping is not the start of a loaded ELF file. */
static bool read_headers(uintptr_t base, struct pl_module *module, char *build_id)
{
    const Elf64_Ehdr *header = (const void *)base;
    if (!pl_is_readable(base) || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
        header->e_phoff + header->e_phnum * sizeof(Elf64_Phdr) > PL_PAGE)
        return false;
    const Elf64_Phdr *first = (const void *)(base + header->e_phoff);
    const Elf64_Phdr *end = first + header->e_phnum;
    for (const Elf64_Phdr *segment = end; segment-- > first;)
        if (segment->p_type == PT_LOAD)
            module->bias = base - (segment->p_vaddr - segment->p_offset);
    for (const Elf64_Phdr *segment = first; segment < end; segment++) {
        uintptr_t address = module->bias + segment->p_vaddr;
        if (segment->p_type == PT_GNU_EH_FRAME && pl_is_readable(address))
            module->frame_index = (const uint8_t *)address;
        if (segment->p_type == PT_NOTE && pl_is_readable(address))
            read_build_id((const void *)address, segment->p_filesz, build_id);
    }
    for (const Elf64_Phdr *segment = first; segment < end; segment++) {
        const uint8_t *start = (const uint8_t *)(module->bias + segment->p_vaddr);
        if (segment->p_type == PT_LOAD && module->frame_index >= start &&
            module->frame_index < start + segment->p_filesz) {
            module->tables_start = start;
            module->tables_end = start + segment->p_filesz;
        }
    }
    if (!module->tables_start)
        module->frame_index = NULL;
    return true;
}

static uint32_t number_file(const char *path, const char *build_id)
{
    uint64_t hash = pl_hash_text(pl_hash_text(0, path), build_id);
    for (uint32_t i = 0; i < modules.file_count; i++)
        if (modules.files[i] == hash)
            return i + 1;
    if (modules.file_count == MAX_FILES)
        return 0;
    modules.files[modules.file_count++] = hash;
    pl_define_module((uint32_t)modules.file_count, path, build_id);
    return (uint32_t)modules.file_count;
}

uint32_t pl_module_named(const char *name, const char *sort)
{
    pl_lock(&modules.lock);
    uint32_t number = number_file(name, sort);
    pl_unlock(&modules.lock);
    return number;
}

static const struct loaded *discover(uintptr_t address)
{
    struct pl_mapping *mapping = &modules.mapping;
    if (!pl_find_code_mapping(address, mapping))
        return NULL;
    if (modules.loaded_count == MAX_LOADED)
        modules.loaded_count = 0;
    struct loaded *loaded = &modules.loaded[modules.loaded_count++];
    *loaded = (struct loaded){.module = {.start = mapping->start, .end = mapping->end},
                              .epoch = pl_recorder.code_epoch};
    char build_id[2 * MAX_BUILD_ID + 1] = "";
    if (mapping->file_start && read_headers(mapping->file_start, &loaded->module, build_id)) {
        loaded->header = (const uint64_t *)mapping->file_start;
        loaded->fingerprint = fingerprint(loaded->header);
        loaded->has_build_id = build_id[0] != '\0';
        loaded->module.number = number_file(mapping->path, build_id);
    }
    return loaded;
}

bool pl_module_at(uintptr_t address, struct pl_module *out)
{
    pl_lock(&modules.lock);
    const struct loaded *found = NULL;
    for (size_t i = modules.loaded_count; !found && i-- > 0;) {
        struct loaded *loaded = &modules.loaded[i];
        if (address < loaded->module.start || address >= loaded->module.end)
            continue;
        if (is_still_there(loaded))
            found = loaded;
        else
            *loaded = modules.loaded[--modules.loaded_count];
    }
    if (found || (pl_is_readable(address) && (found = discover(address))))
        *out = found->module;
    pl_unlock(&modules.lock);
    return found != NULL;
}
