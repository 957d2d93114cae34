// .npz files, for lua/gpuport/array/npz.lua.
#include "bindings/array/files.h"
#include "bindings/core/closed.h"
#include "io/npz.h"

static void release_archive(void *payload) {
  gp_zip_close(payload);
}

static const gp_lua_class archive_class = {
    .name = "Archive",
    .description = "an archive",
    .payload_size = sizeof(gp_zip_archive),
    .release = release_archive,
};

// open_archive(path) gives the archive, and a list of its members' names.
static int open_archive(lua_State *L) {
  const char *path = gp_lua_check_path(L, 1);
  gp_zip_archive *archive = gp_lua_new(L, &archive_class);
  lua_pushvalue(L, 1);
  lua_setiuservalue(L, -2, 1); // The archive points to the path.
  GP_LUA_CALL(L, gp_zip_open_path(path, archive));
  lua_newtable(L);
  const char *name;
  for (int64_t member = 0; (name = gp_zip_name(archive, member)) != NULL; member++) {
    lua_pushstring(L, name);
    lua_rawseti(L, -2, member + 1);
  }
  return 2;
}

// read_npz(archive, place in that list, device)
static int read_npz(lua_State *L) {
  gp_zip_archive *archive = gp_lua_check(L, 1, &archive_class, "the archive");
  const int64_t member = gp_lua_check_in_range(L, 2, "the member", 1, INT32_MAX) - 1;
  gp_device *device = gp_lua_check_device(L, 3);
  gp_array *array = gp_lua_new_array(L);
  GP_LUA_CALL(L, gp_npz_read(gp_lua_context(L), archive, member, device, array));
  return 1;
}

// save_npz(path, list of arrays, list of their members' names, compresses)
static int save_npz(lua_State *L) {
  const char *path = gp_lua_check_path(L, 1);
  luaL_checktype(L, 2, LUA_TTABLE);
  luaL_checktype(L, 3, LUA_TTABLE);
  const bool compresses = lua_toboolean(L, 4);
  int64_t count = (int64_t)lua_rawlen(L, 2);
  const char **names = lua_newuserdatauv(L, (size_t)count * sizeof *names, 0);
  for (int64_t i = 0; i < count; i++) {
    lua_rawgeti(L, 3, i + 1);
    names[i] = gp_lua_check_string(L, -1, "an array's name");
    lua_pop(L, 1);
  }
  const gp_array *arrays = gp_lua_push_arrays(L, 2, gp_lua_check_any_array, &count);
  GP_LUA_CALL(L, gp_npz_save(gp_lua_context(L), names, arrays, count, compresses, path));
  return 0;
}

void gp_lua_open_archives(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"open_archive", open_archive}, {"read_npz", read_npz}, {"save_npz", save_npz}, {NULL, NULL}};
  gp_lua_add_functions(L, functions);
  gp_lua_add_class(L, &archive_class);
}
