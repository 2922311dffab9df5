/* The module "dwarf", which describes the program's variables to variables.lua.
 *
 * A description is a table: `address`, `sort` and `size` of one element, `dims` (each with `count`
 * if it is known, `stride` and `lower`), and `type`, by which an element can be described in turn.
 * It holds until pl_live_enter returns. */
#pragma once

#include "control/scripting.h"

void pl_lua_offer_dwarf(lua_State *lua);
