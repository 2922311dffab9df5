#include "live/interpreter.h"

#include <lualib.h>

#include "control/notes.h"
#include "live/breakpoints.h"
#include "live/memory.h"
#include "live/modules.h"
#include "live/services.h"
#include "live/types.h"

static const struct pl_lua_module MODULES[] = {
#include "live_modules.inc"
    {0}};

static struct {
    lua_State *lua;
    pl_buffer task;
} interpreter;

struct errand {
    lua_CFunction body; /* it finds the errand as its one argument */
    const struct pl_visit *visit;
    const struct pl_declaration *declaration;
    uint64_t task;
    bool is_answered;
};

static int prepare(lua_State *lua)
{
    static const luaL_Reg libraries[] = {
        {LUA_GNAME, luaopen_base},        {LUA_LOADLIBNAME, luaopen_package},
        {LUA_STRLIBNAME, luaopen_string}, {LUA_TABLIBNAME, luaopen_table},
        {LUA_MATHLIBNAME, luaopen_math},  {LUA_UTF8LIBNAME, luaopen_utf8}};
    static const struct pl_memory_guard guard = {pl_check_memory, pl_after_write};
    for (size_t i = 0; i < PL_COUNT(libraries); i++)
        luaL_requiref(lua, libraries[i].name, libraries[i].func, true);
    pl_lua_offer(lua, MODULES);
    pl_lua_offer_kernels(lua, &guard);
    pl_lua_offer_dwarf(lua);
    pl_lua_offer_breakpoints(lua);
    pl_lua_offer_services(lua);
    return 0;
}

static lua_State *start(void)
{
    lua_State *lua = pl_new_limited_state();
    if (!lua)
        return NULL;
    lua_pushcfunction(lua, prepare);
    if (lua_pcall(lua, 0, 0, 0) == LUA_OK)
        return lua;
    lua_close(lua);
    return NULL;
}

static void run_errand(void *context)
{
    struct errand *errand = context;
    lua_State *lua = interpreter.lua = interpreter.lua ? interpreter.lua : start();
    if (!lua)
        return;
    if (!errand->declaration)
        pl_survey_modules();
    pl_live_visit = errand->visit;
    lua_pushcfunction(lua, errand->body);
    lua_pushlightuserdata(lua, errand);
    lua_pcall(lua, 1, 0, 0);
    lua_settop(lua, 0);
    pl_live_visit = NULL;
}

static void push_visit(lua_State *lua)
{
    lua_newtable(lua);
    pl_lua_set_integer(lua, "rank", pl_live_host->rank);
    pl_lua_set_integer(lua, "ranks", pl_live_host->size);
    pl_lua_set_integer(lua, "visit", (lua_Integer)pl_live_host->visits);
    pl_lua_set_text(lua, "point", pl_live_visit ? pl_live_visit->point : NULL);
}

static int call_visit(lua_State *lua)
{
    pl_lua_push_function(lua, "rank", pl_live_visit ? "visit" : "leave");
    push_visit(lua);
    lua_call(lua, 1, 0);
    return 0;
}

void pl_interpreter_visit(const struct pl_visit *visit)
{
    pl_live_enter(run_errand, &(struct errand){call_visit, visit});
}

void pl_interpreter_leave(void)
{
    if (interpreter.lua)
        pl_interpreter_visit(NULL);
}

static int call_declare(lua_State *lua)
{
    const struct pl_declaration *declaration =
        ((struct errand *)lua_touserdata(lua, 1))->declaration;
    pl_lua_push_function(lua, "rank", "declare");
    lua_pushlstring(lua, declaration->name, declaration->name_length);
    lua_pushboolean(lua, declaration->is_fortran);
    lua_pushinteger(lua, declaration->what);
    for (size_t i = 0; i < PL_DECLARED_NUMBERS; i++)
        lua_pushinteger(lua, declaration->numbers[i]);
    lua_call(lua, 3 + PL_DECLARED_NUMBERS, 0);
    return 0;
}

void pl_interpreter_declare(const struct pl_declaration *declaration)
{
    pl_live_enter(run_errand, &(struct errand){call_declare, .declaration = declaration});
}

static bool reply(uint64_t task, const void *bytes, size_t size)
{
    return pl_may_write(size) &&
           pl_note_write(pl_own_path(PL_REPLY_ENDING).text, task, bytes, size);
}

static int call_task(lua_State *lua)
{
    struct errand *errand = lua_touserdata(lua, 1);
    if (!pl_note_load(pl_steering_path(PL_TASK_FILE).text, errand->task, &interpreter.task))
        return 0;
    pl_lua_push_function(lua, "rank", "task");
    push_visit(lua);
    lua_pushlstring(lua, (const char *)interpreter.task.at, interpreter.task.count);
    pl_buffer_deinit(&interpreter.task);
    lua_call(lua, 2, 1);
    size_t size;
    const char *bytes = luaL_checklstring(lua, -1, &size);
    errand->is_answered = reply(errand->task, bytes, size);
    return 0;
}

void pl_interpreter_do_task(const struct pl_visit *visit, uint64_t task)
{
    struct errand errand = {call_task, visit, .task = task};
    pl_live_enter(run_errand, &errand);
    if (!errand.is_answered)
        reply(task, "", 0);
}
