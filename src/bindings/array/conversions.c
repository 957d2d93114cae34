// Arrays to and from Lua's numbers, tables and strings.
#include "array/copy.h"
#include "array/kernels/element.h"
#include "base/alloc.h"
#include "bindings/array/array.h"
#include "platform/pages.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

static const char *const storable[GP_DTYPE_COUNT] = {
    [GP_F32] = "a number",
    [GP_F64] = "a number",
    [GP_I32] = "an integer from -2147483648 to 2147483647 to go in an i32 array",
    [GP_I64] = "an integer to go in an i64 array",
    [GP_U8] = "an integer from 0 to 255 to go in a u8 array",
    [GP_BOOL] = "0, 1 or a boolean to go in a bool array",
    [GP_C64] = "a real or complex number",
    [GP_C128] = "a real or complex number",
};

static bool to_complex_element(lua_State *L, int index, gp_dtype dtype, gp_element *element) {
  const double *parts = gp_lua_test_complex(L, index);
  gp_store_real(element, 0, gp_dtype_of_part(dtype),
                parts != NULL ? parts[0] : lua_tonumber(L, index));
  gp_store_real(element, 1, gp_dtype_of_part(dtype), parts != NULL ? parts[1] : 0);
  return parts != NULL || lua_type(L, index) == LUA_TNUMBER;
}

static inline bool to_element(lua_State *L, int index, gp_dtype dtype, gp_element *element) {
  if (gp_dtype_is_complex(dtype)) {
    return to_complex_element(L, index, dtype, element);
  }
  if (lua_type(L, index) != LUA_TNUMBER) {
    gp_store_bits(element, 0, 1, (gp_bits)lua_toboolean(L, index));
    return dtype == GP_BOOL && lua_isboolean(L, index);
  }
  if (gp_dtype_is_float(dtype)) {
    gp_store_real(element, 0, dtype, lua_tonumber(L, index));
    return true;
  }
  int is_whole = 0;
  const int64_t value = lua_tointegerx(L, index, &is_whole);
  gp_store_bits(element, 0, (int)gp_dtype_size(dtype), (gp_bits)value);
  return is_whole && gp_load_integer(element, 0, dtype) == value &&
         (dtype != GP_BOOL || value <= 1);
}

gp_element gp_lua_check_element(lua_State *L, int index, gp_dtype dtype, const char *what) {
  gp_element element = {.i64 = 0};
  if (!to_element(L, index, dtype, &element)) {
    gp_lua_raise_expected(L, index, what, storable[dtype]);
  }
  return element;
}

void gp_lua_push_element(lua_State *L, gp_dtype dtype, const void *element) {
  if (gp_dtype_is_float(dtype)) {
    lua_pushnumber(L, gp_load_real(element, 0, dtype));
  } else if (gp_dtype_is_complex(dtype)) {
    const gp_dtype part = gp_dtype_of_part(dtype);
    gp_lua_push_complex(L, gp_load_real(element, 0, part), gp_load_real(element, 1, part));
  } else {
    lua_pushinteger(L, gp_load_integer(element, 0, dtype));
  }
}

static char *push_scratch(lua_State *L, const gp_array *layout) {
  const size_t bytes = (size_t)gp_array_bytes(layout);
  char *scratch = lua_newuserdatauv(L, bytes, 0);
  gp_prefer_huge_pages(scratch, bytes);
  return scratch;
}

// Walks a nested table.
typedef struct table_reader {
  gp_array layout; // With no buffer.
  char *values;
  int64_t path[GP_MAX_AXES]; // The keys that lead to the current value.
} table_reader;

// "values[2][3]"
static gp_shape_text describe_path(const table_reader *reader, int depth) {
  gp_shape_text path = {"values"};
  for (int axis = 0; axis < depth; axis++) {
    const size_t length = strlen(path.text);
    snprintf(path.text + length, sizeof path.text - length, "[%" PRId64 "]", reader->path[axis]);
  }
  return path;
}

// The shape that the first item at each depth implies.
static gp_shape shape_of_table(lua_State *L, int index) {
  gp_shape shape = {0};
  for (lua_pushvalue(L, index); lua_istable(L, -1); lua_remove(L, -2)) {
    if (shape.axes == GP_MAX_AXES) {
      gp_lua_raise(L, "the table is nested too deeply: an array has at most %d axes", GP_MAX_AXES);
    }
    shape.extents[shape.axes++] = (int64_t)lua_rawlen(L, -1);
    lua_rawgeti(L, -1, 1);
  }
  lua_pop(L, 1);
  return shape;
}

static _Noreturn void raise_ragged(lua_State *L, const table_reader *reader, int depth) {
  const gp_shape *shape = &reader->layout.shape;
  char what[sizeof(gp_shape_text) + 32];
  snprintf(what, sizeof what, "the table is ragged: %s", describe_path(reader, depth).text);
  if (depth == shape->axes || !lua_istable(L, -1)) {
    gp_lua_raise_expected(
        L, -1, what, depth == shape->axes ? "a number, like the first" : "a table, like the first");
  }
  gp_lua_raise(L, "%s has length %llu, but the first has length %" PRId64, what,
               (unsigned long long)lua_rawlen(L, -1), shape->extents[depth]);
}

