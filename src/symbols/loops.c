#include "symbols/loops.h"

#include <dwarf.h>
#include <inttypes.h>

#include "base/map.h"
#include "base/text.h"
#include "symbols/loop_heads.h"
#include "symbols/nesting.h"

enum {
    MOST_BLOCKS_LOCATED = 64, /* of a loop, to find its last line */
    BYTES_LOCATED = 32,       /* to see which function has most of its code */
};

struct source_loop {
    struct pl_location location; /* its function is NULL until it is needed */
    pl_locations scope;          /* the function that it stands in, and those it is inlined into */
};

struct function {
    pl_flow flow;
    struct pl_nesting nesting;
    struct source_loop *loops;
    uint64_t entry;
};

struct pl_loop_finder {
    struct pl_elf_file *file;
    struct pl_debug_info *debug;
    struct pl_names *names;
    PL_ARRAY(struct function) functions;
    struct pl_map index;
    struct pl_source_text source;
};

struct pl_loop_finder *pl_loop_finder_create(struct pl_elf_file *file, struct pl_debug_info *debug,
                                             struct pl_names *names)
{
    struct pl_loop_finder *finder = pl_alloc(1, sizeof *finder);
    *finder = (struct pl_loop_finder){file, debug, names};
    return finder;
}

void pl_loop_finder_destroy(struct pl_loop_finder *finder)
{
    if (!finder)
        return;
    PL_EACH (function, finder->functions) {
        for (size_t i = 0; i < function->nesting.loops.count; i++)
            PL_RELEASE(function->loops[i].scope);
        free(function->loops);
        pl_nesting_deinit(&function->nesting);
        pl_flow_deinit(&function->flow);
    }
    PL_RELEASE(finder->functions);
    pl_map_deinit(&finder->index);
    pl_source_text_deinit(&finder->source);
    free(finder);
}

typedef PL_ARRAY(struct pl_code) code_list;

static void add_part(const struct pl_loop_finder *finder, uint64_t start, uint64_t end,
                     code_list *parts)
{
    size_t size = pl_excess(end, start);
    const uint8_t *bytes = pl_elf_bytes_at(finder->file, start, &size);
    if (bytes)
        PL_PUSH(*parts, (struct pl_code){start, bytes, size});
}

static int by_address(const void *a, const void *b)
{
    return PL_COMPARE(((const struct pl_code *)a)->address, ((const struct pl_code *)b)->address);
}

static bool never_returns(void *context, uint64_t target, bool is_slot)
{
    const struct pl_loop_finder *finder = context;
    const char *symbol = pl_elf_callee(finder->file, target, is_slot);
    Dwarf_Die callee;
    if (symbol &&
        (pl_matches(
             symbol,
             "abort exit _exit _Exit quick_exit pthread_exit longjmp _longjmp siglongjmp "
             "__longjmp_chk err errx "
             "__assert_fail __stack_chk_fail __chk_fail __cxa_throw* __cxa_rethrow __cxa_bad_* "
             "_Unwind_Resume "
             "_ZSt9terminatev __clang_call_terminate _gfortran_runtime_error* _gfortran_os_error* "
             "_gfortran_stop_* _gfortran_error_stop_*") ||
         (pl_starts_with(symbol, "_ZSt") && strstr(symbol, "__throw_"))))
        return true;
    return !is_slot && finder->debug && pl_debug_function_at(finder->debug, target, &callee) &&
           dwarf_hasattr_integrate(&callee, DW_AT_noreturn);
}

static const void *bytes_at(void *context, uint64_t address, size_t size)
{
    size_t there = size;
    const uint8_t *bytes =
        pl_elf_bytes_at(((const struct pl_loop_finder *)context)->file, address, &there);
    return there == size ? bytes : NULL;
}

/* Only debug information ties a function's cold part to the rest. */
static struct function *function_at(struct pl_loop_finder *finder, uint64_t address)
{
    code_list parts = {0};
    Dwarf_Die entry;
    Dwarf_Addr base;
    Dwarf_Addr start;
    Dwarf_Addr end;
    if (finder->debug && pl_debug_function_at(finder->debug, address, &entry))
        for (ptrdiff_t next = 0; (next = dwarf_ranges(&entry, next, &base, &start, &end)) > 0;)
            add_part(finder, start, end, &parts);
    else if (pl_elf_function_bounds(finder->file, address, &start, &end))
        add_part(finder, start, end, &parts);
    uint64_t first = parts.count ? parts.at[0].address : 0;
    PL_SORT(parts, by_address);
    struct function *function =
        PL_FIND_OR_ADD(finder->functions, finder->index, parts.count ? parts.at[0].address : 0, 0);
    if (!function->loops) {
        function->entry = first;
        pl_read_flow(parts.at, parts.count,
                     (struct pl_surroundings){never_returns, bytes_at, finder}, &function->flow);
        pl_nesting_init(&function->nesting, &function->flow);
        function->loops = pl_alloc(function->nesting.loops.count, sizeof *function->loops);
    }
    PL_RELEASE(parts);
    return function;
}

