#include "results/environment.h"

#include "base/text.h"

static void write_value(struct pl_writer *writer, const struct pl_process *process, const char *key,
                        const char *value)
{
    PL_INSERT(writer, "environment", pl_integer(process->rank), pl_text(key), pl_text(value));
}

/* The executable's are under "compiler", and a library's under "compiler:" and its name. */
static void write_compilers(struct pl_writer *writer, const struct pl_process *process,
                            struct pl_symbol_store *symbols)
{
    const struct pl_definitions *definitions = &process->state.definitions;
    const char *executable = pl_find_property(definitions, "executable");
    PL_EACH (module, definitions->modules) {
        if (!pl_is_file_of_code(module))
            continue;
        uint32_t file = pl_symbol_file(symbols, module->path, module->build_id);
        PL_AUTO_BUFFER all = {0};
        PL_EACH (compiler, *pl_symbol_file_compilers(symbols, file))
            pl_buffer_printf(&all, "%s%s", all.count ? "; " : "", *compiler);
        if (!all.count || pl_symbol_file_owner(symbols, file) != PL_CODE_USER)
            continue;
        PL_AUTO_FREE char *key = executable && pl_equal(executable, module->path)
                                     ? pl_copy_text("compiler")
                                     : pl_format("compiler:%s", pl_base_name(module->path));
        write_value(writer, process, key, pl_buffer_text(&all));
    }
}

void pl_write_environment(struct pl_writer *writer, const struct pl_run *run,
                          const struct pl_paths *paths)
{
    PL_EACH (each, run->processes) {
        const struct pl_process *process = *each;
        if (process->number)
            continue;
        write_value(writer, process, "host", process->identity.host);
        write_value(writer, process, "clock",
                    process->identity.tick_source == PL_TICKS_CYCLES ? "cycles" : "monotonic");
        PL_EACH (property, process->state.definitions.properties)
            write_value(writer, process, property->key, property->value);
        write_compilers(writer, process, paths->symbols);
    }
}
