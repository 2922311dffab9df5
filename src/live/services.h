/* The module "services": what the Lua inside the program may do beyond reading variables, and the
 * limits that it runs under. */
#pragma once

#include "control/scripting.h"

/* NULL if there is no memory. */
lua_State *pl_new_limited_state(void);

void pl_lua_offer_services(lua_State *lua);