/* False if the address has no line. */
static bool locate(const struct pl_loop_finder *finder, uint64_t address, pl_locations *out)
{
    out->count = 0;
    return finder->debug && pl_debug_locate(finder->debug, address, out) && PL_LAST(*out).line;
}

/* How many functions two addresses lie in together, each inlined by the same call. */
static size_t shared_depth(const pl_locations *a, const pl_locations *b)
{
    size_t depth = 0;
    while (depth < a->count && depth < b->count && a->at[depth].function == b->at[depth].function &&
           (!depth || a->at[depth - 1].line == b->at[depth - 1].line))
        depth++;
    return depth;
}

/* Its function is the innermost that has all of its jumps. Other code is moved about too freely. */
static void find_scope(const struct pl_loop_finder *finder, const pl_indices *jumps,
                       const pl_flow *flow, pl_locations *scope)
{
    pl_locations here = {0};
    PL_EACH (block, *jumps) {
        if (!locate(finder, flow->at[*block].last, &here))
            continue;
        size_t depth = scope->count ? shared_depth(scope, &here) : here.count;
        for (size_t i = scope->count; i < depth; i++)
            PL_PUSH(*scope, here.at[i]);
        scope->count = PL_MAX(depth, 1);
    }
    PL_RELEASE(here);
}

/* A vectoriser may give its jump the place of an inlined size() or operator!=, which has little of
 * the loop's code. */
static void widen_scope(const struct pl_loop_finder *finder, const pl_indices *blocks,
                        const pl_flow *flow, pl_locations *scope)
{
    if (scope->count < 2)
        return;
    PL_AUTO_FREE int *votes = pl_alloc(scope->count + 1, sizeof *votes); /* by depth */
    uint64_t size = 0;
    PL_EACH (block, *blocks)
        size += flow->at[*block].end - flow->at[*block].start;
    pl_locations here = {0};
    int located = 0;
    uint64_t offset = 0;
    PL_EACH (index, *blocks) {
        const struct pl_flow_block *block = &flow->at[*index];
        for (; offset < block->end - block->start; offset += size / BYTES_LOCATED + 1) {
            if (locate(finder, block->start + offset, &here)) {
                votes[shared_depth(scope, &here)]++;
                located++;
            }
        }
        offset -= block->end - block->start;
    }
    for (int within = votes[scope->count]; scope->count > 1 && 2 * within < located;)
        within += votes[--scope->count];
    PL_RELEASE(here);
}

/* The first and last line, in the loop's function, of the ends of some of these blocks. A first
 * line is sought only after line `after`. */
static void find_lines(const struct pl_loop_finder *finder, const pl_indices *blocks,
                       const pl_flow *flow, const pl_locations *scope, uint32_t after,
                       struct pl_location *out)
{
    pl_locations here = {0};
    for (size_t i = 0; i < blocks->count; i += blocks->count / MOST_BLOCKS_LOCATED + 1) {
        const struct pl_flow_block *block = &flow->at[blocks->at[i]];
        const uint64_t addresses[] = {block->last, block->start, (block->start + block->last) / 2};
        bool wants_body = out->line && out->function;
        for (size_t j = 0; j < (wants_body ? PL_COUNT(addresses) : 1); j++) {
            if (!locate(finder, addresses[j], &here) || shared_depth(scope, &here) < scope->count)
                continue;
            const struct pl_location *own = &here.at[scope->count - 1];
            if (!wants_body && own->line > after && (!out->line || own->line < out->line)) {
                out->file = own->file;
                out->line = own->line;
            }
            if (own->file == out->file)
                out->defined_line = PL_MAX(out->defined_line, own->line);
        }
    }
    PL_RELEASE(here);
}

/* Where the outer loop starts, if it is in the same function; or else that function. */
static uint32_t line_outside(const struct source_loop *outer, const struct source_loop *loop)
{
    bool is_alongside = outer && outer->location.file == loop->location.file &&
                        outer->location.line <= loop->location.line &&
                        outer->scope.count == loop->scope.count;
    return is_alongside ? outer->location.line : PL_LAST(loop->scope).defined_line;
}

/* A loop starts at the earliest line among the jumps that repeat or end it, or at the head of the
 * loop which the source has that line in. */
