#include "trace/paths.h"

#include "base/text.h"

/* A point in the tree, and in the code of its function. */
struct position {
    struct pl_place place;
    const char *file;
    uint32_t line;
    uint64_t call_key; /* tells call sites apart: by line, or else by address */
};

struct frame {
    uint32_t file; /* PL_NONE for code that has none */
    enum pl_code_owner owner;
    bool placed;
    struct position caller; /* where the frame above was, given that it led here */
};

struct builder {
    struct pl_paths *paths;
    const struct pl_decoder *decoder;
    struct frame *frames; /* one for each of the decoder's stacks */
};

static const struct position TOP = {.place.path = PL_NONE};

void pl_paths_deinit(struct pl_paths *paths)
{
    PL_EACH (thread, paths->threads) {
        free(thread->of_stack);
        free(thread->of_site);
    }
    PL_RELEASE(paths->threads);
    PL_RELEASE(paths->nodes);
    pl_map_deinit(&paths->index);
    pl_symbol_store_destroy(paths->symbols);
    paths->symbols = NULL;
}

/* `fresh` gives the parent, kind, names and lines; the texts must be interned. */
static uint32_t find_path(struct pl_paths *paths, struct pl_path fresh, uint64_t call_key,
                          bool is_users)
{
    uint64_t key = pl_hash(pl_hash(call_key, (uintptr_t)fresh.name), (uintptr_t)fresh.file);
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
    return index;
}

uint32_t pl_path_entry(struct pl_paths *paths, uint32_t parent, enum pl_kind kind, const char *name)
{
    name = pl_names_intern(pl_symbol_names(paths->symbols), name);
    return find_path(paths, (struct pl_path){.parent = parent, .kind = kind, .name = name}, 0,
                     false);
}

/* The frames by which every program and thread starts say nothing. */
static bool is_start_up(const struct position *at, const struct pl_location *location,
                        enum pl_code_owner owner)
{
    return at->place.path == PL_NONE &&
           (pl_equal(location->function, "_start") ||
            (owner == PL_CODE_SYSTEM &&
             pl_matches(location->function,
                        "__libc_start* start_thread clone clone3 __clone* libc.so*")));
}

static struct position descend(struct pl_paths *paths, struct position at,
                               const struct pl_location *location, enum pl_code_owner owner,
                               uint64_t address_key, bool is_inlined)
{
    if (is_start_up(&at, location, owner))
        return at;
    /* The main that calls a Fortran program is the compiler's. */
    if (location->flags & PL_FORTRAN_PROGRAM && at.place.path != PL_NONE &&
        !paths->nodes.at[at.place.path].depth)
        at = TOP;
    bool is_users = owner == PL_CODE_USER && !(location->flags & PL_IN_SYSTEM_HEADER);
    struct pl_path path = {.parent = at.place.path,
                           .kind = PL_KIND_FUNCTION,
                           .name = location->function,
                           .file = location->defined_file,
                           .line = location->defined_line,
                           .call_file = at.file,
                           .call_line = at.line,
                           .is_inlined = is_inlined};
    at.place.path = find_path(paths, path, at.call_key, is_users);
    at.file = location->file ? location->file : location->defined_file;
    at.line = location->line;
    at.call_key = at.line ? pl_hash((uintptr_t)at.file, at.line) : address_key;
    if (is_users) {
        at.place.user_file = at.file;
        at.place.user_line = at.line;
    }
    return at;
}

static struct pl_location_span locations_of(struct builder *builder, uint32_t stack,
                                            const char *callee, struct pl_location *spare)
{
    uint64_t frame = builder->decoder->stacks.at[stack].frame;
    struct pl_symbol_store *symbols = builder->paths->symbols;
    if (builder->frames[stack].file != PL_NONE)
        return pl_symbol_lookup(symbols, builder->frames[stack].file, pl_frame_address(frame),
                                callee);
    const char *name = frame == PL_FRAME_CUT ? "(unknown callers)" : "(generated code)";
    *spare = (struct pl_location){.function = pl_names_intern(pl_symbol_names(symbols), name)};
    return (struct pl_location_span){spare, 1};
}

static struct position enter_frame(struct builder *builder, uint32_t stack, const char *callee,
                                   bool is_call);

/* _start has no name in a stripped program, but it is the only frame that calls libc's start-up. */
static struct position find_caller(struct builder *builder, uint32_t stack)
{
    struct frame *frame = &builder->frames[stack];
    const struct pl_stack_node *node = &builder->decoder->stacks.at[stack];
    if (!frame->placed) {
        struct pl_location spare;
        struct pl_location_span own = locations_of(builder, stack, NULL, &spare);
        const char *name = own.count ? own.at[0].function : NULL;
        bool starts = node->parent == PL_NONE ||
                      (node->depth == 2 && name && pl_starts_with(name, "__libc_start"));
        frame->caller = starts ? TOP : enter_frame(builder, node->parent, name, false);
        frame->placed = true;
    }
    return frame->caller;
}

