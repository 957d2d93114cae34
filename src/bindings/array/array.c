// The Array class: its fields, and making and copying arrays.
#include "bindings/array/array.h"

#include "array/copy.h"
#include "bindings/core/open.h"

#include <inttypes.h>
#include <string.h>

gp_dtype gp_lua_check_any_dtype(lua_State *L, int index) {
  const char *name = lua_type(L, index) == LUA_TSTRING ? lua_tostring(L, index) : "";
  for (gp_dtype dtype = 0; dtype < GP_DTYPE_COUNT; dtype++) {
    if (strcmp(name, gp_dtype_name(dtype)) == 0) {
      return dtype;
    }
  }
  gp_lua_raise_expected(
      L, index, "the dtype",
      "\"f32\", \"f64\", \"i32\", \"i64\", \"u8\", \"bool\", \"c64\" or \"c128\"");
}

gp_dtype gp_lua_check_dtype(lua_State *L, int index) {
  const gp_dtype dtype = gp_lua_check_any_dtype(L, index);
  if (gp_dtype_is_complex(dtype)) {
    gp_lua_raise_expected(L, index, "the dtype", "a real one here");
  }
  return dtype;
}

int gp_lua_to_integers(lua_State *L, int table, int most, int64_t *values) {
  const int top = lua_gettop(L);
  int count = 0, is_integer = true;
  for (lua_pushnil(L); is_integer && lua_next(L, table) != 0; lua_settop(L, top + 1)) {
    is_integer = count < most && lua_rawgeti(L, table, count + 1) == LUA_TNUMBER;
    if (is_integer) {
      values[count++] = lua_tointegerx(L, -1, &is_integer);
    }
  }
  if (!is_integer) {
    lua_settop(L, top);
  }
  return is_integer ? count : -1;
}

static _Noreturn void refuse_shape(lua_State *L, int table) {
  int axes = 0;
  for (lua_pushnil(L); lua_next(L, table) != 0; lua_pop(L, 1)) {
    if (!lua_isinteger(L, -2)) {
      gp_lua_raise_expected(L, -2, "each key of a shape", "an axis (options go in another table)");
    }
    if (++axes > GP_MAX_AXES) {
      gp_lua_raise(L, "an array can have at most %d axes, but the shape has %llu", GP_MAX_AXES,
                   (unsigned long long)lua_rawlen(L, table));
    }
  }
  for (int axis = 1;; axis++) {
    lua_rawgeti(L, table, axis);
    gp_lua_check_integer(L, -1, "each extent of a shape");
  }
}

gp_shape gp_lua_check_shape(lua_State *L, int index) {
  const int type = lua_type(L, index);
  if (type == LUA_TNUMBER) {
    return gp_vector_shape(gp_lua_check_integer(L, index, "the length"));
  }
  if (type != LUA_TTABLE) {
    gp_lua_raise_expected(L, index, "the shape", "a length or a list of extents");
  }
  index = index > 0 ? index : lua_absindex(L, index);
  gp_shape shape = {0};
  shape.axes = gp_lua_to_integers(L, index, GP_MAX_AXES, shape.extents);
  if (shape.axes < 0) {
    refuse_shape(L, index);
  }
  return shape;
}

int gp_lua_check_axis(lua_State *L, int index, const gp_shape *shape) {
  const int64_t axis = gp_lua_check_integer(L, index, "the axis");
  if (axis == 0 || axis > shape->axes || axis < -shape->axes) {
    gp_lua_raise(L, "an array of shape %s has no axis %" PRId64 "%s", gp_shape_describe(shape).text,
                 axis, axis == 0 ? "; axes count from 1" : "");
  }
  return (int)(axis > 0 ? axis - 1 : shape->axes + axis);
}

// empty(device, dtype, shape)
static int empty(lua_State *L) {
  gp_device *device = gp_lua_check_device(L, 1);
  const gp_dtype dtype = gp_lua_check_any_dtype(L, 2);
  const gp_shape shape = gp_lua_check_shape(L, 3);
  gp_array *array = gp_lua_new_array(L);
  GP_LUA_CALL(L, gp_array_create(gp_lua_context(L), device, dtype, shape, array));
  return 1;
}

// set_all(array, number) gives the array.
static int set_all(lua_State *L) {
  const gp_array *array = gp_lua_array_self(L);
  const gp_element element = gp_lua_check_element(L, 2, array->dtype, "the value");
  GP_LUA_CALL(L, gp_array_set_all(gp_lua_context(L), array, &element));
  lua_settop(L, 1);
  return 1;
}

