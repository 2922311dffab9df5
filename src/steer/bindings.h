/* The module "client": the job and the file system, for the Lua of this folder. */
#pragma once

#include "control/scripting.h"
#include "steer/agreement.h"

struct pl_session {
    lua_State *lua;
    struct pl_steered_job job;
    int64_t active_ns; /* the thread's processor time when the script last did more than compute */
    int64_t deadline_ns; /* for waits; 0 for none */
    /* Kept here, so that a Lua error cannot lose them. */
    pl_replies replies;
    pl_texts names;
    pl_buffer bytes;
};

void pl_lua_offer_client(lua_State *lua, struct pl_session *session);