/* The position after all functions of the stack's innermost frame. */
static struct position enter_frame(struct builder *builder, uint32_t stack, const char *callee,
                                   bool is_call)
{
    if (stack == PL_NONE)
        return TOP;
    struct position at = find_caller(builder, stack);
    const struct frame *frame = &builder->frames[stack];
    uint64_t address = pl_frame_address(builder->decoder->stacks.at[stack].frame);
    struct pl_location spare;
    struct pl_location_span locations = locations_of(builder, stack, callee, &spare);
    for (size_t i = 0; i < locations.count; i++) {
        /* The C++ bindings are compiled into the user's program, but are part of the operation. */
        if (is_call && pl_matches(locations.at[i].function, "MPI::* PMPI::*"))
            break;
        at = descend(builder->paths, at, &locations.at[i], frame->owner,
                     pl_hash(frame->file, address), i > 0);
    }
    return at;
}

static bool is_binding(struct builder *builder, uint32_t stack)
{
    struct pl_location spare;
    if (builder->frames[stack].owner == PL_CODE_RUNTIME)
        return true;
    struct pl_location_span own = locations_of(builder, stack, NULL, &spare);
    return own.count && pl_matches(own.at[0].function, "MPI::* PMPI::*");
}

static uint32_t place_site(struct builder *builder, uint32_t site)
{
    const struct pl_site_facts *facts = &builder->decoder->sites.at[site];
    const char *name = pl_names_intern(pl_symbol_names(builder->paths->symbols),
                                       pl_site_name(builder->decoder, site));
    uint32_t stack = facts->stack;
    while (stack != PL_NONE && is_binding(builder, stack))
        stack = builder->decoder->stacks.at[stack].parent;
    struct position at = enter_frame(builder, stack, name, true);
    struct pl_path path = {.parent = at.place.path,
                           .kind = (enum pl_kind)facts->kind,
                           .name = name,
                           .file = at.place.user_file,
                           .line = at.place.user_line,
                           .call_file = at.file,
                           .call_line = at.line};
    return find_path(builder->paths, path, at.call_key, false);
}

static void place_thread(struct pl_paths *paths, const struct pl_run_thread *thread,
                         const struct pl_map *files)
{
    const struct pl_decoder *decoder = &thread->state->decoder;
    PL_AUTO_FREE struct frame *frames = pl_alloc(decoder->stacks.count, sizeof *frames);
    struct builder builder = {paths, decoder, frames};
    struct pl_thread_places places = {pl_alloc(decoder->stacks.count, sizeof *places.of_stack),
                                      pl_alloc(decoder->sites.count, sizeof *places.of_site)};
    for (size_t i = 0; i < decoder->stacks.count; i++) {
        frames[i].file = pl_map_get(files, pl_frame_module(decoder->stacks.at[i].frame), 0);
        frames[i].owner = frames[i].file == PL_NONE
                              ? PL_CODE_SYSTEM
                              : pl_symbol_file_owner(paths->symbols, frames[i].file);
        places.of_stack[i] = TOP.place;
    }
    for (uint32_t site = 0; site < decoder->sites.count; site++)
        places.of_site[site] = place_site(&builder, site);
    PL_EACH (sample, thread->state->fold.samples)
        if (sample->stack != PL_NONE)
            places.of_stack[sample->stack] =
                enter_frame(&builder, sample->stack, NULL, false).place;
    PL_PUSH(paths->threads, places);
}

void pl_paths_init(struct pl_paths *paths, struct pl_run *run)
{
    int64_t ran_ns = run->manifest.started_ns;
    PL_EACH (process, run->processes)
        ran_ns = PL_MAX(ran_ns, (*process)->identity.start.realtime_ns);
    *paths = (struct pl_paths){.symbols = pl_symbol_store_open(run->path, ran_ns)};
    PL_EACH (process, run->processes) {
        struct pl_map files PL_CLEANUP(pl_map_deinit) = {0};
        PL_EACH (module, (*process)->state.definitions.modules)
            pl_map_set(&files, module->number, 0,
                       pl_symbol_file(paths->symbols, module->path, module->build_id));
        PL_EACH (thread, (*process)->threads)
            place_thread(paths, thread, &files);
    }
    pl_symbol_store_notices(paths->symbols, &run->notices);
    /* A run that cannot be written is still read; the look-ups are then repeated each time. */
    pl_error_destroy(pl_symbol_store_save(paths->symbols));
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

struct pl_place pl_place_gap(const struct pl_paths *paths, const struct pl_run_thread *thread,
                             uint32_t before, uint32_t after, uint32_t any_sampled)
{
    uint32_t ends[2] = {before, after};
    for (int i = 0; i < 2; i++)
        if (ends[i] != PL_NONE)
            ends[i] = paths->nodes.at[pl_site_path(paths, thread, ends[i])].parent;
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
