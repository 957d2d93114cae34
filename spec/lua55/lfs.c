// The part of LuaFileSystem's interface that busted and the specs use.
#include <dirent.h>
#include <lauxlib.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>
#include <utime.h>

static int push_attributes(lua_State *L, int (*ask)(const char *, struct stat *)) {
  const char *path = luaL_checkstring(L, 1), *name = lua_tostring(L, 2);
  struct stat facts;
  if (ask(path, &facts) != 0) {
    return luaL_fileresult(L, 0, path);
  }
  char permissions[] = "rwxrwxrwx";
  for (int i = 0; i < 9; i++) {
    permissions[i] = (char)(facts.st_mode >> (8 - i) & 1 ? permissions[i] : '-');
  }
  lua_newtable(L);
  lua_pushstring(L, permissions);
  lua_setfield(L, -2, "permissions");
  lua_pushstring(L, S_ISDIR(facts.st_mode)   ? "directory"
                    : S_ISLNK(facts.st_mode) ? "link"
                                             : "file");
  lua_setfield(L, -2, "mode");
  lua_pushinteger(L, facts.st_size);
  lua_setfield(L, -2, "size");
  lua_pushinteger(L, (lua_Integer)facts.st_ino);
  lua_setfield(L, -2, "ino");
  if (name != NULL) {
    lua_getfield(L, -1, name);
  }
  return 1;
}

static int attributes(lua_State *L) {
  return push_attributes(L, stat);
}

static int link_attributes(lua_State *L) {
  return push_attributes(L, lstat);
}

// The upvalues are a set of names, and the last one given.
static int next_name(lua_State *L) {
  lua_pushvalue(L, lua_upvalueindex(2));
  if (!lua_next(L, lua_upvalueindex(1))) {
    return 0;
  }
  lua_pop(L, 1);
  lua_copy(L, -1, lua_upvalueindex(2));
  return 1;
}

static int list(lua_State *L) {
  DIR *folder = opendir(luaL_checkstring(L, 1));
  if (folder == NULL) {
    return luaL_error(L, "cannot open %s", lua_tostring(L, 1));
  }
  lua_newtable(L);
  for (const struct dirent *entry = readdir(folder); entry != NULL; entry = readdir(folder)) {
    lua_pushboolean(L, 1);
    lua_setfield(L, -2, entry->d_name);
  }
  closedir(folder);
  lua_pushnil(L);
  lua_pushcclosure(L, next_name, 2);
  return 1;
}

static int current_folder(lua_State *L) {
  char path[PATH_MAX];
  lua_pushstring(L, getcwd(path, sizeof path));
  return 1;
}

static int change_folder(lua_State *L) {
  return luaL_fileresult(L, chdir(luaL_checkstring(L, 1)) == 0, NULL);
}

static int make_folder(lua_State *L) {
  return luaL_fileresult(L, mkdir(luaL_checkstring(L, 1), 0775) == 0, NULL);
}

static int make_link(lua_State *L) {
  const char *target = luaL_checkstring(L, 1), *path = luaL_checkstring(L, 2);
  return luaL_fileresult(L, (lua_toboolean(L, 3) ? symlink : link)(target, path) == 0, NULL);
}

static int touch(lua_State *L) {
  const struct utimbuf times = {luaL_checkinteger(L, 2), luaL_checkinteger(L, 2)};
  return luaL_fileresult(L, utime(luaL_checkstring(L, 1), &times) == 0, NULL);
}

__attribute__((visibility("default"))) int luaopen_lfs(lua_State *L) {
  static const luaL_Reg functions[] = {{"attributes", attributes},
                                       {"symlinkattributes", link_attributes},
                                       {"dir", list},
                                       {"currentdir", current_folder},
                                       {"chdir", change_folder},
                                       {"mkdir", make_folder},
                                       {"link", make_link},
                                       {"touch", touch},
                                       {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
