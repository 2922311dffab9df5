#include "steer/bindings.h"

#include <errno.h>
#include <math.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/json.h"
#include "format/clock.h"

static struct pl_session *session_of(lua_State *lua)
{
    struct pl_session *session = pl_lua_context(lua);
    session->active_ns = pl_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    return session;
}

static int check(lua_State *lua, struct pl_error *error)
{
    char message[1024];
    if (!error)
        return 0;
    snprintf(message, sizeof message, "%s", error->message);
    pl_error_destroy(error);
    return pl_lua_fail(lua, "%s", message);
}

static int64_t nanoseconds_in(lua_State *lua, int argument, double fallback)
{
    return (int64_t)(fmax(fmin(luaL_optnumber(lua, argument, fallback), 1e9), -1) * 1e9);
}

static int pause_job(lua_State *lua)
{
    return check(lua, pl_job_pause(&session_of(lua)->job));
}

static int step(lua_State *lua)
{
    return check(lua, pl_job_step(&session_of(lua)->job, (uint64_t)luaL_checkinteger(lua, 1)));
}

static int resume(lua_State *lua)
{
    return check(lua, pl_job_resume(&session_of(lua)->job));
}

static int wait_for_stop(lua_State *lua)
{
    return check(lua, pl_job_wait(&session_of(lua)->job, nanoseconds_in(lua, 1, -1)));
}

static int hold(lua_State *lua)
{
    return check(lua, pl_job_hold(&session_of(lua)->job));
}

static int release(lua_State *lua)
{
    pl_job_release(&session_of(lua)->job);
    return 0;
}

/* (task) -> the replies, by rank from 1 */
static int ask(lua_State *lua)
{
    struct pl_session *session = session_of(lua);
    size_t size;
    const char *task = luaL_checklstring(lua, 1, &size);
    check(lua, pl_job_ask(&session->job, task, size, &session->replies));
    lua_newtable(lua);
    PL_EACH (reply, session->replies) {
        lua_pushlstring(lua, (const char *)reply->at, reply->count);
        lua_seti(lua, -2, reply - session->replies.at + 1);
    }
    pl_replies_deinit(&session->replies);
    return 1;
}

/* () -> {state, ranks, visit, point} */
static int look(lua_State *lua)
{
    struct pl_steered_job *job = &session_of(lua)->job;
    check(lua, pl_job_look(job));
    bool is_stopped = job->order.stage == PL_STAGE_STOPPED;
    uint64_t visit = job->is_complete ? UINT64_MAX : 0;
    PL_EACH (rank, job->ranks)
        visit = PL_MIN(visit, rank->status.visits);
    lua_newtable(lua);
    pl_lua_set_text(lua, "state",
                    pl_job_has_ended(job) ? "ended"
                    : is_stopped          ? "stopped"
                    : job->is_complete    ? "running"
                                          : "starting");
    pl_lua_set_integer(lua, "ranks", (lua_Integer)job->ranks.count);
    pl_lua_set_integer(lua, "visit", (lua_Integer)(is_stopped ? job->order.target : visit));
    if (is_stopped && job->ranks.count)
        pl_lua_set_text(lua, "point", job->ranks.at[0].status.point);
    return 1;
}

static int patience(lua_State *lua)
{
    struct pl_steered_job *job = &session_of(lua)->job;
    job->patience_ns = nanoseconds_in(lua, 1, (double)job->patience_ns / 1e9);
    lua_pushnumber(lua, (double)job->patience_ns / 1e9);
    return 1;
}

/* () -> the run's directory, and its steering directory */
static int paths(lua_State *lua)
{
    const struct pl_steered_job *job = &session_of(lua)->job;
    lua_pushstring(lua, job->run);
    lua_pushstring(lua, job->directory);
    return 2;
}

/* (directory) -> its sorted names; none if it cannot be read */
static int list(lua_State *lua)
{
    pl_texts *names = &session_of(lua)->names;
    pl_texts_deinit(names);
    pl_error_destroy(pl_list_directory(luaL_checkstring(lua, 1), names));
    lua_newtable(lua);
    PL_EACH (name, *names) {
        lua_pushstring(lua, *name);
        lua_seti(lua, -2, name - names->at + 1);
    }
    return 1;
}

static int make_directory(lua_State *lua)
{
    const char *path = luaL_checkstring(lua, 1);
    return check(lua, mkdir(path, 0777) == 0 || errno == EEXIST
                          ? NULL
                          : pl_system_errorf("cannot make %s", path));
}

static int sleep_for(lua_State *lua)
{
    int64_t length = nanoseconds_in(lua, 1, 0);
    session_of(lua);
    fflush(stdout);
    if (length > 0)
        nanosleep(&(struct timespec){length / 1000000000, length % 1000000000}, NULL);
    return 0;
}

static int now(lua_State *lua)
{
    lua_pushnumber(lua, (double)pl_clock_ns(CLOCK_MONOTONIC) / 1e9);
    return 1;
}

/* (bytes, size of an element) -> the same in the other byte order */
static int swap(lua_State *lua)
{
    size_t size;
    const char *bytes = luaL_checklstring(lua, 1, &size);
    size_t each = (size_t)luaL_checkinteger(lua, 2);
    luaL_argcheck(lua, each && !(each & (each - 1)) && size % each == 0, 2,
                  "no size of an element");
    luaL_Buffer out;
    char *swapped = luaL_buffinitsize(lua, &out, size);
    for (size_t i = 0; i < size; i++)
        swapped[i] = bytes[i ^ (each - 1)];
    luaL_pushresultsize(&out, size);
    return 1;
}

static int json_text(lua_State *lua)
{
    pl_buffer *bytes = &((struct pl_session *)pl_lua_context(lua))->bytes;
    bytes->count = 0;
    pl_json_text(bytes, luaL_checkstring(lua, 1));
    lua_pushstring(lua, pl_buffer_text(bytes));
    return 1;
}

void pl_lua_offer_client(lua_State *lua, struct pl_session *session)
{
    static const luaL_Reg functions[] = {{"pause", pause_job},
                                         {"step", step},
                                         {"resume", resume},
                                         {"wait", wait_for_stop},
                                         {"hold", hold},
                                         {"release", release},
                                         {"ask", ask},
                                         {"look", look},
                                         {"patience", patience},
                                         {"paths", paths},
                                         {"list", list},
                                         {"make_directory", make_directory},
                                         {"sleep", sleep_for},
                                         {"now", now},
                                         {"swap", swap},
                                         {"json_text", json_text},
                                         {0}};
    pl_lua_offer_functions(lua, "client", functions, session);
}
