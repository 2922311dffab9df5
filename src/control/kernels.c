/* control/section.h for Lua. */
#include <math.h>
#include <string.h>

#include "control/scripting.h"
#include "control/section.h"

enum {
    MOST_CELLS = 1 << 24
};

static const char *const METHODS[] = {"mean", "min", "max", "owner", NULL};

static void read_axis(lua_State *lua, struct pl_axis *out)
{
    luaL_checktype(lua, -1, LUA_TTABLE);
#define FIELD(name) .name = pl_lua_integer_field(lua, -1, #name)
    *out = (struct pl_axis){FIELD(stride), FIELD(owned), FIELD(first), FIELD(block),
                            FIELD(cycle),  FIELD(from),  FIELD(count), FIELD(step)};
}

static struct pl_section read_shape(lua_State *lua, int table)
{
    static const char *const sorts[] = {"integer", "unsigned", "real", "quad", "boolean", NULL};
    luaL_checktype(lua, table, LUA_TTABLE);
    struct pl_section section = {.type.size = (size_t)pl_lua_integer_field(lua, table, "size")};
    lua_getfield(lua, table, "sort");
    section.type.sort = (enum pl_number_sort)(luaL_checkoption(lua, -1, NULL, sorts) % 4);
    lua_getfield(lua, table, "is_fortran");
    section.is_column_major = lua_toboolean(lua, -1);
    lua_getfield(lua, table, "axes");
    section.rank = (size_t)luaL_len(lua, -1);
    for (size_t i = 0; i < PL_MIN(section.rank, PL_MOST_AXES); i++) {
        lua_geti(lua, -1, (lua_Integer)i + 1);
        read_axis(lua, &section.axes[i]);
        lua_pop(lua, 1);
    }
    lua_pop(lua, 3);
    if (!pl_section_is_sound(&section))
        pl_lua_fail(lua, "has a size or a type of number that cannot be handled");
    return section;
}

/* The first argument, once its memory has been checked. */
static struct pl_section read_section(lua_State *lua, bool writes)
{
    const struct pl_memory_guard *guard = pl_lua_context(lua);
    struct pl_section section = read_shape(lua, 1);
    section.address = (uintptr_t)pl_lua_integer_field(lua, 1, "address");
    size_t size = 0;
    const char *data =
        lua_getfield(lua, 1, "data") == LUA_TSTRING ? lua_tolstring(lua, -1, &size) : NULL;
    lua_pop(lua, 1);
    int64_t from;
    int64_t to;
    if (!pl_section_span(&section, &from, &to))
        return section;
    uintptr_t start = section.address + (uintptr_t)from;
    const char *problem = data || !guard
                              ? (writes || start > size || (size_t)(to - from) > size - start
                                     ? "lies outside its data"
                                     : NULL)
                              : guard->check(start, (size_t)(to - from), writes);
    if (problem)
        pl_lua_fail(lua, "%s", problem);
    section.address += (uintptr_t)data;
    return section;
}

static const uint8_t *read_bytes(lua_State *lua, int argument, size_t wanted)
{
    size_t size;
    const char *bytes = luaL_checklstring(lua, argument, &size);
    if (size != wanted)
        pl_lua_fail(lua, "has changed its size");
    return (const uint8_t *)bytes;
}

/* (section) -> the own elements */
static int pack(lua_State *lua)
{
    struct pl_section section = read_section(lua, false);
    size_t size = pl_section_own_size(&section) * pl_packed_size(section.type);
    luaL_Buffer out;
    pl_section_pack(&section, (uint8_t *)luaL_buffinitsize(lua, &out, size));
    luaL_pushresultsize(&out, size);
    return 1;
}

/* (section) -> how many elements are its own */
static int count(lua_State *lua)
{
    struct pl_section section = read_shape(lua, 1);
    lua_pushinteger(lua, (lua_Integer)pl_section_own_size(&section));
    return 1;
}

/* ({section with `bytes`, ...}) -> all elements */
static int join(lua_State *lua)
{
    lua_geti(lua, 1, 1);
    struct pl_section first = read_shape(lua, lua_gettop(lua));
    size_t size = pl_section_size(&first) * pl_packed_size(first.type);
    uint8_t *all = memset(lua_newuserdatauv(lua, size, 0), 0, size);
    for (lua_Integer i = 1; lua_geti(lua, 1, i) != LUA_TNIL; i++) {
        struct pl_section part = read_shape(lua, lua_gettop(lua));
        size_t each = pl_packed_size(part.type);
        if (pl_section_size(&part) * each != size)
            return pl_lua_fail(lua, "differs in size or type between the ranks");
        lua_getfield(lua, -1, "bytes");
        pl_section_place(&part, read_bytes(lua, -1, pl_section_own_size(&part) * each), all);
        lua_pop(lua, 2);
    }
    lua_pushlstring(lua, (const char *)all, size);
    return 1;
}

/* (section, one element or all, whether only to check) */
static int assign(lua_State *lua)
{
    const struct pl_memory_guard *guard = pl_lua_context(lua);
    struct pl_section section = read_section(lua, true);
    size_t each = pl_packed_size(section.type);
    bool is_one = lua_rawlen(lua, 2) == each;
    const uint8_t *values = read_bytes(lua, 2, is_one ? each : each * pl_section_size(&section));
    int64_t from;
    int64_t to;
    if (lua_toboolean(lua, 3) || !pl_section_span(&section, &from, &to))
        return 0;
    pl_section_assign(&section, values, is_one);
    guard->after_write(section.address + (uintptr_t)from, (size_t)(to - from));
    return 0;
}

