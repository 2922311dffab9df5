#include "live/services.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "control/notes.h"
#include "format/clock.h"
#include "live/gate.h"
#include "live/journal.h"

enum {
    MOST_MEMORY = 1 << 30,
    INSTRUCTIONS_BETWEEN_LOOKS = 1000,
    LONGEST_SCRIPT_SECONDS = 3,
};

static struct {
    size_t memory;
    int64_t deadline_ns;
} limits;

static void *allocate(void *unused, void *block, size_t old_size, size_t size)
{
    (void)unused;
    size_t others = limits.memory - (block ? old_size : 0);
    void *moved = size && size <= MOST_MEMORY - others ? realloc(block, size) : NULL;
    if (!size)
        free(block);
    if (moved || !size)
        limits.memory = others + size;
    return moved;
}

lua_State *pl_new_limited_state(void)
{
    return lua_newstate(allocate, NULL);
}

static void watch_clock(lua_State *lua, lua_Debug *unused)
{
    (void)unused;
    if (pl_clock_ns(CLOCK_THREAD_CPUTIME_ID) < limits.deadline_ns)
        return;
    /* At every instruction from now on, so that no pcall can keep it. */
    lua_sethook(lua, watch_clock, LUA_MASKCOUNT, 1);
    pl_lua_fail(lua, "the script ran for more than %d s at one visit, and was ended",
                LONGEST_SCRIPT_SECONDS);
}

/* As pcall, for a user's function, with a limit on its time. */
static int limited(lua_State *lua)
{
    limits.deadline_ns =
        pl_clock_ns(CLOCK_THREAD_CPUTIME_ID) + LONGEST_SCRIPT_SECONDS * INT64_C(1000000000);
    lua_sethook(lua, watch_clock, LUA_MASKCOUNT, INSTRUCTIONS_BETWEEN_LOOKS);
    bool worked = lua_pcall(lua, lua_gettop(lua) - 1, LUA_MULTRET, 0) == LUA_OK;
    lua_sethook(lua, NULL, 0, 0);
    lua_pushboolean(lua, worked);
    lua_insert(lua, 1);
    return lua_gettop(lua);
}

static int now(lua_State *lua)
{
    lua_pushnumber(lua, (double)pl_clock_ns(CLOCK_MONOTONIC) / 1e9);
    return 1;
}

/* (bytes, whether it must not be lost in a crash) -> whether it had room */
static int journal(lua_State *lua)
{
    size_t size;
    const char *entry = luaL_checklstring(lua, 1, &size);
    lua_pushboolean(lua, pl_journal_add(entry, (uint32_t)size));
    if (lua_toboolean(lua, 2))
        pl_journal_flush();
    return 1;
}

static int set_work(lua_State *lua)
{
    pl_gate_set_work(lua_toboolean(lua, 1));
    return 0;
}

static int want_stop(lua_State *lua)
{
    (void)lua;
    pl_gate_want_stop();
    return 0;
}

static bool write_whole(const char *path, const char *bytes, size_t size)
{
    struct pl_path draft = pl_own_path(".draft");
    int descriptor = pl_open_own_file(draft.text, O_WRONLY | O_CREAT | O_TRUNC);
    bool written = descriptor >= 0 && pl_may_write(size) && pl_write_all(descriptor, bytes, size);
    return descriptor >= 0 && close(descriptor) == 0 && written && rename(draft.text, path) == 0;
}

/* (port, name of a file, its bytes, name of one to remove or nil) */
static int post(lua_State *lua)
{
    size_t size;
    const char *bytes = luaL_checklstring(lua, 3, &size);
    const char *port = lua_pushfstring(lua, PL_PORT_PREFIX "%s", luaL_checkstring(lua, 1));
    mkdir(pl_steering_path(port).text, 0700);
    if (lua_type(lua, 4) == LUA_TSTRING)
        unlink(pl_steering_path(lua_pushfstring(lua, "%s/%s", port, lua_tostring(lua, 4))).text);
    const char *name = lua_pushfstring(lua, "%s/%s", port, luaL_checkstring(lua, 2));
    if (!write_whole(pl_steering_path(name).text, bytes, size))
        return pl_lua_fail(lua, "cannot write %s: %s", name, strerror(errno));
    return 0;
}

static int set_sample_rate(lua_State *lua)
{
    pl_live_host->set_sample_rate((uint64_t)luaL_checkinteger(lua, 1));
    return 0;
}

static int set_filters(lua_State *lua)
{
    lua_pushboolean(lua, pl_live_host->set_filters(lua_tostring(lua, 1), lua_tostring(lua, 2)));
    return 1;
}

static int set_tracing(lua_State *lua)
{
    lua_pushboolean(lua, pl_live_host->set_tracing(lua_toboolean(lua, 1)));
    return 1;
}

void pl_lua_offer_services(lua_State *lua)
{
    static const luaL_Reg functions[] = {{"limited", limited},
                                         {"now", now},
                                         {"journal", journal},
                                         {"set_work", set_work},
                                         {"want_stop", want_stop},
                                         {"post", post},
                                         {"set_sample_rate", set_sample_rate},
                                         {"set_filters", set_filters},
                                         {"set_tracing", set_tracing},
                                         {0}};
    pl_lua_offer_functions(lua, "services", functions, NULL);
}
