/* What both ends do with Lua. A function that takes a lua_State may raise a Lua error, and so must
 * not hold anything that a cleanup attribute would release. */
#pragma once

#include <lauxlib.h>
#include <lua.h>

#include "base/compiler.h"

/* A file of Lua that is built in. A list of them ends with zeroes. */
struct pl_lua_module {
    const char *name;
    const uint8_t *text;
};

/* Lets `require` find those modules, and the ones of this folder. */
void pl_lua_offer(lua_State *lua, const struct pl_lua_module *modules);

/* The same for functions in C. They get `context` from pl_lua_context. */
void pl_lua_offer_functions(lua_State *lua, const char *name, const luaL_Reg *functions,
                            void *context);

static inline void *pl_lua_context(lua_State *lua)
{
    return lua_touserdata(lua, lua_upvalueindex(1));
}

/* Pushes a function of a module. */
void pl_lua_push_function(lua_State *lua, const char *module, const char *name);

/* As luaL_error, but with no place in front of the message. */
int pl_lua_fail(lua_State *lua, const char *format, ...) PL_PRINTF(2, 3);

/* These set a field of the table on top of the stack. */
void pl_lua_set_integer(lua_State *lua, const char *key, lua_Integer value);
void pl_lua_set_number(lua_State *lua, const char *key, double value);
void pl_lua_set_flag(lua_State *lua, const char *key, bool value);
void pl_lua_set_text(lua_State *lua, const char *key, const char *text);

/* A field that must be an integer. */
lua_Integer pl_lua_integer_field(lua_State *lua, int table, const char *key);

/* Guards the memory behind sections that have an address and no `data`. */
struct pl_memory_guard {
    /* NULL, or what is wrong. */
    const char *(*check)(uintptr_t address, size_t size, bool writes);
    void (*after_write)(uintptr_t address, size_t size);
};

/* Offers the module "kernels": control/section.h, for the tables of sections.lua. With no guard,
 * sections must have their `data`. */
void pl_lua_offer_kernels(lua_State *lua, const struct pl_memory_guard *guard);
