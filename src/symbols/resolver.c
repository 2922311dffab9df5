#include "symbols/resolver.h"

#include <inttypes.h>

#include "base/text.h"
#include "symbols/loops.h"
#include "symbols/tail_calls.h"

struct file {
    const char *path, *build_id;
    const char *problem;
    bool tried;
    struct pl_elf_file *elf;
    struct pl_debug_info *debug;
    struct pl_loop_finder *loops;
};

struct pl_resolver {
    struct pl_names *names;
    int64_t ran_ns;
    PL_ARRAY(struct file) files;
};

struct pl_resolver *pl_resolver_create(struct pl_names *names, int64_t ran_ns)
{
    struct pl_resolver *resolver = pl_alloc(1, sizeof *resolver);
    *resolver = (struct pl_resolver){.names = names, .ran_ns = ran_ns};
    return resolver;
}

void pl_resolver_destroy(struct pl_resolver *resolver)
{
    if (!resolver)
        return;
    PL_EACH (file, resolver->files) {
        pl_loop_finder_destroy(file->loops);
        pl_debug_close(file->debug);
        pl_elf_close(file->elf);
    }
    PL_RELEASE(resolver->files);
    free(resolver);
}

uint32_t pl_resolver_add_file(struct pl_resolver *resolver, const char *path, const char *build_id)
{
    PL_PUSH(resolver->files, (struct file){.path = pl_names_intern(resolver->names, path),
                                           .build_id = pl_names_intern(resolver->names, build_id)});
    return (uint32_t)resolver->files.count - 1;
}

static struct file *open_file(struct pl_resolver *resolver, uint32_t index)
{
    struct file *file = &resolver->files.at[index];
    if (file->tried || file->path[0] != '/')
        return file;
    file->tried = true;
    struct pl_error *error = pl_elf_open(file->path, file->build_id, resolver->ran_ns, &file->elf);
    if (error)
        file->problem = pl_names_intern(resolver->names, error->message);
    else if (pl_code_owner_of(file->path) == PL_CODE_USER) /* libc's lines are slow, and no help */
        file->debug = pl_debug_open(file->elf, resolver->names);
    pl_error_destroy(error);
    return file;
}

static struct pl_debug_info *find_function(void *context, const char *symbol, Dwarf_Die *out)
{
    struct pl_resolver *resolver = context;
    for (uint32_t i = 0; i < resolver->files.count; i++) {
        if (pl_code_owner_of(resolver->files.at[i].path) != PL_CODE_USER)
            continue;
        const struct file *file = open_file(resolver, i);
        uint64_t address = file->debug ? pl_elf_address_of(file->elf, symbol) : 0;
        if (address && pl_debug_function_at(file->debug, address, out))
            return file->debug;
    }
    return NULL;
}

const char *pl_resolve(struct pl_resolver *resolver, uint32_t index, uint64_t address,
                       const char *callee, pl_locations *out)
{
    struct file *file = open_file(resolver, index);
    if (callee && pl_equal(callee, PL_LOOPS)) {
        if (file->elf && !file->loops)
            file->loops = pl_loop_finder_create(file->elf, file->debug, resolver->names);
        if (file->loops)
            pl_find_loops(file->loops, address, out);
        return file->problem;
    }
    uint32_t flags = file->elf ? pl_elf_flags_at(file->elf, address) : 0;
    if (file->debug && !(flags & PL_IN_RUNTIME) && pl_debug_locate(file->debug, address, out)) {
        if (callee)
            pl_add_tail_callers(file->debug, address, callee,
                                &(struct pl_function_finder){find_function, resolver}, out);
        return NULL;
    }
    PL_AUTO_FREE char *name = file->elf ? pl_elf_function_at(file->elf, address)
                              : file->problem
                                  ? pl_format("%s+0x%" PRIx64, pl_base_name(file->path), address)
                                  : pl_copy_text(file->path);
    if (name)
        PL_PUSH(*out, (struct pl_location){.function = pl_names_intern(resolver->names, name),
                                           .flags = flags});
    return file->problem;
}

const char *pl_resolve_compiler(struct pl_resolver *resolver, uint32_t index, uint64_t address)
{
    const struct file *file = open_file(resolver, index);
    const char *compiler = file->debug ? pl_debug_producer(file->debug, address) : NULL;
    if (!compiler && file->elf && !file->debug)
        compiler = pl_elf_comment(file->elf);
    return pl_names_intern(resolver->names, compiler);
}
