#include "script.h"

#include <lualib.h>
#include <stdio.h>

static void set_paths(lua_State *L) {
  lua_getglobal(L, "package");
  lua_pushliteral(L, SOURCE_FOLDER "/lua/?.lua;" SOURCE_FOLDER "/lua/?/init.lua;" SOURCE_FOLDER
                                   "/?.lua");
  lua_setfield(L, -2, "path");
  lua_pushliteral(L, BUILD_FOLDER "/?.so");
  lua_setfield(L, -2, "cpath");
  lua_pop(L, 1);
}

bool run_script(lua_State *L, const char *const *words, const luaL_Reg *functions) {
  luaL_openlibs(L);
  set_paths(L);
  luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
  luaL_getsubtable(L, -1, "host");
  luaL_setfuncs(L, functions, 0);
  lua_settop(L, 0);

  int status = luaL_loadfile(L, words[0]);
  if (status == LUA_OK) {
    while (*++words != NULL) {
      lua_pushstring(L, *words);
    }
    status = lua_pcall(L, lua_gettop(L) - 1, 0, 0);
  }
  if (status != LUA_OK) {
    fprintf(stderr, "%s\n", lua_tostring(L, -1));
  }
  lua_close(L);
  return status == LUA_OK;
}
