// Arrays in files and pictures.
#include "bindings/array/files.h"

#include "bindings/array/array.h"
#include "bindings/core/closed.h"
#include "bindings/picture.h"
#include "io/image.h"
#include "io/npy.h"
#include "io/npy_header.h"

#include <sys/ioctl.h>
#include <unistd.h>

enum { MAX_ZOOM = 1000, MAX_PARTS = 10000, MAX_ARRAYS = 500000 };

const gp_array *gp_lua_push_arrays(lua_State *L, int list, gp_lua_array_check *check,
                                   int64_t *count) {
  luaL_checktype(L, list, LUA_TTABLE);
  *count = (int64_t)lua_rawlen(L, list);
  if (*count < 1 || *count > MAX_ARRAYS) {
    gp_lua_raise(L, "a file holds from 1 to %d arrays, got %lld", MAX_ARRAYS, (long long)*count);
  }
  gp_array *arrays = lua_newuserdatauv(L, (size_t)*count * sizeof *arrays, 0);
  luaL_checkstack(L, (int)*count + LUA_MINSTACK, NULL);
  for (int64_t i = 0; i < *count; i++) {
    lua_rawgeti(L, list, i + 1);
    arrays[i] = *check(L, lua_gettop(L), "what is saved");
  }
  return arrays;
}

// load_npy(path, device)
static int load_npy(lua_State *L) {
  const char *path = gp_lua_check_path(L, 1);
  gp_device *device = gp_lua_check_device(L, 2);
  gp_array *array = gp_lua_new_array(L);
  GP_LUA_CALL(L, gp_npy_load(gp_lua_context(L), path, device, array));
  return 1;
}

// save_npy(array, path)
static int save_npy(lua_State *L) {
  const gp_array *array = gp_lua_array_self(L);
  const char *path = gp_lua_check_path(L, 2);
  GP_LUA_CALL(L, gp_npy_save(gp_lua_context(L), array, path));
  return 0;
}

// npy_header(dtype, shape) gives the bytes that come before the elements.
static int npy_header(lua_State *L) {
  const gp_dtype dtype = gp_lua_check_any_dtype(L, 1);
  const gp_shape shape = gp_lua_check_shape(L, 2);
  const gp_npy_prefix prefix = gp_npy_prefix_of(dtype, &shape);
  lua_pushlstring(L, prefix.bytes, prefix.length);
  return 1;
}

// load_png(path, device, channels or 0)
static int load_png(lua_State *L) {
  const char *path = gp_lua_check_path(L, 1);
  gp_device *device = gp_lua_check_device(L, 2);
  const int channels = (int)gp_lua_check_in_range(L, 3, "channels", 0, 4);
  gp_array *array = gp_lua_new_array(L);
  GP_LUA_CALL(L, gp_array_load_png(gp_lua_context(L), path, channels, device, array));
  return 1;
}

// save_png(array, path or nil, low, high, palette, zoom)
static int save_png(lua_State *L) {
  const gp_image_style style = {gp_lua_check_number(L, 3, "min"), gp_lua_check_number(L, 4, "max"),
                                gp_lua_check_palette(L, 5),
                                gp_lua_check_in_range(L, 6, "the zoom", 1, MAX_ZOOM)};
  gp_picture *picture = gp_lua_new_picture(L);
  const gp_array *array = gp_lua_check_array(L, 1, "what is drawn");
  GP_LUA_CALL(L, gp_array_paint(gp_lua_context(L), array, &style, picture));
  return gp_lua_finish_png(L, 2);
}

// summarize(array, rows, columns) gives a list of {low, high, mean}, row by row.
static int summarize(lua_State *L) {
  const int64_t rows = gp_lua_check_in_range(L, 2, "the height", 1, MAX_PARTS);
  const int64_t columns = gp_lua_check_in_range(L, 3, "the width", 1, MAX_PARTS);
  gp_summary *parts = lua_newuserdatauv(L, (size_t)(rows * columns) * sizeof *parts, 0);
  const gp_array *array = gp_lua_check_array(L, 1, "what is drawn");
  GP_LUA_CALL(L, gp_array_summarize(gp_lua_context(L), array, rows, columns, parts));
  lua_createtable(L, (int)(rows * columns), 0);
  for (int i = 0; i < rows * columns; i++) {
    lua_createtable(L, 0, 3);
    lua_pushnumber(L, parts[i].low);
    lua_setfield(L, -2, "low");
    lua_pushnumber(L, parts[i].high);
    lua_setfield(L, -2, "high");
    lua_pushnumber(L, parts[i].mean);
    lua_setfield(L, -2, "mean");
    lua_rawseti(L, -2, i + 1);
  }
  return 1;
}

// Gives the columns and rows of the terminal that a Lua file writes to, or nothing.
static int terminal_size(lua_State *L) {
  const luaL_Stream *stream = luaL_testudata(L, 1, LUA_FILEHANDLE);
  struct winsize size;
  if (stream == NULL || stream->closef == NULL ||
      ioctl(fileno(stream->f), TIOCGWINSZ, &size) != 0) {
    return 0;
  }
  lua_pushinteger(L, size.ws_col);
  lua_pushinteger(L, size.ws_row);
  return 2;
}

void gp_lua_open_array_files(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"load_npy", load_npy},           {"save_npy", save_npy},
      {"load_png", load_png},           {"save_png", save_png},
      {"npy_header", npy_header},       {"summarize", summarize},
      {"terminal_size", terminal_size}, {NULL, NULL},
  };
  gp_lua_add_functions(L, functions);
  gp_lua_open_tables(L);
  gp_lua_open_archives(L);
}
