#include "live/globals.h"

#include <ctype.h>
#include <dwarf.h>

#include "base/text.h"
#include "live/locations.h"

enum {
    MOST_NESTING = 64
};

struct pl_globals {
    PL_ARRAY(struct pl_global) all;
    struct pl_map by_name;
    struct pl_map scopes_of_declarations; /* by entry: an index into `scopes` */
    struct pl_names scopes;
    PL_ARRAY(bool) is_read; /* by unit */
};

struct reading {
    struct pl_globals *globals;
    uint32_t unit, scope;
    bool is_in_function;
    int depth;
};

static uint64_t hash_of(const char *name)
{
    uint64_t hash = 0;
    for (; *name; name++)
        hash = hash * 131 + (uint8_t)tolower((unsigned char)*name);
    return hash;
}

static void add(struct reading reading, Dwarf_Die *entry, bool is_type)
{
    struct pl_globals *globals = reading.globals;
    const char *name = dwarf_diename(entry);
    if (!name)
        return;
    if (dwarf_hasattr(entry, DW_AT_declaration) && !dwarf_hasattr(entry, DW_AT_const_value)) {
        pl_map_set(&globals->scopes_of_declarations, (uintptr_t)entry->addr, 0, reading.scope);
        return;
    }
    uint64_t hash = hash_of(name);
    PL_PUSH(globals->all,
            (struct pl_global){name, pl_names_text(&globals->scopes, reading.scope), *entry,
                               reading.unit, pl_map_get(&globals->by_name, hash, 0), is_type,
                               reading.is_in_function});
    pl_map_set(&globals->by_name, hash, 0, (uint32_t)globals->all.count - 1);
}

static bool is_static(Dwarf_Die *variable)
{
    Dwarf_Attribute attribute;
    Dwarf_Block block;
    return dwarf_formblock(dwarf_attr(variable, DW_AT_location, &attribute), &block) == 0 &&
           block.length && (block.data[0] == DW_OP_addr || block.data[0] == DW_OP_addrx);
}

static void read_children(struct reading reading, Dwarf_Die *parent);

static void read_scope(struct reading reading, Dwarf_Die *entry, int tag)
{
    struct pl_names *scopes = &reading.globals->scopes;
    const char *name = dwarf_diename(entry);
    const char *outer = tag == DW_TAG_common_block ? "" : pl_names_text(scopes, reading.scope);
    if (!dwarf_haschildren(entry) || ++reading.depth > MOST_NESTING)
        return;
    if (name) {
        PL_AUTO_FREE char *scope = pl_format("%s%s%s", outer, *outer ? "::" : "", name);
        reading.scope = pl_names_add(scopes, scope);
    }
    reading.is_in_function =
        tag == DW_TAG_subprogram || (reading.is_in_function && tag != DW_TAG_common_block);
    read_children(reading, entry);
}

static void read_children(struct reading reading, Dwarf_Die *parent)
{
    Dwarf_Die child;
    for (int end = dwarf_child(parent, &child); !end; end = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        bool is_record = tag == DW_TAG_structure_type || tag == DW_TAG_class_type;
        if (is_record || (tag == DW_TAG_member && dwarf_hasattr(&child, DW_AT_declaration)) ||
            ((tag == DW_TAG_variable || tag == DW_TAG_constant) &&
             (!reading.is_in_function || is_static(&child))))
            add(reading, &child, is_record);
        if (is_record || tag == DW_TAG_namespace || tag == DW_TAG_module ||
            tag == DW_TAG_common_block || tag == DW_TAG_lexical_block ||
            (tag == DW_TAG_subprogram && !dwarf_hasattr(&child, DW_AT_declaration)))
            read_scope(reading, &child, tag);
    }
}

static void read_unit(struct pl_globals *globals, Dwarf_Die *entries, uint32_t unit)
{
    PL_EXTEND(globals->is_read, (size_t)unit + 1);
    if (globals->is_read.at[unit])
        return;
    globals->is_read.at[unit] = true;
    size_t first = globals->all.count;
    read_children((struct reading){globals, unit, pl_names_add(&globals->scopes, "")}, entries);
    /* A definition may stand outside the scope that declares it, and before that. */
    for (size_t i = first; i < globals->all.count; i++) {
        struct pl_global *global = &globals->all.at[i];
        Dwarf_Die declaration;
        uint32_t scope =
            pl_follow(&global->entry, DW_AT_specification, &declaration)
                ? pl_map_get(&globals->scopes_of_declarations, (uintptr_t)declaration.addr, 0)
                : PL_NONE;
        global->scope = scope == PL_NONE ? global->scope : pl_names_text(&globals->scopes, scope);
    }
}

bool pl_each_global(struct pl_live_module *module, uint32_t unit, const char *name,
                    pl_global_visitor *visit, void *context)
{
    struct pl_debug_info *debug = pl_module_debug(module);
    if (!debug)
        return false;
    if (!module->globals)
        module->globals = pl_alloc(1, sizeof *module->globals);
    struct pl_globals *globals = module->globals;
    for (uint32_t each = unit == PL_NONE ? 0 : unit; each <= unit && pl_debug_unit(debug, each);
         each++)
        read_unit(globals, pl_debug_unit(debug, each), each);
    for (uint32_t next = name ? pl_map_get(&globals->by_name, hash_of(name), 0) : 0;
         next < globals->all.count; next = name ? globals->all.at[next].next : next + 1) {
        struct pl_global *global = &globals->all.at[next];
        if ((unit == PL_NONE || global->unit == unit) && visit(context, module, global))
            return true;
    }
    return false;
}

static bool take_definition(void *context, struct pl_live_module *module, struct pl_global *global)
{
    (void)module;
    Dwarf_Die *type = context;
    bool is_it = global->is_type && pl_equal(global->name, dwarf_diename(type));
    if (is_it)
        *type = global->entry;
    return is_it;
}

bool pl_complete_type(Dwarf_Die *type)
{
    if (!dwarf_hasattr(type, DW_AT_declaration))
        return true;
    const char *name = dwarf_diename(type);
    struct pl_live_module *module;
    for (size_t i = 0; name && (module = pl_users_module(i)); i++)
        if (pl_each_global(module, PL_NONE, name, take_definition, type))
            return true;
    return false;
}
