// Runs a Lua file in a Lua state of its own.
#ifndef SPEC_HOSTS_SCRIPT_H
#define SPEC_HOSTS_SCRIPT_H

#include <lauxlib.h>
#include <stdbool.h>

// Closes the state afterwards. `words` has the file, then its arguments, then NULL. The file finds
// this build of gpuport, and `functions` in the module "host". An error goes to stderr.
bool run_script(lua_State *L, const char *const *words, const luaL_Reg *functions);

#endif
