#include "results/traffic.h"

#include <ctype.h>

#include "base/memory.h"
#include "base/text.h"
#include "symbols/source_names.h"

/* gcc numbers a function's static variables. */
static char *variable_name(const char *symbol)
{
    char *name = pl_source_name(symbol, false);
    char *dot = strrchr(name, '.');
    if (dot && dot > name && isdigit((unsigned char)dot[1]))
        *dot = '\0';
    return name;
}

static const struct pl_path *maker_of(const struct pl_paths *paths,
                                      const struct pl_process *process,
                                      const struct pl_object *object)
{
    PL_EACH (thread, process->threads)
        if (thread->state->stream == object->facts.stream &&
            object->facts.site < thread->state->decoder.sites.count)
            return &paths->nodes.at[pl_site_path(paths, thread, object->facts.site)];
    return NULL;
}

/* A variable; or where a block was allocated, after the variable that points to it or else the
 * call. "" if it is not known. The caller frees it. */
static char *describe_object(const struct pl_paths *paths, const struct pl_process *process,
                             uint32_t number)
{
    const struct pl_object *object = pl_find_object(&process->state.definitions, number);
    if (!object)
        return pl_copy_text("");
    const struct pl_path *maker = maker_of(paths, process, object);
    PL_AUTO_FREE char *name =
        *object->name || !maker ? variable_name(object->name) : pl_copy_text(maker->name);
    if (maker && maker->file && maker->line)
        return pl_format("%s (%s:%u)", name, pl_base_name(maker->file), maker->line);
    if (maker && maker->user != PL_NONE)
        return pl_format("%s in %s", name, paths->nodes.at[maker->user].name);
    return pl_copy_text(name);
}

void pl_write_traffic(struct pl_writer *writer, const struct pl_paths *paths,
                      const struct pl_run_thread *thread, const struct pl_fold *fold)
{
    PL_EACH (row, fold->traffic) {
        bool is_one_sided = pl_is_one_sided(row->code);
        if ((row->code != PL_OP_SEND && !is_one_sided) || row->peer < 0 || !row->messages)
            continue;
        enum pl_kind kind = is_one_sided ? PL_KIND_PUT + (row->code - PL_OP_PUT) : PL_KIND_SEND;
        PL_AUTO_FREE char *object = describe_object(paths, thread->process, row->object);
        PL_MERGE(writer, "stored_traffic",
                 "ON CONFLICT (origin, target, kind, path_id, size_class, object) DO UPDATE SET "
                 "messages = messages + excluded.messages, bytes = bytes + excluded.bytes",
                 pl_integer(thread->process->rank), pl_natural(row->peer),
                 pl_text(pl_kind_name(kind)), pl_integer(pl_site_path(paths, thread, row->site)),
                 pl_integer(row->size_class ? 1ULL << PL_MIN(row->size_class - 1, 62) : 0),
                 pl_integer(row->messages), pl_integer(row->bytes), pl_text(object));
    }
}