static void find_start(struct pl_loop_finder *finder, const struct function *function,
                       uint32_t index, const struct source_loop *outer, struct source_loop *out)
{
    const struct pl_flow_loop *loop = &function->nesting.loops.at[index];
    pl_indices jumps = {0};
    PL_EACH (block, loop->tests)
        if (function->flow.at[*block].decides)
            PL_PUSH(jumps, *block);
    const pl_indices *tests = jumps.count         ? &jumps
                              : loop->tests.count ? &loop->tests
                                                  : &loop->blocks;
    pl_indices deciding = {0};
    PL_EACH (block, *tests)
        PL_PUSH(deciding, *block);
    for (size_t i = 0; i < loop->blocks.count; i += loop->blocks.count / MOST_BLOCKS_LOCATED + 1)
        if (function->flow.at[loop->blocks.at[i]].decides)
            PL_PUSH(deciding, loop->blocks.at[i]);
    find_scope(finder, &deciding, &function->flow, &out->scope);
    widen_scope(finder, &loop->blocks, &function->flow, &out->scope);
    pl_locations entry = {0};
    /* The body of a region has no line of definition, but starts on that of its directive. */
    if (out->scope.count == 1 && !out->scope.at[0].defined_line &&
        locate(finder, function->entry, &entry))
        out->scope.at[0].defined_line = entry.at[0].line;
    PL_RELEASE(entry);
    /* The line of a parallel region says nothing, and the body is asked instead. */
    for (uint32_t after = 0; out->scope.count && !out->location.line; tests = &loop->blocks) {
        out->location = (struct pl_location){0};
        find_lines(finder, tests, &function->flow, &out->scope, after, &out->location);
        if (!out->location.file) {
            out->location =
                (struct pl_location){.file = after ? finder->source.file : NULL, .line = after};
            break;
        }
        after = out->location.line;
        pl_source_text_load(&finder->source, out->location.file, pl_elf_modified(finder->file));
        out->location.line = pl_find_loop_head(&finder->source, after, line_outside(outer, out));
    }
    PL_RELEASE(jumps);
    PL_RELEASE(deciding);
}

static bool starts_no_earlier_than_inner(struct pl_loop_finder *finder,
                                         const struct function *function, uint32_t index)
{
    const struct source_loop *own = &function->loops[index];
    bool found = false;
    for (uint32_t i = index + 1; !found && i < function->nesting.loops.count; i++) {
        if (function->nesting.loops.at[i].parent != index)
            continue;
        struct source_loop inner = {0};
        find_start(finder, function, i, NULL, &inner);
        found = inner.location.file == own->location.file &&
                inner.scope.count == own->scope.count && inner.location.line <= own->location.line;
        PL_RELEASE(inner.scope);
    }
    return found;
}

/* gcc gives the loops over a thread's share and its chunks the last line of their body, which may
 * lie in an inner loop. */
static uint32_t prefer_shared_loop(struct pl_loop_finder *finder, const struct function *function,
                                   uint32_t index, const struct source_loop *outer)
{
    const struct source_loop *own = &function->loops[index];
    uint32_t outside = line_outside(outer, own);
    pl_source_text_load(&finder->source, own->location.file, pl_elf_modified(finder->file));
    uint32_t shared =
        outside ? pl_find_shared_loop(&finder->source, own->location.line, outside) : 0;
    return shared && (shared > outside || starts_no_earlier_than_inner(finder, function, index))
               ? shared
               : own->location.line;
}

static void describe(struct pl_loop_finder *finder, const struct function *function, uint32_t index)
{
    const struct pl_flow_loop *loop = &function->nesting.loops.at[index];
    const struct source_loop *outer =
        loop->parent == PL_NONE ? NULL : &function->loops[loop->parent];
    struct source_loop *out = &function->loops[index];
    find_start(finder, function, index, outer, out);
    if (out->location.file)
        out->location.line = prefer_shared_loop(finder, function, index, outer);
    uint64_t start = UINT64_MAX;
    PL_EACH (block, loop->blocks)
        start = PL_MIN(start, function->flow.at[*block].start);
    PL_AUTO_FREE char *name = out->location.line && out->location.file
                                  ? pl_format(PL_LOOP_PREFIX "%s:%u",
                                              pl_base_name(out->location.file), out->location.line)
                                  : pl_format(PL_LOOP_PREFIX "0x%" PRIx64, start);
    out->location.function = pl_names_intern(finder->names, name);
    if (out->location.line)
        find_lines(finder, &loop->blocks, &function->flow, &out->scope, 0, &out->location);
}

static void add_loops(struct pl_loop_finder *finder, const struct function *function,
                      uint32_t index, const pl_locations *here, size_t first, pl_locations *out)
{
    if (index == PL_NONE)
        return;
    add_loops(finder, function, function->nesting.loops.at[index].parent, here, first, out);
    const struct source_loop *loop = &function->loops[index];
    if (!loop->location.function)
        describe(finder, function, index);
    struct pl_location location = loop->location;
    size_t depth = shared_depth(&loop->scope, here);
    location.flags = (uint32_t)pl_excess(depth, 1);
    /* Code of the caller may be moved into an inlined loop, and one loop may become several. */
    bool repeats_outer = out->count > first && PL_LAST(*out).function == location.function &&
                         PL_LAST(*out).flags == location.flags;
    if (out->count > first)
        location.flags = PL_MAX(location.flags, PL_LAST(*out).flags);
    if (!repeats_outer && depth == loop->scope.count)
        PL_PUSH(*out, location);
}

void pl_find_loops(struct pl_loop_finder *finder, uint64_t address, pl_locations *out)
{
    const struct function *function = function_at(finder, address);
    uint32_t block = pl_block_at(&function->flow, address);
    if (block == PL_NONE || function->nesting.innermost[block] == PL_NONE)
        return;
    pl_locations here = {0};
    locate(finder, address, &here);
    add_loops(finder, function, function->nesting.innermost[block], &here, out->count, out);
    PL_RELEASE(here);
}
