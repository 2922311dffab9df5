#include "steer/session.h"

#include <lualib.h>

#include "base/text.h"
#include "base/units.h"
#include "format/clock.h"
#include "steer/bindings.h"

enum {
    INSTRUCTIONS_BETWEEN_LOOKS = 20000,
    PAGE_PATIENCES = 2
};

volatile sig_atomic_t pl_session_is_interrupted;

static const struct pl_lua_module MODULES[] = {
#include "steer_modules.inc"
    {0}};

struct call {
    const char *module, *function;
    const char *const *arguments;
    size_t count;
    pl_buffer *result; /* gets a text that the function returns; may be NULL */
};

const char *pl_steering_lack(void)
{
    return NULL;
}

static bool is_interrupted(void *context)
{
    const struct pl_session *session = context;
    return pl_session_is_interrupted ||
           (session->deadline_ns && pl_clock_ns(CLOCK_MONOTONIC) > session->deadline_ns);
}

/* A script that loops for ever may be keeping a job stopped. */
static void watch_script(lua_State *lua, lua_Debug *unused)
{
    (void)unused;
    struct pl_session *session = *(struct pl_session **)lua_getextraspace(lua);
    int64_t limit = PL_MAX(session->job.patience_ns, 1000000000);
    bool loops = pl_clock_ns(CLOCK_THREAD_CPUTIME_ID) - session->active_ns > limit;
    if (!loops && !pl_session_is_interrupted)
        return;
    lua_sethook(lua, watch_script, LUA_MASKCOUNT, 1);
    if (!loops)
        pl_lua_fail(lua, "interrupted");
    pl_lua_fail(lua,
                "the script has computed for %s with no word to the job; if it does not loop, "
                "raise patience()",
                pl_show_seconds((double)limit / 1e9).text);
}

static int make_call(lua_State *lua)
{
    const struct call *call = lua_touserdata(lua, 1);
    luaL_checkstack(lua, (int)call->count + 1, "too many parameters");
    pl_lua_push_function(lua, call->module, call->function);
    for (size_t i = 0; i < call->count; i++)
        lua_pushstring(lua, call->arguments[i]);
    lua_call(lua, (int)call->count, 1);
    size_t size = 0;
    const char *result = lua_type(lua, -1) == LUA_TSTRING ? lua_tolstring(lua, -1, &size) : NULL;
    if (result && call->result)
        pl_buffer_add(call->result, result, size);
    return 0;
}

static struct pl_error *call(struct pl_session *session, struct call wanted)
{
    lua_State *lua = session->lua;
    pl_session_is_interrupted = false;
    session->active_ns = pl_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    lua_sethook(lua, watch_script, LUA_MASKCOUNT, INSTRUCTIONS_BETWEEN_LOOKS);
    lua_pushcfunction(lua, make_call);
    lua_pushlightuserdata(lua, &wanted);
    struct pl_error *error = NULL;
    if (lua_pcall(lua, 1, 0, 0) != LUA_OK)
        error =
            pl_errorf("%s", lua_isstring(lua, -1) ? lua_tostring(lua, -1) : "the script failed");
    for (char *end; error && (end = strchr(error->message, '\n'));)
        *end = ' ';
    lua_settop(lua, 0);
    pl_job_release(&session->job);
    return error;
}

struct pl_error *pl_session_open(const char *run, struct pl_session **out)
{
    struct pl_session *session = pl_alloc(1, sizeof *session);
    struct pl_error *error = pl_job_init(&session->job, run);
    if (error) {
        pl_session_close(session);
        return error;
    }
    session->job.is_interrupted = is_interrupted;
    session->job.context = session;
    lua_State *lua = session->lua = luaL_newstate();
    if (!lua)
        pl_out_of_memory();
    *(struct pl_session **)lua_getextraspace(lua) = session;
    luaL_openlibs(lua);
    pl_lua_offer(lua, MODULES);
    pl_lua_offer_kernels(lua, NULL);
    pl_lua_offer_client(lua, session);
    *out = session;
    return NULL;
}

void pl_session_close(struct pl_session *session)
{
    if (!session)
        return;
    if (session->lua)
        lua_close(session->lua);
    pl_job_deinit(&session->job);
    pl_replies_deinit(&session->replies);
    pl_texts_deinit(&session->names);
    pl_buffer_deinit(&session->bytes);
    free(session);
}

struct pl_error *pl_session_run(struct pl_session *session, const char *name, const char *script)
{
    return call(session, (struct call){"console", "run", (const char *[]){name, script}, 2});
}

struct pl_error *pl_session_converse(struct pl_session *session, const char *typed,
                                     bool *is_unfinished)
{
    PL_AUTO_BUFFER result = {0};
    struct pl_error *error =
        call(session, (struct call){"console", "converse", &typed, 1, &result});
    *is_unfinished = result.count > 0;
    return error;
}

char *pl_session_prompt(struct pl_session *session)
{
    pl_buffer prompt = {0};
    if (pl_failed(call(session, (struct call){"console", "prompt", .result = &prompt})))
        pl_buffer_printf(&prompt, "> ");
    return pl_buffer_finish(&prompt);
}

struct pl_error *pl_session_serve(struct pl_session *session, const char *function,
                                  const pl_texts *parameters, pl_buffer *out)
{
    PL_ARRAY(const char *) arguments = {0};
    PL_PUSH(arguments, function);
    PL_EACH (parameter, *parameters)
        PL_PUSH(arguments, *parameter);
    /* A page that has been closed must not keep one of the server's threads. */
    session->deadline_ns =
        pl_equal(function, "step")
            ? 0
            : pl_clock_ns(CLOCK_MONOTONIC) + PAGE_PATIENCES * session->job.patience_ns + 1000000000;
    struct pl_error *error =
        call(session, (struct call){"page", "serve", arguments.at, arguments.count, out});
    PL_RELEASE(arguments);
    return error;
}