// The key below the top of the stack, or 0 for the count that table.pack adds.
static int64_t check_key(lua_State *L, const table_reader *reader, int depth) {
  const int64_t key = gp_lua_to_key(L, -2);
  const int64_t extent = reader->layout.shape.extents[depth];
  if (key >= 1 && key <= extent) {
    return key;
  }
  const bool is_count = lua_type(L, -2) == LUA_TSTRING && strcmp(lua_tostring(L, -2), "n") == 0 &&
                        lua_tointeger(L, -1) == extent;
  if (!is_count) {
    gp_lua_raise(L, "%s must be a plain list, but it has the key %.40s beside %" PRId64 " items",
                 describe_path(reader, depth).text, luaL_tolstring(L, -2, NULL), extent);
  }
  return 0;
}

// Reads the list on top of the stack if it has `count` numbers and no other key.
static bool read_if_numbers(lua_State *L, double *numbers, int64_t count) {
  const int table = lua_gettop(L);
  int64_t found = 0;
  lua_pushnil(L);
  while (lua_next(L, table) != 0) {
    if (found == count || lua_rawgeti(L, table, found + 1) != LUA_TNUMBER) {
      lua_settop(L, table);
      return false;
    }
    numbers[found++] = lua_tonumber(L, -1);
    lua_settop(L, table + 1);
  }
  return found == count;
}

// Stores the value on top of the stack, which is `depth` tables deep, from element `place` on.
// NOLINTNEXTLINE(misc-no-recursion): at most GP_MAX_AXES deep.
static void read_value(lua_State *L, table_reader *reader, int depth, int64_t place) {
  const gp_array *layout = &reader->layout;
  if (depth == layout->shape.axes) {
    gp_element element;
    if (to_element(L, -1, layout->dtype, &element)) {
      const int size = (int)gp_dtype_size(gp_dtype_of_part(layout->dtype));
      const int parts = gp_dtype_parts(layout->dtype);
      for (int part = 0; part < parts; part++) {
        gp_store_bits(reader->values, parts * place + part, size,
                      gp_load_bits(&element, part, size));
      }
      return;
    }
    if (!lua_istable(L, -1)) {
      gp_lua_raise_expected(L, -1, describe_path(reader, depth).text, storable[layout->dtype]);
    }
    raise_ragged(L, reader, depth);
  }
  if (!lua_istable(L, -1) || (int64_t)lua_rawlen(L, -1) != layout->shape.extents[depth]) {
    raise_ragged(L, reader, depth);
  }
  const bool holds_doubles = depth + 1 == layout->shape.axes && layout->dtype == GP_F64;
  int64_t missing = layout->shape.extents[depth];
  if (holds_doubles && read_if_numbers(L, (double *)reader->values + place, missing)) {
    return;
  }
  for (lua_pushnil(L); lua_next(L, -2) != 0; lua_pop(L, 1)) {
    const int64_t key = reader->path[depth] = check_key(L, reader, depth);
    if (key > 0) {
      read_value(L, reader, depth + 1, place + (key - 1) * layout->strides[depth]);
      missing--;
    }
  }
  if (missing > 0) {
    for (reader->path[depth] = 1; lua_rawgeti(L, -1, reader->path[depth]) != LUA_TNIL;) {
      lua_pop(L, 1);
      reader->path[depth]++;
    }
    gp_lua_raise(L, "%s is nil", describe_path(reader, depth + 1).text);
  }
}

void gp_lua_push_table_as_array(lua_State *L, int index, gp_device *device, gp_dtype dtype) {
  index = lua_absindex(L, index);
  luaL_checkstack(L, 2 * GP_MAX_AXES + LUA_MINSTACK, NULL);
  const gp_shape shape = shape_of_table(L, index);
  gp_array *array = gp_lua_new_array(L);
  GP_LUA_CALL(L, gp_array_create(gp_lua_context(L), device, dtype, shape, array));

  table_reader reader = {.layout = *array};
  reader.values = push_scratch(L, array);
  gp_lua_check_stack_alive(L);
  lua_pushvalue(L, index);
  read_value(L, &reader, 0, 0);
  GP_LUA_CALL(L, gp_array_write(gp_lua_context(L), array, 0, array->size, reader.values));
  lua_pop(L, 2);
}

// from_table(device, dtype, values)
static int from_table(lua_State *L) {
  luaL_checkany(L, 3);
  gp_lua_push_table_as_array(L, 3, gp_lua_check_device(L, 1), gp_lua_check_any_dtype(L, 2));
  return 1;
}

