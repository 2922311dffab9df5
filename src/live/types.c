#include "live/types.h"

#include <dwarf.h>

#include "base/text.h"
#include "control/section.h"
#include "live/globals.h"
#include "live/lookup.h"
#include "live/memory.h"

#define HANDLE "parlens.type"

enum {
    MOST_NESTING = 32
};

struct handle {
    Dwarf_Die type;
    struct pl_whereabouts where;
};

static void set_handle(lua_State *lua, const char *key, struct handle handle)
{
    *(struct handle *)lua_newuserdatauv(lua, sizeof handle, 0) = handle;
    luaL_setmetatable(lua, HANDLE);
    lua_setfield(lua, -2, key);
}

static void require(lua_State *lua, const char *problem)
{
    if (problem)
        pl_lua_fail(lua, "%s", problem);
}

static int64_t number_of(lua_State *lua, struct handle *handle, Dwarf_Die *entry, unsigned name,
                         uintptr_t object, int64_t fallback)
{
    Dwarf_Attribute attribute;
    if (dwarf_attr_integrate(entry, name, &attribute))
        require(lua, pl_evaluate(&handle->where, &attribute, object,
                                 name == DW_AT_data_member_location, &fallback));
    return fallback;
}

/* Takes off typedefs and qualifiers. False for void. */
static bool peel(Dwarf_Die *type, bool *is_const)
{
    for (int depth = 0; depth < MOST_NESTING; depth++) {
        int tag = dwarf_tag(type);
        *is_const |= tag == DW_TAG_const_type;
        if (tag != DW_TAG_typedef && tag != DW_TAG_const_type && tag != DW_TAG_volatile_type &&
            tag != DW_TAG_restrict_type && tag != DW_TAG_atomic_type) {
            pl_follow(type, DW_AT_signature, type);
            return true;
        }
        if (!pl_follow(type, DW_AT_type, type))
            return false;
    }
    return false;
}

static const char *sort_of_number(Dwarf_Die *type, int64_t encoding, int64_t size)
{
    const char *name = dwarf_diename(type);
    bool is_quad = name && (strstr(name, "128") || strstr(name, "16"));
    switch (encoding) {
    case DW_ATE_boolean:
        return "boolean";
    case DW_ATE_float:
        return size == 16 && is_quad ? "quad" : "real";
    case DW_ATE_complex_float:
        return size == 32 && is_quad ? "other" : "complex";
    case DW_ATE_signed:
    case DW_ATE_signed_char:
        return "integer";
    case DW_ATE_unsigned:
    case DW_ATE_unsigned_char:
    case DW_ATE_UTF:
        return "unsigned";
    default:
        return "other";
    }
}

static int64_t length_of_text(lua_State *lua, struct handle *handle, uintptr_t address)
{
    Dwarf_Attribute attribute;
    Dwarf_Die variable;
    Dwarf_Die *type = &handle->type;
    if (!dwarf_attr(type, DW_AT_string_length, &attribute))
        return number_of(lua, handle, type, DW_AT_byte_size, address, 0);
    int64_t found = number_of(lua, handle, type, DW_AT_string_length, address, 0);
    Dwarf_Block block;
    /* An expression gives the place of the length, unless it says otherwise. */
    if (dwarf_formref_die(&attribute, &variable) ||
        (dwarf_formblock(&attribute, &block) == 0 && block.length &&
         block.data[block.length - 1] == DW_OP_stack_value))
        return found;
    int32_t length = 0;
    require(lua, pl_read_memory((uintptr_t)found, &length, sizeof length));
    return length;
}

/* Fills the table on top of the stack with all but the address and dimensions. */
static void describe_element(lua_State *lua, struct handle handle, uintptr_t address)
{
    Dwarf_Die *type = &handle.type;
    int tag = dwarf_tag(type);
    const char *sort = "other";
    bool is_record =
        tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
    if (is_record && pl_complete_type(type))
        sort = "record";
    int64_t size = number_of(lua, &handle, type, DW_AT_byte_size, address, 0);
    struct handle target = handle;
    if (tag == DW_TAG_base_type || tag == DW_TAG_enumeration_type) {
        int64_t encoding = number_of(lua, &handle, type, DW_AT_encoding, 0, DW_ATE_signed);
        sort = sort_of_number(type, encoding, size);
        const char *name = dwarf_diename(type);
        pl_lua_set_flag(lua, "is_char", name && pl_equal(name, "char"));
    } else if (tag == DW_TAG_string_type) {
        sort = "text";
        size = length_of_text(lua, &handle, address);
    } else if (tag == DW_TAG_pointer_type) {
        sort = "pointer";
        size = sizeof(uintptr_t);
        if (pl_follow(type, DW_AT_type, &target.type))
            set_handle(lua, "target", target);
    }
    pl_lua_set_text(lua, "sort", sort);
    pl_lua_set_integer(lua, "size", size);
    pl_lua_set_text(lua, "type_name", dwarf_diename(type));
    set_handle(lua, "type", handle);
}

