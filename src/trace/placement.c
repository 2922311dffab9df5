#include "trace/placement.h"

#include "base/text.h"
#include "symbols/source_names.h"

/* A point in the tree, and in the code of its function. */
struct position {
    struct pl_place place;
    const char *file;
    uint32_t line;
    uint64_t call_key; /* tells call sites apart: by line, or else by address */
    bool is_in_script, is_in_entry;
};

struct builder {
    struct pl_paths *paths;
    const struct pl_decoder *decoder;
    struct pl_frames frames;
    struct caller {
        bool is_placed;
        bool calls_back;    /* it is a runtime, whose frames are left out */
        struct position at; /* given that it led here */
    } * callers;            /* of each stack's frame */
    struct pl_map switched_off;
};

/* In place of a number of steps. */
enum {
    TO_OPERATION = 1 << 20,
    ALL_STEPS
};

static const char FLOW_ENTRY[] = "parlens_enter_";
static const struct position TOP = {.place.path = PL_NONE};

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
                               const struct pl_location *location, const struct pl_frame *frame,
                               uint64_t address_key, bool is_inlined, bool is_called_back)
{
    enum pl_code_owner owner = frame->owner;
    /* Python's own tracebacks leave out the machinery of imports too. */
    if (is_start_up(&at, location, owner) ||
        (frame->sort == PL_SORT_SCRIPT && pl_starts_with(location->file, "<frozen importlib")))
        return at;
    /* The main that calls a Fortran program is the compiler's. */
    if (location->flags & PL_FORTRAN_PROGRAM && at.place.path != PL_NONE &&
        !paths->nodes.at[at.place.path].depth)
        at = TOP;
    bool is_users = owner == PL_CODE_USER && !(location->flags & PL_IN_SYSTEM_HEADER);
    /* What a script calls is a library to it, unless it was built to be looked into. */
    is_users &= !at.is_in_script || location->line;
    at.is_in_script |= frame->sort == PL_SORT_SCRIPT;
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
    /* The entry by which libparlens-flow calls a body stands for it, as the body may end in a jump.
     */
    bool is_entered = at.is_in_entry && pl_equal(path.name, paths->nodes.at[at.place.path].name);
    at.is_in_entry = pl_starts_with(path.name, FLOW_ENTRY);
    if (at.is_in_entry)
        path.name =
            pl_names_intern(pl_symbol_names(paths->symbols), path.name + strlen(FLOW_ENTRY));
    if (!is_entered && !continues_function(paths, &at, location, is_called_back && !is_inlined))
        at.place.path = pl_find_path(paths, path, at.call_key, is_users);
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

static struct position enter_frame(struct builder *builder, uint32_t stack, const char *callee,
                                   bool is_call);

static struct position enter_scope(struct pl_paths *paths, struct position at, struct pl_path scope)
{
    scope.parent = at.place.path;
    at.place.path = pl_find_path(paths, scope, 0, false);
    return at;
}

static struct position enter_region(struct builder *builder, struct position at, uint32_t region,
                                    uint32_t line)
{
    return enter_scope(builder->paths, at,
                       (struct pl_path){.kind = PL_KIND_REGION,
                                        .name = builder->frames.at[region].text,
                                        .file = at.file,
                                        .line = line,
                                        .is_local = true});
}

/* The first frame from `stack` outwards that did not only pass work on. */
static uint32_t skip_go_betweens(const struct builder *builder, uint32_t stack, bool skips_runtime)
{
    for (; stack != PL_NONE; stack = builder->decoder->stacks.at[stack].parent) {
        const struct pl_frame *frame = &builder->frames.at[stack];
        skips_runtime |= frame->sort == PL_SORT_HANDOVER;
        if (frame->sort != PL_SORT_HANDOVER && !(skips_runtime && frame->owner == PL_CODE_RUNTIME))
            break;
    }
    return stack;
}

/* The runtime that names a line is linked into the program. Its frames are those within the last
 * that is in the line's file. */
static struct position enter_source_line(struct builder *builder, uint32_t stack)
{
    const struct pl_stack_node *stacks = builder->decoder->stacks.at;
    const char *file = builder->frames.at[stack].text;
    uint32_t caller = stacks[stack].parent;
    uint32_t inner = caller;  /* the caller, or the innermost region that lies straight in it */
    pl_indices regions = {0}; /* those among the runtime's frames */
    size_t in_runtime = 0;
    for (; caller != PL_NONE; caller = stacks[caller].parent) {
        if (builder->frames.at[caller].sort == PL_SORT_REGION) {
            PL_PUSH(regions, caller);
        } else if (pl_frame_is_in_file(&builder->frames, caller, file)) {
            break;
        } else {
            inner = stacks[caller].parent;
            in_runtime = regions.count;
        }
    }
    struct position at =
        enter_frame(builder, caller == PL_NONE ? stacks[stack].parent : inner, NULL, false);
    while (caller != PL_NONE && in_runtime)
        at = enter_region(builder, at, regions.at[--in_runtime], 0);
    PL_RELEASE(regions);
    at.file = at.place.user_file = file;
    at.line = at.place.user_line = (uint32_t)pl_frame_address(stacks[stack].frame);
    at.call_key = pl_hash((uintptr_t)file, at.line);
    return at;
}

/* _start has no name in a stripped program, but it is the only frame that calls libc's start-up. */
static struct position find_caller(struct builder *builder, uint32_t stack)
{
    const struct pl_frame *frame = &builder->frames.at[stack];
    struct caller *caller = &builder->callers[stack];
    const struct pl_stack_node *node = &builder->decoder->stacks.at[stack];
    if (!caller->is_placed) {
        struct pl_location spare;
        struct pl_location_span own = pl_frame_locations(&builder->frames, stack, NULL, &spare);
        const char *name = own.count ? own.at[0].function : NULL;
        uint32_t parent = skip_go_betweens(builder, node->parent, frame->owner == PL_CODE_USER);
        caller->calls_back = parent != node->parent;
        bool starts =
            parent == PL_NONE || (node->depth == 2 && name && pl_starts_with(name, "__libc_start"));
        caller->at =
            starts ? TOP
                   : enter_frame(builder, parent, caller->calls_back ? PL_CALLBACK : name, false);
        caller->is_placed = true;
    }
    return caller->at;
}

/* The regions, the innermost first, go among the steps of the code. */
static struct position enter_code(struct builder *builder, uint32_t code, pl_indices regions,
                                  const char *callee, size_t most_steps)
{
    const struct pl_frame *frame = &builder->frames.at[code];
    uint64_t address = pl_frame_address(builder->decoder->stacks.at[code].frame);
    struct position at = find_caller(builder, code);
    pl_steps steps = pl_frame_steps(&builder->frames, code, address, callee);
    for (size_t i = 0; i < PL_MIN(steps.count, most_steps); i++) {
        const struct pl_location *location = &steps.at[i].location;
        /* The C++ bindings are compiled into the user's program, but are part of the operation. */
        if (most_steps == TO_OPERATION && pl_matches(location->function, "MPI::* PMPI::*"))
            break;
        if (steps.at[i].is_loop)
            at = enter_scope(builder->paths, at,
                             (struct pl_path){.kind = PL_KIND_LOOP,
                                              .name = location->function,
                                              .file = location->file,
                                              .line = location->line,
                                              .last_line = location->defined_line});
        else
            at = descend(builder->paths, at, location, frame, pl_hash(frame->file, address), i > 0,
                         builder->callers[code].calls_back);
        for (uint32_t line;
             regions.count &&
             pl_steps_outside(&builder->frames, code, PL_LAST(regions), &steps, &line) <= i + 1;)
            at = enter_region(builder, at, regions.at[--regions.count], line);
    }
    while (regions.count)
        at = enter_region(builder, at, regions.at[--regions.count], 0);
    PL_RELEASE(steps);
    return at;
}

/* The position after all functions of the stack's innermost frame. */
static struct position enter_frame(struct builder *builder, uint32_t stack, const char *callee,
                                   bool is_call)
{
    pl_indices regions = {0}; /* the innermost first */
    for (; stack != PL_NONE && builder->frames.at[stack].sort == PL_SORT_REGION;
         stack = builder->decoder->stacks.at[stack].parent)
        PL_PUSH(regions, stack);
    struct position at = TOP;
    if (stack != PL_NONE && builder->frames.at[stack].sort == PL_SORT_HANDOVER) {
        at = enter_frame(builder, skip_go_betweens(builder, stack, true), PL_CALLBACK, false);
    } else if (stack != PL_NONE && builder->frames.at[stack].sort == PL_SORT_SOURCE_LINE) {
        at = enter_source_line(builder, stack);
    } else if (stack != PL_NONE) {
        at = enter_code(builder, stack, regions, callee, is_call ? TO_OPERATION : ALL_STEPS);
        regions.count = 0;
    }
    while (regions.count)
        at = enter_region(builder, at, regions.at[--regions.count], 0);
    PL_RELEASE(regions);
    return at;
}

static bool is_binding(struct builder *builder, uint32_t stack)
{
    struct pl_location spare;
    if (builder->frames.at[stack].owner == PL_CODE_RUNTIME)
        return true;
    struct pl_location_span own = pl_frame_locations(&builder->frames, stack, NULL, &spare);
    return own.count && pl_matches(own.at[0].function, "MPI::* PMPI::* gasp_event_notify*");
}

static uint32_t own_path(struct builder *builder, struct position at)
{
    return at.place.path != PL_NONE
               ? at.place.path
               : pl_path_entry(builder->paths, PL_NONE, PL_KIND_FUNCTION, PL_NOT_SAMPLED);
}

/* Its frame is at the function's start, where an inlined one may start too. */
static uint32_t place_function(struct builder *builder, uint32_t site, uint8_t *counting)
{
    const struct pl_site_facts *facts = &builder->decoder->sites.at[site];
    *counting = PL_ONLY_MARKS;
    if (facts->stack == PL_NONE || builder->frames.at[facts->stack].sort != PL_SORT_CODE)
        return own_path(builder, TOP);
    struct position at = enter_code(builder, facts->stack, (pl_indices){0}, NULL, 1);
    struct pl_location spare;
    struct pl_location_span own = pl_frame_locations(&builder->frames, facts->stack, NULL, &spare);
    /* The body of a parallel region is no call. */
    if (own.count && !(own.at[0].flags & PL_OUTLINED) && at.place.path != PL_NONE &&
        at.place.path != find_caller(builder, facts->stack).place.path)
        *counting = facts->traits & PL_ENDS_SCOPE ? PL_ENDS_CALLS : PL_COUNTS;
    if (*counting != PL_ONLY_MARKS &&
        pl_map_get(&builder->switched_off, builder->decoder->stacks.at[facts->stack].frame, 0) !=
            PL_NONE)
        *counting = PL_SWITCHED_OFF;
    return own_path(builder, at);
}

/* A region is counted where it ends. */
static uint32_t place_region(struct builder *builder, uint32_t site, struct position at,
                             uint8_t *counting)
{
    uint32_t region = builder->decoder->sites.at[site].traits & PL_ENDS_SCOPE
                          ? pl_enclosing_region(builder->paths, at.place.path,
                                                pl_site_name(builder->decoder, site))
                          : PL_NONE;
    *counting = region == PL_NONE ? PL_ONLY_MARKS : PL_COUNTS;
    return region == PL_NONE ? own_path(builder, at) : region;
}

static uint32_t place_site(struct builder *builder, uint32_t site, uint8_t *counting)
{
    if (builder->decoder->sites.at[site].kind == PL_KIND_FUNCTION)
        return place_function(builder, site, counting);
    const struct pl_site_facts *facts = &builder->decoder->sites.at[site];
    const char *name = pl_names_intern(pl_symbol_names(builder->paths->symbols),
                                       pl_site_name(builder->decoder, site));
    uint32_t stack = facts->stack;
    while (stack != PL_NONE && is_binding(builder, stack))
        stack = builder->decoder->stacks.at[stack].parent;
    struct position at = enter_frame(builder, stack, pl_is_moment(facts->kind) ? NULL : name, true);
    if (pl_is_scope(facts->kind))
        return place_region(builder, site, at, counting);
    struct pl_path path = {.parent = at.place.path,
                           .kind = (enum pl_kind)facts->kind,
                           .name = name,
                           .file = at.place.user_file,
                           .line = at.place.user_line,
                           .call_file = at.file,
                           .call_line = at.line,
                           .is_local = facts->traits & PL_LOCAL};
    return pl_find_path(builder->paths, path, at.call_key, false);
}

void pl_place_thread(struct pl_paths *paths, const struct pl_run_thread *thread,
                     const struct pl_frames *frames)
{
    const struct pl_decoder *decoder = &thread->state->decoder;
    PL_AUTO_FREE struct caller *callers = pl_alloc(decoder->stacks.count, sizeof *callers);
    struct builder builder = {paths, decoder, *frames, callers};
    builder.frames.has_loops = !paths->structure;
    struct pl_thread_places places = {pl_alloc(decoder->stacks.count, sizeof *places.of_stack),
                                      pl_alloc(decoder->sites.count, sizeof *places.of_site),
                                      pl_alloc(decoder->sites.count, sizeof *places.counting)};
    PL_EACH (frame, thread->process->state.definitions.switched_off)
        pl_map_set(&builder.switched_off, *frame, 0, 0);
    for (size_t i = 0; i < decoder->stacks.count; i++)
        places.of_stack[i] = TOP.place;
    for (uint32_t site = 0; site < decoder->sites.count; site++)
        places.of_site[site] = place_site(&builder, site, &places.counting[site]);
    PL_EACH (sample, thread->state->fold.samples)
        if (sample->stack != PL_NONE)
            places.of_stack[sample->stack] =
                enter_frame(&builder, sample->stack, NULL, false).place;
    uint32_t crash = thread->ending.crash_stack;
    if (crash)
        places.of_stack[crash - 1] = enter_frame(&builder, crash - 1, NULL, false).place;
    PL_PUSH(paths->threads, places);
    pl_map_deinit(&builder.switched_off);
}