// Pushes the part of `values` that is `depth` axes deep, and gives the values after it.
// NOLINTNEXTLINE(misc-no-recursion): at most GP_MAX_AXES deep.
static const char *push_nested(lua_State *L, const gp_array *layout, int depth,
                               const char *values) {
  if (depth == layout->shape.axes) {
    gp_lua_push_element(L, layout->dtype, values);
    return values + gp_dtype_size(layout->dtype);
  }
  const int extent = (int)layout->shape.extents[depth];
  lua_createtable(L, extent, 0);
  const bool holds_doubles = depth + 1 == layout->shape.axes && layout->dtype == GP_F64;
  for (int i = 0; i < extent; i++) {
    if (holds_doubles) {
      lua_pushnumber(L, gp_load_real(values, 0, GP_F64));
      values += sizeof(double);
    } else {
      values = push_nested(L, layout, depth + 1, values);
    }
    lua_rawseti(L, -2, i + 1);
  }
  return values;
}

static int totable(lua_State *L) {
  gp_lua_check_no_surplus(L, 0, "totable");
  const gp_array layout = *gp_lua_array_self(L);
  int64_t items = 1;
  for (int axis = 0; axis < layout.shape.axes; axis++) {
    items *= layout.shape.extents[axis];
    if (items > INT_MAX) {
      gp_lua_raise(L, "an array of shape %s is too large for a table; take a slice of it",
                   gp_shape_describe(&layout.shape).text);
    }
  }
  char *values = push_scratch(L, &layout);
  GP_LUA_CALL(L, gp_array_read_all(gp_lua_context(L), gp_lua_array_self(L), values));
  push_nested(L, &layout, 0, values);
  return 1;
}

typedef struct allocator {
  lua_State *L;
  lua_Alloc allocate;
  void *data;
  gp_page_fetch fetch;
} allocator;

// It puts Lua's own allocator back first, so that an error can't leave this one in its place.
static void *allocate_and_fetch(void *data, void *block, size_t old_size, size_t size) {
  allocator *own = data;
  lua_setallocf(own->L, own->allocate, own->data);
  void *made = own->allocate(own->data, block, old_size, size);
  if (made != NULL) {
    gp_page_fetch_begin(&own->fetch, made, size);
  }
  return made;
}

// Lua copies into a new block at once, and small pages would take five times as long as the copy.
static void push_string(lua_State *L, const char *bytes, size_t length) {
  if (length < GP_HUGE_PAGE) {
    lua_pushlstring(L, bytes, length);
    return;
  }
  allocator own = {.L = L};
  own.allocate = lua_getallocf(L, &own.data);
  lua_setallocf(L, allocate_and_fetch, &own);
  lua_pushlstring(L, bytes, length); // It raises only if there is no block, and so no fetch.
  gp_page_fetch_end(&own.fetch);
}

static int tobytes(lua_State *L) {
  gp_lua_check_no_surplus(L, 0, "tobytes");
  const gp_array *array = gp_lua_array_self(L);
  const bool is_ready = array->is_contiguous && gp_device_is_host(gp_array_device(array));
  gp_array same, *packed = is_ready ? &same : gp_lua_new_array(L);
  GP_LUA_CALL(L, gp_array_stage_on_host(gp_lua_context(L), array, packed));
  const char *bytes = array->size > 0 ? gp_array_data(packed) : "";
  if (is_ready) {
    gp_array_release(&same);
  }
  push_string(L, bytes, (size_t)gp_array_bytes(array)); // It copies before any finaliser runs.
  if (!is_ready) {
    gp_array_release(packed);
  }
  return 1;
}

// from_bytes(device, dtype, string) gives a vector.
static int from_bytes(lua_State *L) {
  gp_device *device = gp_lua_check_device(L, 1);
  const gp_dtype dtype = gp_lua_check_any_dtype(L, 2);
  size_t length;
  const char *bytes = luaL_checklstring(L, 3, &length);
  const size_t size = gp_dtype_size(dtype);
  if (length % size != 0) {
    gp_lua_raise(L, "the string's %zu bytes aren't a whole number of %s elements, of %zu each",
                 length, gp_dtype_name(dtype), size);
  }
  for (size_t i = 0; dtype == GP_BOOL && i < length; i++) {
    if ((unsigned char)bytes[i] > 1) {
      gp_lua_raise(L, "byte %zu of the string isn't 0 or 1, so it can't go in a bool array", i + 1);
    }
  }
  const gp_shape shape = gp_vector_shape((int64_t)(length / size));
  gp_array *array = gp_lua_new_array(L);
  GP_LUA_CALL(L, gp_array_create_from(gp_lua_context(L), device, dtype, shape, bytes, array));
  return 1;
}

void gp_lua_open_array_conversions(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"from_table", from_table}, {"from_bytes", from_bytes}, {NULL, NULL}};
  static const luaL_Reg methods[] = {{"totable", totable}, {"tobytes", tobytes}, {NULL, NULL}};
  gp_lua_add_functions(L, functions);
  gp_lua_extend_class(L, &gp_lua_array_class, "methods", methods);
}
