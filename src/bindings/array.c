// Arrays.
#include "bindings/binding.h"
#include "bindings/open.h"

#include <inttypes.h>
#include <string.h>

static gp_array *check_self(lua_State *L) {
  return gp_lua_check_array(L, 1, "the method's object");
}

static gp_dtype check_dtype(lua_State *L, int index) {
  const char *name = gp_lua_check_string(L, index, "the dtype");
  for (gp_dtype dtype = GP_F32; dtype <= GP_F64; dtype++) {
    if (strcmp(name, gp_dtype_name(dtype)) == 0) {
      return dtype;
    }
  }
  gp_lua_raise_expected(L, index, "the dtype", "\"f32\" or \"f64\"");
}

static gp_shape check_shape(lua_State *L, int index) {
  if (!lua_istable(L, index)) {
    return gp_vector_shape(gp_lua_check_integer(L, index, "the length"));
  }
  if (lua_rawlen(L, index) > GP_MAX_AXES) {
    gp_lua_raise(L, "an array can have at most %d axes", GP_MAX_AXES);
  }
  gp_shape shape = {.axes = (int)lua_rawlen(L, index)};
  for (int axis = 0; axis < shape.axes; axis++) {
    lua_rawgeti(L, index, axis + 1);
    shape.extents[axis] = gp_lua_check_integer(L, -1, "an extent");
    lua_pop(L, 1);
  }
  return shape;
}

// empty(device, dtype, shape)
static int empty(lua_State *L) {
  gp_device *device = gp_lua_check_device(L, 1);
  const gp_dtype dtype = check_dtype(L, 2);
  const gp_shape shape = check_shape(L, 3);
  gp_array *array = gp_lua_new_array(L);
  GP_LUA_CALL(L, gp_array_create(gp_lua_context(L), device, dtype, shape, array));
  return 1;
}

// write_bytes(array, string): sets all the elements.
static int write_bytes(lua_State *L) {
  size_t length;
  const char *bytes = luaL_checklstring(L, 2, &length);
  const gp_array *array = check_self(L);
  if ((int64_t)length != gp_array_bytes(array)) {
    gp_lua_raise(L, "the array holds %" PRId64 " bytes, not %zu", gp_array_bytes(array), length);
  }
  GP_LUA_CALL(L, gp_array_write(gp_lua_context(L), array, 0, array->size, bytes));
  return 0;
}

static int read_bytes(lua_State *L) {
  luaL_Buffer buffer;
  const size_t length = (size_t)gp_array_bytes(check_self(L));
  char *bytes = luaL_buffinitsize(L, &buffer, length);
  const gp_array *array = check_self(L);
  GP_LUA_CALL(L, gp_array_read(gp_lua_context(L), array, 0, array->size, bytes));
  luaL_pushresultsize(&buffer, length);
  return 1;
}

static int copy_to(lua_State *L) {
  const gp_array *array = check_self(L);
  gp_device *device = gp_lua_check_device(L, 2);
  gp_array *copy = gp_lua_new_array(L);
  GP_LUA_CALL(L, gp_array_copy_to(gp_lua_context(L), array, device, copy));
  return 1;
}

static int get_shape(lua_State *L) {
  const gp_shape shape = check_self(L)->shape;
  lua_createtable(L, shape.axes, 0);
  for (int axis = 0; axis < shape.axes; axis++) {
    lua_pushinteger(L, shape.extents[axis]);
    lua_rawseti(L, -2, axis + 1);
  }
  return 1;
}

static int get_size(lua_State *L) {
  lua_pushinteger(L, check_self(L)->size);
  return 1;
}

static int get_dtype(lua_State *L) {
  lua_pushstring(L, gp_dtype_name(check_self(L)->dtype));
  return 1;
}

static int get_device(lua_State *L) {
  gp_lua_push_device(L, gp_array_device(check_self(L)));
  return 1;
}

static void release_array(void *payload) {
  gp_array_release(payload);
}

const gp_lua_class gp_lua_array_class = {
    .name = "Array",
    .description = "an array",
    .payload_size = sizeof(gp_array),
    .release = release_array,
    .fields = (const luaL_Reg[]){{"shape", get_shape},
                                 {"size", get_size},
                                 {"dtype", get_dtype},
                                 {"device", get_device},
                                 {NULL, NULL}},
};

void gp_lua_open_arrays(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"empty", empty},
      {"write_bytes", write_bytes},
      {"read_bytes", read_bytes},
      {"copy_to", copy_to},
      {NULL, NULL},
  };
  gp_lua_add_functions(L, functions);
  gp_lua_add_class(L, &gp_lua_array_class);
}
