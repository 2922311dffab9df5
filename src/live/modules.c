#include "live/modules.h"

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/text.h"
#include "live/statements.h"
#include "symbols/code_owner.h"
#include "symbols/tail_calls.h"

static struct {
    PL_ARRAY(struct pl_live_module *) all;
    struct pl_names names;
    pl_locations found;
} modules;

static char *build_id_of(const struct dl_phdr_info *info)
{
    pl_buffer text = {0};
    for (const Elf64_Phdr *segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum;
         segment++) {
        struct pl_cursor notes = pl_cursor_over((const void *)(info->dlpi_addr + segment->p_vaddr),
                                                segment->p_type == PT_NOTE ? segment->p_memsz : 0);
        for (Elf64_Nhdr note; pl_cursor_copy(&notes, &note, sizeof note);) {
            const uint8_t *name = pl_cursor_take(&notes, (note.n_namesz + 3) & ~3U);
            const uint8_t *bytes = pl_cursor_take(&notes, (note.n_descsz + 3) & ~3U);
            if (!name || !bytes || note.n_type != NT_GNU_BUILD_ID || note.n_namesz != 4 ||
                memcmp(name, "GNU", 4) != 0)
                continue;
            for (size_t i = 0; i < note.n_descsz; i++)
                pl_buffer_printf(&text, "%02x", bytes[i]);
        }
    }
    return pl_buffer_finish(&text);
}

static struct pl_live_module *add_module(const struct dl_phdr_info *info, const char *path)
{
    struct pl_live_module *module = pl_alloc(1, sizeof *module);
    *module = (struct pl_live_module){pl_copy_text(path), build_id_of(info), info->dlpi_addr,
                                      UINTPTR_MAX, .is_library = *info->dlpi_name != '\0'};
    module->is_users = strchr(path, '/') && pl_code_owner_of(path) == PL_CODE_USER;
    for (const Elf64_Phdr *segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum;
         segment++) {
        if (segment->p_type != PT_LOAD)
            continue;
        module->start = PL_MIN(module->start, module->bias + segment->p_vaddr);
        module->end = PL_MAX(module->end, module->bias + segment->p_vaddr + segment->p_memsz);
    }
    PL_PUSH(modules.all, module);
    return module;
}

static int note_module(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    size_t *guess = context;
    /* That name still leads to the program after it has been built again. */
    const char *path = *info->dlpi_name ? info->dlpi_name : "/proc/self/exe";
    struct pl_live_module *module = NULL;
    for (size_t i = 0; i < modules.all.count && !module; i++) {
        struct pl_live_module *known = modules.all.at[(*guess)++ % modules.all.count];
        module = known->bias == info->dlpi_addr && pl_equal(known->path, path) ? known : NULL;
    }
    module = module ? module : add_module(info, path);
    module->is_loaded = true;
    module->thread_storage = (uintptr_t)info->dlpi_tls_data;
    return 0;
}

void pl_survey_modules(void)
{
    size_t guess = 0;
    PL_EACH (module, modules.all)
        (*module)->is_loaded = false;
    pl_live_host->each_module(note_module, &guess);
}

struct pl_live_module *pl_users_module(size_t number)
{
    PL_EACH (module, modules.all)
        if ((*module)->is_loaded && (*module)->is_users && !number--)
            return *module;
    return NULL;
}

static struct pl_live_module *module_at(uintptr_t address)
{
    PL_EACH (each, modules.all) {
        struct pl_live_module *module = *each;
        if (module->is_loaded && address >= module->start && address < module->end)
            return module;
    }
    return NULL;
}

struct pl_live_module *pl_users_module_at(uintptr_t address)
{
    struct pl_live_module *module = module_at(address);
    return module && module->is_users ? module : NULL;
}

struct pl_debug_info *pl_module_debug(struct pl_live_module *module)
{
    if (module->was_opened)
        return module->debug;
    module->was_opened = true;
    /* A separate file of debug information is sought beside the real name. */
    PL_AUTO_FREE char *real = realpath(module->path, NULL);
    const char *paths[] = {real && *module->build_id ? real : module->path, module->path};
    for (size_t i = 0; i < PL_COUNT(paths) && !module->elf; i++)
        pl_error_destroy(pl_elf_open(paths[i], module->build_id, INT64_MAX, &module->elf));
    module->debug = module->elf ? pl_debug_open(module->elf, &modules.names) : NULL;
    return module->debug;
}

static struct pl_debug_info *find_nothing(void *context, const char *symbol, Dwarf_Die *out)
{
    (void)context, (void)symbol, (void)out;
    return NULL;
}

struct pl_location pl_locate_callers(const uintptr_t *callers, size_t count, const char *callee,
                                     size_t *depth)
{
    for (*depth = 0; *depth < count; ++*depth) {
        struct pl_live_module *module = pl_users_module_at(callers[*depth]);
        struct pl_debug_info *debug = module ? pl_module_debug(module) : NULL;
        uint64_t address = module ? callers[*depth] - module->bias : 0;
        modules.found.count = 0;
        if (!debug || pl_elf_flags_at(module->elf, address) & PL_IN_RUNTIME ||
            !pl_debug_locate(debug, address, &modules.found))
            continue;
        if (callee)
            pl_add_tail_callers(debug, address, callee, &(struct pl_function_finder){find_nothing},
                                &modules.found);
        for (size_t i = modules.found.count; i-- > 0;)
            if (!(modules.found.at[i].flags & PL_IN_SYSTEM_HEADER))
                return modules.found.at[i];
    }
    return (struct pl_location){0};
}

struct line_search {
    const uintptr_t *callers;
    size_t count;
    const char *callee;
    struct pl_source_line found;
};

static void find_line(void *context)
{
    struct line_search *search = context;
    pl_survey_modules();
    struct pl_location place =
        pl_locate_callers(search->callers, search->count, search->callee, &search->found.depth);
    search->found.file = place.file;
    search->found.line = place.line;
    search->found.first_line = place.file ? pl_first_line_of_statement(place.file, place.line) : 0;
    for (size_t i = 0; i < search->found.depth; i++) {
        const struct pl_live_module *module = module_at(search->callers[i]);
        search->found.is_through_runtime |=
            module && pl_code_owner_of(module->path) == PL_CODE_RUNTIME;
    }
}

struct pl_source_line pl_find_line(const uintptr_t *callers, size_t count, const char *callee)
{
    struct line_search search = {callers, count, callee};
    pl_live_enter(find_line, &search);
    return search.found;
}
