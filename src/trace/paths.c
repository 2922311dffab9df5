#include "trace/paths.h"

#include "base/text.h"
#include "symbols/source_names.h"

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
    enum {
        CODE,
        HANDOVER,
        SOURCE_LINE,
        REGION
    } sort;
    const char *text; /* the source file, or the region's name */
    bool placed;
    bool is_called_back;    /* by a runtime, whose frames are left out */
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
    /* A region is one node, whichever lines of its function run inside it. */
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

/* The body of a region or task counts as lines of the function that it stands in. In a file with no
 * symbols, only its being called back tells what it is. */
static bool continues_function(const struct pl_paths *paths, const struct position *at,
                               const struct pl_location *location, bool is_called_back)
{
    uint32_t user = at->place.path == PL_NONE ? PL_NONE : paths->nodes.at[at->place.path].user;
    if (user == PL_NONE)
        return false;
    const char *name = paths->nodes.at[user].name;
    if (location->flags & PL_OUTLINED)
        return strstr(name, location->function) || strstr(location->function, name) ||
               pl_names_same_template(name, location->function) ||
               (at->line && at->file == location->defined_file &&
                at->line == location->defined_line);
    return is_called_back && strstr(location->function, "+0x");
}

static struct position descend(struct pl_paths *paths, struct position at,
                               const struct pl_location *location, const struct frame *frame,
                               uint64_t address_key, bool is_inlined)
{
    enum pl_code_owner owner = frame->owner;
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
                           .is_inlined = is_inlined,
                           .is_runtime = owner == PL_CODE_RUNTIME};
    if (!*path.name)
        path.name = pl_names_intern(pl_symbol_names(paths->symbols), "(parallel code)");
    if (!continues_function(paths, &at, location, frame->is_called_back && !is_inlined))
        at.place.path = find_path(paths, path, at.call_key, is_users);
    else if (at.line && !location->line) /* as when gcc has merged two equal bodies */
        return at;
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

/* The first frame from `stack` outwards that did not only pass work on. */
static uint32_t skip_go_betweens(const struct builder *builder, uint32_t stack, bool skips_runtime)
{
    for (; stack != PL_NONE; stack = builder->decoder->stacks.at[stack].parent) {
        const struct frame *frame = &builder->frames[stack];
        skips_runtime |= frame->sort == HANDOVER;
        if (frame->sort != HANDOVER && !(skips_runtime && frame->owner == PL_CODE_RUNTIME))
            break;
    }
    return stack;
}

static bool is_in_file(struct builder *builder, uint32_t stack, const char *file)
{
    struct pl_location spare;
    struct pl_location_span own = locations_of(builder, stack, NULL, &spare);
    for (size_t i = 0; i < own.count; i++)
        if (own.at[i].file && pl_equal(pl_base_name(own.at[i].file), pl_base_name(file)))
            return true;
    return false;
}

/* The runtime that names a line is linked into the program. Its frames are those within the last
 * that is in the line's file. */
static struct position enter_source_line(struct builder *builder, uint32_t stack)
{
    const struct pl_stack_node *stacks = builder->decoder->stacks.at;
    const char *file = builder->frames[stack].text;
    uint32_t caller = stacks[stack].parent;
    while (caller != PL_NONE && builder->frames[caller].sort != REGION &&
           !is_in_file(builder, caller, file))
        caller = stacks[caller].parent;
    struct position at =
        enter_frame(builder, caller == PL_NONE ? stacks[stack].parent : caller, NULL, false);
    at.file = at.place.user_file = file;
    at.line = at.place.user_line = (uint32_t)pl_frame_address(stacks[stack].frame);
    at.call_key = pl_hash((uintptr_t)file, at.line);
    return at;
}

/* `callee` is that of the function which the region lies in. */
static struct position enter_region(struct builder *builder, uint32_t stack, const char *callee,
                                    bool is_call)
{
    struct position at =
        enter_frame(builder, builder->decoder->stacks.at[stack].parent, callee, is_call);
    struct pl_path path = {.parent = at.place.path,
                           .kind = PL_KIND_REGION,
                           .name = builder->frames[stack].text,
                           .is_local = true};
    at.place.path = find_path(builder->paths, path, 0, false);
    return at;
}

