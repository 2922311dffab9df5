/* What steering parses: names of variables, messages between ranks and clients, and snapshots. */
#include <lualib.h>

#include "control/scripting.h"
#include "target.h"

static const char TRIAL[] =
    "local text = ...\n"
    "local kernels, sections = require 'parlens.kernels', require 'parlens.sections'\n"
    "local function use(section)\n"
    "  kernels.pack(section)\n"
    "  kernels.summarise(section)\n"
    "  kernels.reduce(section, sections.coarser(section, { 3 }), 'mean', 0)\n"
    "end\n"
    "local function try(action)\n"
    "  local worked, problem = pcall(action)\n"
    "  assert(worked or not problem:find('^%l+:%d+: attempt to'), problem)\n"
    "end\n"
    "local cube = sections.over(('x'):rep(480), 0, { sort = 'real', size = 8 }, { 3, 4, 5 })\n"
    "local function integer(term) return sections.integer(term, function() return 2 end) end\n"
    "try(function()\n"
    "  use(sections.select(cube, require('parlens.expression').name(text).steps, integer))\n"
    "end)\n"
    "try(function() require('parlens.wire').unpack(text) end)\n"
    "try(function() use(require('parlens.npy').read(text, 'input')) end)\n";

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static lua_State *lua;
    if (!lua) {
        lua = luaL_newstate();
        luaL_openlibs(lua);
        pl_lua_offer(lua, &(const struct pl_lua_module){0});
        pl_lua_offer_kernels(lua, NULL);
        REQUIRE(luaL_loadstring(lua, TRIAL) == LUA_OK);
    }
    lua_pushvalue(lua, -1);
    lua_pushlstring(lua, (const char *)bytes, size);
    lua_call(lua, 1, 0);
    return 0;
}
