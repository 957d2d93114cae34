// Lists folders, which Lua can't do by itself. gp.help finds the annotations with it.
#include "bindings/binding.h"
#include "bindings/open.h"

#include <dirent.h>

// list_folder(path) gives the names that aren't hidden, or nil if the path is no readable folder.
static int list_folder(lua_State *L) {
  const char *path = gp_lua_check_string(L, 1, "the folder");
  lua_newtable(L);
  DIR *folder = opendir(path);
  if (folder == NULL) {
    return 0;
  }
  lua_Integer count = 0;
  for (const struct dirent *entry = readdir(folder); entry != NULL; entry = readdir(folder)) {
    if (entry->d_name[0] != '.') {
      lua_pushstring(L, entry->d_name);
      lua_rawseti(L, -2, ++count);
    }
  }
  closedir(folder);
  return 1;
}

void gp_lua_open_folders(lua_State *L) {
  static const luaL_Reg functions[] = {{"list_folder", list_folder}, {NULL, NULL}};
  gp_lua_add_functions(L, functions);
}
