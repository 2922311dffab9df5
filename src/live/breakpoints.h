/* Hardware breakpoints on writes to one number, in every thread. They are perf events that send the
 * recorder's signal. The module "breakpoints" offers them to watches.lua. */
#pragma once

#include "control/scripting.h"
#include "live/live.h"

void pl_lua_offer_breakpoints(lua_State *lua);

bool pl_take_breakpoint_signal(const ucontext_t *context, bool is_own);