/* _start has no name in a stripped program, but it is the only frame that calls libc's start-up. */
static struct position find_caller(struct builder *builder, uint32_t stack)
{
    struct frame *frame = &builder->frames[stack];
    const struct pl_stack_node *node = &builder->decoder->stacks.at[stack];
    if (!frame->placed) {
        struct pl_location spare;
        struct pl_location_span own = locations_of(builder, stack, NULL, &spare);
        const char *name = own.count ? own.at[0].function : NULL;
        uint32_t parent = skip_go_betweens(builder, node->parent, frame->owner == PL_CODE_USER);
        frame->is_called_back = parent != node->parent;
        bool starts =
            parent == PL_NONE || (node->depth == 2 && name && pl_starts_with(name, "__libc_start"));
        frame->caller = starts ? TOP
                               : enter_frame(builder, parent,
                                             frame->is_called_back ? PL_CALLBACK : name, false);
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
    const struct frame *frame = &builder->frames[stack];
    if (frame->sort == HANDOVER)
        return enter_frame(builder, skip_go_betweens(builder, stack, true), PL_CALLBACK, false);
    if (frame->sort != CODE)
        return frame->sort == REGION ? enter_region(builder, stack, callee, is_call)
                                     : enter_source_line(builder, stack);
    struct position at = find_caller(builder, stack);
    uint64_t address = pl_frame_address(builder->decoder->stacks.at[stack].frame);
    struct pl_location spare;
    struct pl_location_span locations = locations_of(builder, stack, callee, &spare);
    for (size_t i = 0; i < locations.count; i++) {
        /* The C++ bindings are compiled into the user's program, but are part of the operation. */
        if (is_call && pl_matches(locations.at[i].function, "MPI::* PMPI::*"))
            break;
        at = descend(builder->paths, at, &locations.at[i], frame, pl_hash(frame->file, address),
                     i > 0);
    }
    return at;
}

static bool is_binding(struct builder *builder, uint32_t stack)
{
    struct pl_location spare;
    if (builder->frames[stack].owner == PL_CODE_RUNTIME)
        return true;
    struct pl_location_span own = locations_of(builder, stack, NULL, &spare);
    return own.count && pl_matches(own.at[0].function, "MPI::* PMPI::* gasp_event_notify*");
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
                           .call_line = at.line,
                           .is_local = facts->traits & PL_LOCAL};
    return find_path(builder->paths, path, at.call_key, false);
}

static void describe_frame(struct builder *builder, uint32_t stack,
                           const struct pl_process *process, const struct pl_map *files)
{
    struct pl_symbol_store *symbols = builder->paths->symbols;
    uint64_t code = builder->decoder->stacks.at[stack].frame;
    struct frame *frame = &builder->frames[stack];
    *frame = (struct frame){pl_map_get(files, pl_frame_module(code), 0), PL_CODE_SYSTEM,
                            code == PL_FRAME_HANDOVER ? HANDOVER : CODE};
    const struct pl_module_facts *module =
        pl_find_module(&process->state.definitions, pl_frame_module(code));
    if (frame->file != PL_NONE) {
        struct pl_location spare;
        struct pl_location_span own = locations_of(builder, stack, NULL, &spare);
        frame->owner = own.count && own.at[0].flags & PL_IN_RUNTIME
                           ? PL_CODE_RUNTIME
                           : pl_symbol_file_owner(symbols, frame->file);
    } else if (module) {
        frame->sort = pl_equal(module->build_id, PL_REGION_MODULE) ? REGION : SOURCE_LINE;
        frame->text = pl_names_intern(pl_symbol_names(symbols), module->path);
    }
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
        describe_frame(&builder, (uint32_t)i, thread->process, files);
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
            if (pl_is_file_of_code(module))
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
    const uint32_t sites[2] = {before, after};
    uint32_t ends[2] = {PL_NONE, PL_NONE};
    for (int i = 0; i < 2; i++) {
        if (sites[i] == PL_NONE)
            continue;
        const struct pl_site_facts *site = &thread->state->decoder.sites.at[sites[i]];
        uint32_t path = pl_site_path(paths, thread, sites[i]);
        bool is_inside = site->kind == PL_KIND_REGION && i == !!(site->traits & PL_ENDS_REGION);
        ends[i] = is_inside ? path : paths->nodes.at[path].parent;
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
