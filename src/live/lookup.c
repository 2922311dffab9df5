#include "live/lookup.h"

#include <dwarf.h>
#include <strings.h>

#include "base/text.h"
#include "live/globals.h"

enum {
    MOST_NESTING = 64
};

struct search {
    const char *scope, *name; /* with no name, all go to `visit` */
    void (*visit)(void *context, const struct pl_variable *variable);
    void *context;
    struct pl_whereabouts where;
    size_t functions, most_functions; /* passed so far, inlined ones too */
    bool has_found;
    struct pl_variable found;
};

static bool is_same(const char *typed, const char *name, Dwarf_Die *entry)
{
    return strcasecmp(typed, name) == 0 && (pl_equal(typed, name) || pl_debug_is_fortran(entry));
}

/* The outer parts of a scope may be left out. */
static bool is_in_scope(const struct search *search, const char *scope, Dwarf_Die *entry)
{
    if (!search->scope)
        return true;
    size_t outer = pl_excess(strlen(scope), strlen(search->scope));
    return (!outer || scope[outer - 1] == ':') && is_same(search->scope, scope + outer, entry);
}

static bool offer_local(struct search *search, Dwarf_Die *entry, const char *function)
{
    const char *name = dwarf_diename(entry);
    if (!name || dwarf_hasattr(entry, DW_AT_declaration))
        return false;
    struct pl_variable variable = {*entry, search->where, name, function};
    if (!search->name) {
        if (!dwarf_hasattr_integrate(entry, DW_AT_artificial) || pl_equal(name, "this"))
            search->visit(search->context, &variable);
        return false;
    }
    search->has_found = is_same(search->name, name, entry) && is_in_scope(search, function, entry);
    search->found = variable;
    return search->has_found;
}

static bool offer_children(struct search *search, Dwarf_Die *scope, const char *function)
{
    Dwarf_Die child;
    for (int end = dwarf_child(scope, &child); !end; end = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        if ((tag == DW_TAG_variable || tag == DW_TAG_formal_parameter || tag == DW_TAG_constant)
                ? offer_local(search, &child, function)
                : tag == DW_TAG_common_block && offer_children(search, &child, function))
            return true;
    }
    return false;
}

static bool is_inside(Dwarf_Die *scope, uint64_t address)
{
    int tag = dwarf_tag(scope);
    return (tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
           dwarf_haspc(scope, address) == 1;
}

/* Innermost first. An inlined function's static and vanished variables are only in its origin. */
static bool search_scope(struct search *search, Dwarf_Die *scope, const char *function, int depth)
{
    uint64_t address = search->where.frame->address - search->where.module->bias;
    bool is_function = dwarf_tag(scope) != DW_TAG_lexical_block;
    if (is_function)
        function = dwarf_diename(scope) ? dwarf_diename(scope) : "";
    Dwarf_Die other;
    for (int end = dwarf_child(scope, &other); !end && depth < MOST_NESTING;
         end = dwarf_siblingof(&other, &other))
        if (is_inside(&other, address) && search_scope(search, &other, function, depth + 1))
            return true;
    if (search->functions >= search->most_functions)
        return false;
    search->functions += is_function;
    return offer_children(search, scope, function) ||
           (pl_follow(scope, DW_AT_abstract_origin, &other) &&
            offer_children(search, &other, function));
}

static bool enter_frame(struct search *search, size_t number)
{
    const struct pl_program_frame *frame = &pl_live_visit->frames[number];
    struct pl_live_module *module = pl_users_module_at(frame->address);
    search->where = (struct pl_whereabouts){module, frame};
    return module && pl_module_debug(module) &&
           pl_debug_function_at(module->debug, frame->address - module->bias,
                                &search->where.function);
}

static bool search_locals(struct search *search, size_t most_functions)
{
    search->functions = 0;
    search->most_functions = most_functions;
    for (size_t i = 0; i < pl_live_visit->frame_count && search->functions < most_functions; i++) {
        Dwarf_Die function = enter_frame(search, i) ? search->where.function : (Dwarf_Die){0};
        if (function.addr && search_scope(search, &function, "", 0))
            return true;
    }
    return false;
}

static int merit(Dwarf_Die *entry, const char *scope)
{
    return 2 * (dwarf_hasattr_integrate(entry, DW_AT_location) ||
                dwarf_hasattr_integrate(entry, DW_AT_const_value)) +
           !*scope;
}

static bool offer_global(void *context, struct pl_live_module *module, struct pl_global *global)
{
    struct search *search = context;
    struct pl_variable variable = {global->entry, {module}, global->name, global->scope};
    if (global->is_type || (global->is_in_function && !search->scope))
        return false;
    if (!search->name) {
        if (dwarf_hasattr(&global->entry, DW_AT_location) && !pl_starts_with(global->name, "__"))
            search->visit(search->context, &variable);
        return false;
    }
    if (!is_same(search->name, global->name, &global->entry) ||
        !is_in_scope(search, global->scope, &global->entry))
        return false;
    int lead = search->has_found ? merit(&variable.entry, variable.scope) -
                                       merit(&search->found.entry, search->found.scope)
                                 : 1;
    if (lead > 0)
        search->found = variable;
    else if (!lead && !pl_equal(variable.scope, search->found.scope))
        search->found.rival_scope = variable.scope;
    search->has_found = true;
    return false;
}

/* Of the innermost function, or of all that are on the stack. */
static bool search_files(struct search *search, bool of_all)
{
    for (size_t i = 0; i < pl_live_visit->frame_count; i++) {
        if (!enter_frame(search, i))
            continue;
        struct pl_live_module *module = search->where.module;
        uint32_t unit =
            pl_debug_unit_at(module->debug, search->where.frame->address - module->bias);
        pl_each_global(module, unit, search->name, offer_global, search);
        if (search->has_found || !of_all)
            break;
    }
    return search->has_found;
}

bool pl_find_variable(const char *scope, const char *name, struct pl_variable *out)
{
    struct search search = {scope, name};
    if (!search_locals(&search, 1) && !search_files(&search, false) &&
        !search_locals(&search, SIZE_MAX) && !search_files(&search, true)) {
        struct pl_live_module *module;
        for (size_t i = 0; !search.has_found && (module = pl_users_module(i)); i++)
            pl_each_global(module, PL_NONE, name, offer_global, &search);
    }
    if (search.has_found)
        *out = search.found;
    return search.has_found;
}

void pl_each_variable_in_sight(void (*visit)(void *context, const struct pl_variable *variable),
                               void *context)
{
    struct search search = {.visit = visit, .context = context};
    search_locals(&search, SIZE_MAX);
    search_files(&search, true);
}