bool gp_lua_copy_if_alike(lua_State *L, const gp_array *to, const gp_array *from) {
  const bool are_alike =
      to->dtype == from->dtype && to->buffer->annex == NULL && from->buffer->annex == NULL;
  if (are_alike) {
    GP_LUA_CALL(L, gp_array_copy(gp_lua_context(L), to, from));
  }
  return are_alike;
}

// copy(to, from) gives `to`. They have one dtype.
static int copy(lua_State *L) {
  const gp_array *to = gp_lua_array_self(L);
  const gp_array *from = gp_lua_check_any_array(L, 2, "what is copied");
  GP_LUA_CALL(L, gp_array_copy(gp_lua_context(L), to, from));
  lua_settop(L, 1);
  return 1;
}

// copy_to(array, device)
static int copy_to(lua_State *L) {
  const gp_array *array = gp_lua_array_self(L);
  gp_device *device = gp_lua_check_device(L, 2);
  gp_array *result = gp_lua_new_array(L);
  GP_LUA_CALL(L, gp_array_copy_to(gp_lua_context(L), array, device, result));
  return 1;
}

static const char list_metatable; // Its address is a key of the registry.

static int push_list(lua_State *L, const int64_t *values, int count) {
  lua_createtable(L, count, 0);
  lua_rawgetp(L, LUA_REGISTRYINDEX, &list_metatable);
  lua_setmetatable(L, -2);
  for (int i = 0; i < count; i++) {
    lua_pushinteger(L, values[i]);
    lua_rawseti(L, -2, i + 1);
  }
  return 1;
}

static int get_shape(lua_State *L) {
  const gp_shape shape = gp_lua_array_self(L)->shape;
  return push_list(L, shape.extents, shape.axes);
}

static int get_strides(lua_State *L) {
  const gp_array array = *gp_lua_array_self(L);
  return push_list(L, array.strides, array.shape.axes);
}

static int get_size(lua_State *L) {
  lua_pushinteger(L, gp_lua_array_self(L)->size);
  return 1;
}

static int get_bytes(lua_State *L) {
  lua_pushinteger(L, gp_array_bytes(gp_lua_array_self(L)));
  return 1;
}

static int get_contiguous(lua_State *L) {
  lua_pushboolean(L, gp_lua_array_self(L)->is_contiguous);
  return 1;
}

static int get_dtype(lua_State *L) {
  lua_pushstring(L, gp_dtype_name(gp_lua_array_self(L)->dtype));
  return 1;
}

static int get_device(lua_State *L) {
  gp_lua_push_device(L, gp_array_device(gp_lua_array_self(L)));
  return 1;
}

typedef struct array_payload {
  gp_array array;
  bool is_view;
} array_payload;

void gp_lua_push_view(lua_State *L, const gp_array *view) {
  array_payload *pushed = gp_lua_new(L, &gp_lua_array_class);
  pushed->array = *view;
  view->buffer->references++;
  pushed->is_view = view->buffer->owner == gp_lua_state_of(L)->context;
  if (pushed->is_view) {
    view->buffer->views++;
  }
}

static void release_array(void *payload) {
  array_payload *freed = payload;
  if (freed->is_view) {
    freed->array.buffer->views--;
  } else if (freed->array.buffer->references > 1) {
    freed->array.buffer->has_lost_first_array = true;
  }
  gp_buffer_release(freed->array.buffer);
}

const gp_lua_class gp_lua_array_class = {
    .name = "Array",
    .description = "an array",
    .payload_size = sizeof(array_payload),
    .release = release_array,
    .fields = (const luaL_Reg[]){{"shape", get_shape},
                                 {"strides", get_strides},
                                 {"size", get_size},
                                 {"bytes", get_bytes},
                                 {"contiguous", get_contiguous},
                                 {"dtype", get_dtype},
                                 {"device", get_device},
                                 {NULL, NULL}},
    .index_number = gp_lua_index_array,
};

void gp_lua_open_arrays(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"empty", empty}, {"set_all", set_all}, {"copy", copy}, {"copy_to", copy_to}, {NULL, NULL},
  };
  gp_lua_add_functions(L, functions);
  gp_lua_add_class(L, &gp_lua_array_class);

  lua_newtable(L); // The Lua layer makes shapes print and compare.
  lua_pushvalue(L, -1);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &list_metatable);
  lua_setfield(L, 1, "shape_meta");

  gp_lua_open_complex_numbers(L);
  gp_lua_open_array_indexing(L);
  gp_lua_open_array_conversions(L);
  gp_lua_open_array_generators(L);
  gp_lua_open_array_joining(L);
  gp_lua_open_array_files(L);
  gp_lua_open_array_algorithms(L);
}
