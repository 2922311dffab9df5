#include "trace/paths.h"

#include "base/text.h"
#include "trace/placement.h"
#include "trace/probe_notices.h"
#include "trace/replay_notices.h"

static void release_tree(struct pl_paths *paths)
{
    PL_EACH (thread, paths->threads) {
        free(thread->of_stack);
        free(thread->of_site);
        free(thread->counting);
    }
    PL_RELEASE(paths->threads);
    PL_RELEASE(paths->nodes);
    pl_map_deinit(&paths->index);
}

void pl_paths_deinit(struct pl_paths *paths)
{
    release_tree(paths);
    if (paths->structure)
        release_tree(paths->structure);
    free(paths->structure);
    pl_symbol_store_destroy(paths->symbols);
    *paths = (struct pl_paths){0};
}

uint32_t pl_find_path(struct pl_paths *paths, struct pl_path fresh, uint64_t call_key,
                      bool is_users)
{
    /* A region is one node, whichever lines of its function run inside it. So is a function or
     * loop of the structure, whichever line led to it. */
    call_key = !paths->structure && pl_is_scope(fresh.kind) ? 0 : call_key;
    uint64_t key = fresh.kind == PL_KIND_REGION
                       ? (uintptr_t)fresh.name
                       : pl_hash(pl_hash(call_key, (uintptr_t)fresh.name), (uintptr_t)fresh.file);
    struct pl_path *path =
        PL_FIND_OR_ADD(paths->nodes, paths->index, pl_pair(fresh.parent, fresh.kind), key);
    uint32_t index = (uint32_t)(path - paths->nodes.at);
    if (!path->name) {
        const struct pl_path *parent =
            fresh.parent == PL_NONE ? NULL : &paths->nodes.at[fresh.parent];
        fresh.depth = parent ? parent->depth + 1 : 0;
        fresh.user = is_users ? index : parent ? parent->user : PL_NONE;
        *path = fresh;
    }
    path->last_line = PL_MAX(path->last_line, fresh.last_line);
    return index;
}

uint32_t pl_path_entry(struct pl_paths *paths, uint32_t parent, enum pl_kind kind, const char *name)
{
    name = pl_names_intern(pl_symbol_names(paths->symbols), name);
    return pl_find_path(paths, (struct pl_path){.parent = parent, .kind = kind, .name = name}, 0,
                        false);
}

static void build(struct pl_paths *paths, struct pl_run *run, bool is_in_haste)
{
    int64_t ran_ns = run->manifest.started_ns;
    PL_EACH (process, run->processes)
        ran_ns = PL_MAX(ran_ns, (*process)->identity.start.realtime_ns);
    *paths = (struct pl_paths){.symbols = pl_symbol_store_open(run->path, ran_ns)};
    if (is_in_haste)
        pl_symbol_store_put_off_loops(paths->symbols);
    paths->structure = pl_alloc(1, sizeof *paths->structure);
    paths->structure->symbols = paths->symbols;
    PL_EACH (process, run->processes) {
        struct pl_map files PL_CLEANUP(pl_map_deinit) = {0};
        PL_EACH (module, (*process)->state.definitions.modules)
            if (pl_is_file_of_code(module))
                pl_map_set(&files, module->number, 0,
                           pl_symbol_file(paths->symbols, module->path, module->build_id));
        PL_EACH (thread, (*process)->threads) {
            struct pl_frames frames PL_CLEANUP(pl_frames_deinit);
            pl_frames_init(&frames, paths->symbols, thread, &files);
            pl_place_thread(paths, thread, &frames);
            pl_place_thread(paths->structure, thread, &frames);
        }
    }
    pl_note_probes(run, paths);
    pl_note_replay(run, paths);
    pl_symbol_store_notices(paths->symbols, &run->notices);
    /* A run that cannot be written is still read; the look-ups are then repeated each time. */
    pl_error_destroy(pl_symbol_store_save(paths->symbols));
}

