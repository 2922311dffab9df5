#include "control/scripting.h"

#include <string.h>

static const struct pl_lua_module SHARED[] = {
#include "control_modules.inc"
    {0}};

static int load_module(lua_State *lua)
{
    const struct pl_lua_module *module = pl_lua_context(lua);
    const char *text = (const char *)module->text;
    if (luaL_loadbufferx(lua, text, strlen(text), lua_pushfstring(lua, "=%s", module->name), "t"))
        return lua_error(lua);
    lua_call(lua, 0, 1);
    return 1;
}

static void preload(lua_State *lua, const struct pl_lua_module *modules)
{
    luaL_getsubtable(lua, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
    for (; modules->name; modules++) {
        lua_pushfstring(lua, "parlens.%s", modules->name);
        lua_pushlightuserdata(lua, (void *)modules);
        lua_pushcclosure(lua, load_module, 1);
        lua_settable(lua, -3);
    }
    lua_pop(lua, 1);
}

void pl_lua_offer(lua_State *lua, const struct pl_lua_module *modules)
{
    preload(lua, SHARED);
    preload(lua, modules);
}

void pl_lua_offer_functions(lua_State *lua, const char *name, const luaL_Reg *functions,
                            void *context)
{
    luaL_getsubtable(lua, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
    lua_pushfstring(lua, "parlens.%s", name);
    lua_newtable(lua);
    lua_pushlightuserdata(lua, context);
    luaL_setfuncs(lua, functions, 1);
    lua_settable(lua, -3);
    lua_pop(lua, 1);
}

void pl_lua_push_function(lua_State *lua, const char *module, const char *name)
{
    lua_getglobal(lua, "require");
    lua_pushfstring(lua, "parlens.%s", module);
    lua_call(lua, 1, 1);
    lua_getfield(lua, -1, name);
    lua_remove(lua, -2);
}

int pl_lua_fail(lua_State *lua, const char *format, ...)
{
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): it was started above */
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    lua_pushstring(lua, message);
    return lua_error(lua);
}

void pl_lua_set_integer(lua_State *lua, const char *key, lua_Integer value)
{
    lua_pushinteger(lua, value);
    lua_setfield(lua, -2, key);
}

void pl_lua_set_number(lua_State *lua, const char *key, double value)
{
    lua_pushnumber(lua, value);
    lua_setfield(lua, -2, key);
}

void pl_lua_set_flag(lua_State *lua, const char *key, bool value)
{
    lua_pushboolean(lua, value);
    lua_setfield(lua, -2, key);
}

void pl_lua_set_text(lua_State *lua, const char *key, const char *text)
{
    lua_pushstring(lua, text);
    lua_setfield(lua, -2, key);
}

lua_Integer pl_lua_integer_field(lua_State *lua, int table, const char *key)
{
    int is_integer = 0;
    lua_getfield(lua, table, key);
    lua_Integer value = lua_tointegerx(lua, -1, &is_integer);
    if (!is_integer)
        pl_lua_fail(lua, "%s is not a whole number", key);
    lua_pop(lua, 1);
    return value;
}