/* (section, least, most[, packed earlier]) -> {count, index, address, value} or nil */
static int search(lua_State *lua)
{
    struct pl_section section = read_section(lua, false);
    size_t size = pl_section_own_size(&section) * pl_packed_size(section.type);
    struct pl_finding found =
        pl_section_search(&section, luaL_checknumber(lua, 2), luaL_checknumber(lua, 3),
                          lua_isnoneornil(lua, 4) ? NULL : read_bytes(lua, 4, size));
    if (!found.count)
        return 0;
    lua_newtable(lua);
    pl_lua_set_integer(lua, "count", (lua_Integer)found.count);
    pl_lua_set_integer(lua, "index", (lua_Integer)found.index);
    pl_lua_set_integer(lua, "address", (lua_Integer)found.address);
    pl_lua_set_number(lua, "value", found.value);
    return 1;
}

static int summarise(lua_State *lua)
{
    struct pl_section section = read_section(lua, false);
    struct pl_summary_of_numbers summary = pl_section_summarise(&section);
    lua_newtable(lua);
    pl_lua_set_integer(lua, "count", (lua_Integer)summary.count);
    pl_lua_set_integer(lua, "nans", (lua_Integer)summary.nans);
    pl_lua_set_number(lua, "min", summary.least);
    pl_lua_set_number(lua, "max", summary.most);
    pl_lua_set_number(lua, "sum", summary.sum);
    pl_lua_set_number(lua, "squares", summary.squares);
    pl_lua_set_integer(lua, "min_index", (lua_Integer)summary.least_index);
    pl_lua_set_integer(lua, "max_index", (lua_Integer)summary.most_index);
    return 1;
}

static struct pl_cell *push_cells(lua_State *lua, lua_Integer count)
{
    if (count < 1 || count > MOST_CELLS)
        pl_lua_fail(lua, "cannot be made into a picture of %lld cells", count);
    size_t size = (size_t)count * sizeof(struct pl_cell);
    return memset(lua_newuserdatauv(lua, size, 0), 0, size);
}

/* (section, shape, method, rank) -> the cells that it touches */
static int reduce(lua_State *lua)
{
    enum pl_reduction_method method =
        (enum pl_reduction_method)luaL_checkoption(lua, 3, NULL, METHODS);
    struct pl_section section =
        method == PL_BY_WEIGHT ? read_shape(lua, 1) : read_section(lua, false);
    double rank = luaL_checknumber(lua, 4);
    int64_t shape[PL_MOST_AXES];
    lua_Integer count = 1;
    for (size_t i = 0; i < section.rank; i++) {
        lua_geti(lua, 2, (lua_Integer)i + 1);
        shape[i] = lua_tointeger(lua, -1);
        lua_pop(lua, 1);
        count *= shape[i] >= 1 && shape[i] <= section.axes[i].count ? shape[i] : 0;
    }
    struct pl_cell *cells = push_cells(lua, count);
    pl_section_reduce(&section, shape, method, cells);
    size_t kept = 0;
    for (uint32_t i = 0; i < count; i++)
        if (cells[i].weight > 0)
            cells[kept++] = (struct pl_cell){i, cells[i].weight,
                                             method == PL_BY_WEIGHT ? rank : cells[i].value};
    lua_pushlstring(lua, (const char *)cells, kept * sizeof *cells);
    return 1;
}

/* ({cells, ...}, how many there are in all, method) -> doubles */
static int merge(lua_State *lua)
{
    enum pl_reduction_method method =
        (enum pl_reduction_method)luaL_checkoption(lua, 3, NULL, METHODS);
    lua_Integer count = luaL_checkinteger(lua, 2);
    struct pl_cell *cells = push_cells(lua, count);
    for (lua_Integer i = 1; lua_geti(lua, 1, i) == LUA_TSTRING; i++) {
        size_t size;
        const char *bytes = lua_tolstring(lua, -1, &size);
        for (struct pl_cell cell; size >= sizeof cell; size -= sizeof cell, bytes += sizeof cell) {
            memcpy(&cell, bytes, sizeof cell);
            if (cell.index < count)
                pl_merge_cell(&cells[cell.index], cell, method);
        }
        lua_pop(lua, 1);
    }
    char *values = (char *)cells;
    for (lua_Integer i = 0; i < count; i++) {
        struct pl_cell cell = cells[i];
        double value =
            cell.weight == 0 ? NAN : cell.value / (method == PL_BY_MEAN ? cell.weight : 1);
        values = mempcpy(values, &value, sizeof value);
    }
    lua_pushlstring(lua, (const char *)cells, (size_t)count * sizeof(double));
    return 1;
}

void pl_lua_offer_kernels(lua_State *lua, const struct pl_memory_guard *guard)
{
    static const luaL_Reg functions[] = {
        {"pack", pack},     {"count", count},   {"join", join},
        {"assign", assign}, {"search", search}, {"summarise", summarise},
        {"reduce", reduce}, {"merge", merge},   {0}};
    pl_lua_offer_functions(lua, "kernels", functions, (void *)guard);
}