void pl_paths_init(struct pl_paths *paths, struct pl_run *run)
{
    build(paths, run, false);
}

void pl_paths_init_in_haste(struct pl_paths *paths, struct pl_run *run)
{
    build(paths, run, true);
}

uint32_t pl_common_path(const struct pl_paths *paths, uint32_t a, uint32_t b)
{
    while (a != b && a != PL_NONE && b != PL_NONE) {
        if (paths->nodes.at[a].depth > paths->nodes.at[b].depth)
            a = paths->nodes.at[a].parent;
        else
            b = paths->nodes.at[b].parent;
    }
    return a == b ? a : PL_NONE;
}

static uint32_t top_of(const struct pl_paths *paths, uint32_t path)
{
    while (path != PL_NONE && paths->nodes.at[path].parent != PL_NONE)
        path = paths->nodes.at[path].parent;
    return path;
}

uint32_t pl_enclosing_region(const struct pl_paths *paths, uint32_t path, const char *name)
{
    while (path != PL_NONE && (paths->nodes.at[path].kind != PL_KIND_REGION ||
                               !pl_equal(paths->nodes.at[path].name, name)))
        path = paths->nodes.at[path].parent;
    return path;
}

struct pl_place pl_place_gap(const struct pl_paths *paths, const struct pl_run_thread *thread,
                             uint32_t before, uint32_t after, uint32_t any_sampled)
{
    const uint32_t sites[2] = {before, after};
    uint32_t ends[2] = {PL_NONE, PL_NONE};
    for (int i = 0; i < 2; i++) {
        if (sites[i] == PL_NONE)
            continue;
        const struct pl_site_facts *site = &thread->state->decoder.sites.at[sites[i]];
        uint32_t path = pl_site_path(paths, thread, sites[i]);
        bool is_inside = pl_is_scope(site->kind) && i == !!(site->traits & PL_ENDS_SCOPE);
        is_inside |= pl_is_scope(site->kind) &&
                     paths->threads.at[thread->index].counting[sites[i]] == PL_ONLY_MARKS;
        ends[i] = is_inside ? path : paths->nodes.at[path].parent;
    }
    /* Where a region lies is known only from what follows its beginning. */
    const struct pl_decoder *decoder = &thread->state->decoder;
    if (before != PL_NONE && decoder->sites.at[before].kind == PL_KIND_REGION &&
        !(decoder->sites.at[before].traits & PL_ENDS_SCOPE)) {
        uint32_t region = pl_enclosing_region(paths, ends[1], pl_site_name(decoder, before));
        ends[0] = region == PL_NONE ? ends[0] : region;
    }
    /* A worker goes straight from idleness into the function of its region. */
    if (before != PL_NONE && ends[0] == PL_NONE &&
        thread->state->decoder.sites.at[before].kind == PL_KIND_WAIT)
        ends[0] = ends[1];
    if (ends[0] != PL_NONE && ends[1] != PL_NONE)
        return (struct pl_place){.path = pl_common_path(paths, ends[0], ends[1])};
    uint32_t known = PL_MIN(ends[0], ends[1]);
    return (struct pl_place){.path = top_of(paths, known == PL_NONE ? any_sampled : known)};
}

char *pl_path_text(const struct pl_paths *paths, uint32_t path)
{
    size_t size = 0;
    for (uint32_t at = path; at != PL_NONE; at = paths->nodes.at[at].parent)
        size += strlen(paths->nodes.at[at].name) + 1;
    char *text = pl_alloc(size, 1);
    for (uint32_t at = path; at != PL_NONE; at = paths->nodes.at[at].parent) {
        size_t length = strlen(paths->nodes.at[at].name);
        size -= length + 1;
        memcpy(text + size, paths->nodes.at[at].name, length);
        text[size + length] = at == path ? '\0' : ';';
    }
    return text;
}