struct dimension {
    int64_t count; /* -1 if it is not known */
    int64_t stride, lower;
    bool has_stride;
};

struct shape {
    struct dimension at[PL_MOST_AXES];
    size_t rank;
};

static struct dimension read_dimension(lua_State *lua, struct handle *handle, Dwarf_Die *range,
                                       uintptr_t object)
{
    struct dimension dimension = {
        -1, number_of(lua, handle, range, DW_AT_byte_stride, object, 0),
        number_of(lua, handle, range, DW_AT_lower_bound, object, pl_debug_is_fortran(range)),
        dwarf_hasattr(range, DW_AT_byte_stride)};
    Dwarf_Attribute attribute;
    int64_t value;
    bool is_count = dwarf_attr_integrate(range, DW_AT_count, &attribute);
    if ((is_count || dwarf_attr_integrate(range, DW_AT_upper_bound, &attribute)) &&
        !pl_evaluate(&handle->where, &attribute, object, false, &value)) {
        value = is_count ? value : (int64_t)((uint64_t)value - (uint64_t)dimension.lower + 1);
        dimension.count = PL_MAX(value, 0);
    }
    return dimension;
}

/* Adds the array's dimensions, and returns the address of its data. */
static uintptr_t open_array(lua_State *lua, struct handle *handle, uintptr_t object,
                            struct shape *shape)
{
    Dwarf_Die *type = &handle->type;
    if (!number_of(lua, handle, type, DW_AT_allocated, object, 1))
        pl_lua_fail(lua, "is not allocated");
    if (!number_of(lua, handle, type, DW_AT_associated, object, 1))
        pl_lua_fail(lua, "is not associated");
    Dwarf_Die range;
    for (int end = dwarf_child(type, &range); !end; end = dwarf_siblingof(&range, &range)) {
        if (dwarf_tag(&range) != DW_TAG_subrange_type || shape->rank == PL_MOST_AXES)
            pl_lua_fail(lua, "has an assumed rank, or more than %d dimensions", PL_MOST_AXES);
        shape->at[shape->rank++] = read_dimension(lua, handle, &range, object);
    }
    return (uintptr_t)number_of(lua, handle, type, DW_AT_data_location, object, (int64_t)object);
}

static void set_dimensions(lua_State *lua, struct shape *shape, bool is_fortran)
{
    int64_t bytes = pl_lua_integer_field(lua, -1, "size");
    lua_createtable(lua, (int)shape->rank, 0);
    for (size_t depth = 0; depth < shape->rank; depth++) {
        size_t number = is_fortran ? depth : shape->rank - 1 - depth;
        struct dimension *dimension = &shape->at[number];
        if (bytes < 0 && !dimension->has_stride)
            pl_lua_fail(lua, "has a length that " PL_OPTIMISED_AWAY);
        lua_newtable(lua);
        pl_lua_set_integer(lua, "stride", dimension->has_stride ? dimension->stride : bytes);
        pl_lua_set_integer(lua, "lower", dimension->lower);
        if (dimension->count >= 0)
            pl_lua_set_integer(lua, "count", dimension->count);
        lua_seti(lua, -2, (lua_Integer)number + 1);
        if (dimension->count < 0 || __builtin_mul_overflow(bytes, dimension->count, &bytes))
            bytes = -1;
    }
    lua_setfield(lua, -2, "dims");
    if (bytes >= 0)
        pl_lua_set_integer(lua, "bytes", bytes);
}

/* References, and Fortran's pointers, are followed without being asked. */
static bool is_transparent(Dwarf_Die *type)
{
    int tag = dwarf_tag(type);
    return tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type ||
           (tag == DW_TAG_pointer_type && pl_debug_is_fortran(type) &&
            dwarf_hasattr(type, DW_AT_type));
}

static int push_description(lua_State *lua, struct handle handle, uintptr_t address)
{
    struct shape shape = {0};
    bool is_const = false;
    bool is_indirect = false;
    bool is_fortran = false;
    for (int depth = 0;; depth++) {
        if (depth == MOST_NESTING || !peel(&handle.type, &is_const))
            return pl_lua_fail(lua, "has no type that can be shown");
        is_fortran |= pl_debug_is_fortran(&handle.type);
        uintptr_t before = address;
        if (dwarf_tag(&handle.type) == DW_TAG_array_type) {
            address = open_array(lua, &handle, address, &shape);
        } else if (!shape.rank && is_transparent(&handle.type)) {
            require(lua, pl_read_memory(address, &address, sizeof address));
            require(lua, address ? NULL : "is not allocated or associated");
            is_const = false;
        } else {
            break;
        }
        is_indirect |= address != before;
        if (!pl_follow(&handle.type, DW_AT_type, &handle.type))
            return pl_lua_fail(lua, "has no type that can be shown");
    }
    lua_newtable(lua);
    describe_element(lua, handle, address);
    set_dimensions(lua, &shape, is_fortran);
    pl_lua_set_integer(lua, "address", (lua_Integer)address);
    pl_lua_set_flag(lua, "is_fortran", is_fortran);
    pl_lua_set_flag(lua, "is_const", is_const);
    pl_lua_set_flag(lua, "is_indirect", is_indirect);
    return 1;
}

/* (type, address) -> description */
static int describe(lua_State *lua)
{
    return push_description(lua, *(struct handle *)luaL_checkudata(lua, 1, HANDLE),
                            (uintptr_t)luaL_checkinteger(lua, 2));
}

/* (name, scope) -> description, or nil if there is no such variable */
static int find(lua_State *lua)
{
    struct pl_variable found;
    if (!pl_live_visit ||
        !pl_find_variable(luaL_optstring(lua, 2, NULL), luaL_checkstring(lua, 1), &found))
        return 0;
    if (found.rival_scope)
        return pl_lua_fail(lua, "is ambiguous; say %s::%s or %s::%s", found.scope, found.name,
                           found.rival_scope, found.name);
    uintptr_t address = 0;
    struct handle handle = {.where = found.where};
    require(lua, pl_locate_variable(&found.where, &found.entry, &address));
    if (!pl_follow(&found.entry, DW_AT_type, &handle.type))
        return pl_lua_fail(lua, "has no type that can be shown");
    return push_description(lua, handle, address);
}

/* The lowest bit of a bit field, counted from its address. */
static int64_t first_bit(lua_State *lua, struct handle *record, Dwarf_Die *member, int64_t width)
{
    if (!dwarf_hasattr(member, DW_AT_bit_offset))
        return number_of(lua, record, member, DW_AT_data_bit_offset, 0, 0);
    return 8 * number_of(lua, record, member, DW_AT_byte_size, 0, sizeof(int)) - width -
           number_of(lua, record, member, DW_AT_bit_offset, 0, 0);
}

static void add_members(lua_State *lua, struct handle record, uintptr_t address, int depth)
{
    Dwarf_Die member;
    bool is_const = false;
    if (depth == MOST_NESTING || !peel(&record.type, &is_const) || !pl_complete_type(&record.type))
        return;
    for (int end = dwarf_child(&record.type, &member); !end;
         end = dwarf_siblingof(&member, &member)) {
        int tag = dwarf_tag(&member);
        struct handle part = record;
        if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) ||
            dwarf_hasattr(&member, DW_AT_declaration) ||
            !pl_follow(&member, DW_AT_type, &part.type))
            continue;
        Dwarf_Attribute attribute;
        Dwarf_Block block;
        bool is_computed =
            dwarf_formblock(dwarf_attr(&member, DW_AT_data_member_location, &attribute), &block) ==
            0;
        uintptr_t place =
            (uintptr_t)number_of(lua, &record, &member, DW_AT_data_member_location, address, 0) +
            (is_computed ? 0 : address);
        if (!dwarf_diename(&member)) {
            add_members(lua, part, place, depth + 1);
            continue;
        }
        lua_newtable(lua);
        pl_lua_set_text(lua, "name", dwarf_diename(&member));
        pl_lua_set_integer(lua, "address", (lua_Integer)place);
        set_handle(lua, "type", part);
        int64_t width = number_of(lua, &record, &member, DW_AT_bit_size, 0, 0);
        if (width) {
            pl_lua_set_integer(lua, "width", width);
            pl_lua_set_integer(lua, "bit", first_bit(lua, &record, &member, width));
        }
        lua_seti(lua, -2, luaL_len(lua, -2) + 1);
    }
}

/* (type, address) -> {{name, type, address, bit, width}, ...}, those of base classes first */
static int members(lua_State *lua)
{
    struct handle record = *(struct handle *)luaL_checkudata(lua, 1, HANDLE);
    uintptr_t address = (uintptr_t)luaL_checkinteger(lua, 2);
    lua_newtable(lua);
    add_members(lua, record, address, 0);
    return 1;
}

static void add_name(void *context, const struct pl_variable *variable)
{
    lua_State *lua = context;
    lua_newtable(lua);
    pl_lua_set_text(lua, "name", variable->name);
    pl_lua_set_text(lua, "scope", variable->scope);
    lua_seti(lua, -2, luaL_len(lua, -2) + 1);
}

/* () -> {{name, scope}, ...}, the innermost first */
static int names(lua_State *lua)
{
    lua_newtable(lua);
    if (pl_live_visit)
        pl_each_variable_in_sight(add_name, lua);
    return 1;
}

/* (address) -> the bytes that were allocated there, or nil */
static int allocated(lua_State *lua)
{
    size_t size = pl_allocated_size((uintptr_t)luaL_checkinteger(lua, 1));
    lua_pushinteger(lua, (lua_Integer)size);
    return size > 0;
}

void pl_lua_offer_dwarf(lua_State *lua)
{
    static const luaL_Reg functions[] = {{"find", find},           {"describe", describe},
                                         {"members", members},     {"names", names},
                                         {"allocated", allocated}, {0}};
    luaL_newmetatable(lua, HANDLE);
    lua_pop(lua, 1);
    pl_lua_offer_functions(lua, "dwarf", functions, NULL);
}
