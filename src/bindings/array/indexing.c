// The elements and views of arrays.
#include "array/copy.h"
#include "array/view.h"
#include "bindings/array/array.h"

#include <inttypes.h>

static _Noreturn void raise_out_of_range(lua_State *L, const gp_shape *shape, int axis,
                                         int64_t index, const char *advice) {
  gp_lua_raise(L, "index %" PRId64 " is out of range for axis %d of an array of shape %s%s", index,
               axis + 1, gp_shape_describe(shape).text,
               index == 0 ? "; indices count from 1" : advice);
}

// The result counts from 0.
static int64_t check_index(lua_State *L, int argument, const gp_shape *shape, int axis) {
  const int64_t index = gp_lua_check_integer(L, argument, "an array's index");
  if (index < 1 || index > shape->extents[axis]) {
    raise_out_of_range(L, shape, axis, index,
                       index < 0 ? "; only x:slice counts from the back" : "");
  }
  return index - 1;
}

static int64_t check_length(lua_State *L, const gp_array *array) {
  if (array->shape.axes == 0) {
    gp_lua_raise(L, "an array with no axes has no length and no x[i]; x:get() gives its value");
  }
  return array->shape.extents[0];
}

static int length(lua_State *L) {
  lua_pushinteger(L, check_length(L, gp_lua_array_self(L)));
  return 1;
}

// In these two, `place` is in elements from the array's first.
static int push_element_at(lua_State *L, const gp_array *array, int64_t place) {
  gp_element element;
  GP_LUA_CALL(L, gp_array_read(gp_lua_context(L), array, place, 1, &element));
  gp_lua_push_element(L, array->dtype, &element);
  return 1;
}

static void store_element_at(lua_State *L, const gp_array *array, int64_t place, int argument) {
  const gp_element element = gp_lua_check_element(L, argument, array->dtype, "an element");
  GP_LUA_CALL(L, gp_array_write(gp_lua_context(L), array, place, 1, &element));
}

static void check_key_is_number(lua_State *L, const char *expected) {
  if (lua_type(L, 2) != LUA_TNUMBER) {
    gp_lua_raise_expected(L, 2, "an array's index", expected);
  }
}

int gp_lua_index_array(lua_State *L) {
  const gp_array *array = gp_lua_array_self(L);
  check_key_is_number(L, "an integer (see x:slice, x:gather and x:select)");
  const int64_t index = (int64_t)((uint64_t)lua_tointeger(L, 2) - 1);
  if (index == check_length(L, array)) {
    lua_pushnil(L); // Ends ipairs.
    return 1;
  }
  if (index < 0 || index > array->shape.extents[0]) {
    check_index(L, 2, &array->shape, 0); // It raises.
  }
  if (array->shape.axes == 1) {
    return push_element_at(L, array, index * array->strides[0]);
  }
  const gp_array row = gp_view_select(array, 0, index);
  gp_lua_push_view(L, &row);
  return 1;
}

// `x[i] = value`
static int assign_index(lua_State *L) {
  const gp_array *array = gp_lua_array_self(L);
  if (lua_type(L, 2) == LUA_TSTRING) {
    gp_lua_raise(L, "can't set \"%.40s\": an array's fields are read-only", lua_tostring(L, 2));
  }
  check_key_is_number(L, "an integer (see x:slice, x:scatter and x:assign(gp.where(mask, v, x)))");
  check_length(L, array);
  const int64_t index = check_index(L, 2, &array->shape, 0);
  const bool is_number = !lua_isuserdata(L, 3) || gp_lua_test_complex(L, 3) != NULL;
  if (array->shape.axes == 1 && is_number) {
    store_element_at(L, array, index * array->strides[0], 3);
    return 0;
  }
  const gp_array row = gp_view_select(array, 0, index);
  if (lua_istable(L, 3)) {
    gp_lua_push_table_as_array(L, 3, gp_array_device(array), array->dtype);
    lua_replace(L, 3);
  } else if (is_number) {
    const gp_element element = gp_lua_check_element(L, 3, row.dtype, "an element");
    GP_LUA_CALL(L, gp_array_set_all(gp_lua_context(L), &row, &element));
    return 0;
  }
  const gp_array *source = gp_lua_test(L, 3, &gp_lua_array_class);
  if (source != NULL && gp_lua_copy_if_alike(L, &row, source)) {
    return 0;
  }
  gp_lua_push_view(L, &row);
  lua_getfield(L, -1, "assign");
  lua_insert(L, -2);
  lua_pushvalue(L, 3);
  lua_call(L, 2, 0);
  return 0;
}

// The place of the element that `count` arguments name.
static int64_t check_place(lua_State *L, const gp_array *array, int count, const char *method) {
  if (count != array->shape.axes) {
    gp_lua_raise(L, "%s needs one index for each axis of the shape %s, got %d", method,
                 gp_shape_describe(&array->shape).text, count);
  }
  int64_t place = 0;
  for (int axis = 0; axis < count; axis++) {
    place += check_index(L, axis + 2, &array->shape, axis) * array->strides[axis];
  }
  return place;
}

static int get(lua_State *L) {
  const gp_array *array = gp_lua_array_self(L);
  return push_element_at(L, array, check_place(L, array, lua_gettop(L) - 1, "get"));
}

static int set(lua_State *L) {
  const gp_array *array = gp_lua_array_self(L);
  const int value = lua_gettop(L) > 1 ? lua_gettop(L) : 2;
  store_element_at(L, array, check_place(L, array, value - 2, "set"), value);
  lua_settop(L, 1);
  return 1;
}

typedef struct range {
  int64_t first, count, step; // `first` counts from 0.
} range;

static int64_t from_front(int64_t index, int64_t extent) {
  return index < 0 ? extent + index + 1 : index;
}

// The result counts from 0.
static int64_t check_end(lua_State *L, int64_t end, const gp_shape *shape, int axis) {
  const int64_t index = from_front(end, shape->extents[axis]);
  if (index < 1 || index > shape->extents[axis]) {
    raise_out_of_range(L, shape, axis, end, "; slices don't clamp");
  }
  return index - 1;
}

// Reads a range with gaps, such as {nil, nil, -1}, and gives a bit for each part that it has.
static unsigned check_parts(lua_State *L, int table, int64_t *parts) {
  static const char *const names[] = {"a range's first index", "a range's last index",
                                      "a range's step"};
  unsigned given = 0;
  for (lua_pushnil(L); lua_next(L, table) != 0; lua_pop(L, 1)) {
    const uint64_t place = (uint64_t)gp_lua_to_key(L, -2) - 1;
    if (place > 2) {
      gp_lua_raise_expected(L, -2, "each key of a range {first, last, step}", "1, 2 or 3");
    }
    parts[place] = gp_lua_check_integer(L, -1, names[place]);
    given |= 1U << place;
  }
  return given;
}

static range check_range(lua_State *L, int table, const gp_shape *shape, int axis) {
  int64_t parts[] = {0, 0, 1};
  const int count = gp_lua_to_integers(L, table, 3, parts);
  const unsigned given = count >= 0 ? (1U << count) - 1 : check_parts(L, table, parts);
  const int64_t step = parts[2];
  if (step == 0) {
    gp_lua_raise(L, "a range's step can't be 0");
  }
  const int64_t first = given & 1 ? parts[0] : step > 0 ? 1 : -1;
  const int64_t last = given & 2 ? parts[1] : step > 0 ? -1 : 1;

  // {k, k - 1} is the empty range before index k, and there is one after the last index too.
  const int64_t extent = shape->extents[axis];
  const int64_t low = from_front(step > 0 ? first : last, extent);
  const int64_t high = from_front(step > 0 ? last : first, extent);
  if (high >= 0 && high <= extent && low > 0 && low - 1 == high) {
    return (range){0, 0, step};
  }
  const int64_t start = check_end(L, first, shape, axis);
  const int64_t distance = check_end(L, last, shape, axis) - start;
  return (range){start, low > high ? 0 : step == 1 ? distance + 1 : distance / step + 1, step};
}

static int slice(lua_State *L) {
  const gp_array *array = gp_lua_array_self(L);
  const int count = lua_gettop(L) - 1;
  if (count > array->shape.axes) {
    gp_lua_raise(L, "slice got %d arguments for the shape %s; it takes a {first, last} per axis",
                 count, gp_shape_describe(&array->shape).text);
  }
  gp_array view = *array;
  for (int axis = count - 1; axis >= 0; axis--) {
    const int argument = axis + 2;
    const int type = lua_type(L, argument);
    if (type == LUA_TTABLE) {
      const range chosen = check_range(L, argument, &array->shape, axis);
      gp_slice_in_place(&view, axis, chosen.first, chosen.count, chosen.step);
    } else if (type == LUA_TNUMBER) {
      const int64_t index = gp_lua_check_integer(L, argument, "an array's index");
      gp_select_in_place(&view, axis, check_end(L, index, &array->shape, axis));
    } else {
      gp_lua_raise_expected(L, argument, "each argument of slice",
                            "{first, last, step}, {} or an index");
    }
  }
  gp_lua_push_view(L, &view);
  return 1;
}

// Sets the extent that gives `size` elements, if there is one.
static bool infer_extent(gp_shape *shape, int unknown, int64_t size) {
  for (int axis = 0; axis < shape->axes; axis++) {
    const int64_t extent = axis == unknown ? 1 : shape->extents[axis];
    if (extent <= 0 || size % extent != 0) {
      return false;
    }
    size /= extent;
  }
  shape->extents[unknown] = size;
  return true;
}

static int reshape(lua_State *L) {
  const gp_array *array = gp_lua_array_self(L);
  if (lua_gettop(L) > 2) {
    gp_lua_raise(L, "reshape takes one list of extents, as in x:reshape{3, 4}");
  }
  gp_shape shape = gp_lua_check_shape(L, 2);
  for (int axis = 0; axis < shape.axes; axis++) {
    if (shape.extents[axis] == -1 && !infer_extent(&shape, axis, array->size)) {
      gp_lua_raise(L, "can't reshape %s to %s: no single extent fits in place of -1",
                   gp_shape_describe(&array->shape).text, gp_shape_describe(&shape).text);
    }
  }
  gp_array view;
  if (gp_view_reshape(array, shape, &view) != GP_OK) {
    gp_lua_raise(L, "%s", gp_message());
  }
  gp_lua_push_view(L, &view);
  return 1;
}

static gp_array check_permuted(lua_State *L, const gp_array *array) {
  if (!lua_istable(L, 2)) {
    gp_lua_raise_expected(L, 2, "the order of the axes", "a list such as {2, 1, 3}");
  }
  const gp_shape given = gp_lua_check_shape(L, 2);
  int order[GP_MAX_AXES] = {0};
  unsigned seen = 0;
  for (int axis = 0; axis < given.axes; axis++) {
    lua_pushinteger(L, given.extents[axis]);
    order[axis] = gp_lua_check_axis(L, -1, &array->shape);
    seen |= 1U << order[axis];
  }
  if (given.axes != array->shape.axes || __builtin_popcount(seen) != given.axes) {
    gp_lua_raise(L, "the order %s must name each axis of the shape %s once",
                 gp_shape_describe(&given).text, gp_shape_describe(&array->shape).text);
  }
  return gp_view_permute(array, order);
}

static int transpose(lua_State *L) {
  const gp_array *array = gp_lua_array_self(L);
  const gp_array view = lua_isnoneornil(L, 2) ? gp_view_transpose(array) : check_permuted(L, array);
  gp_lua_push_view(L, &view);
  return 1;
}

static int diagonal(lua_State *L) {
  gp_lua_check_no_surplus(L, 0, "diagonal");
  const gp_array *matrix = gp_lua_array_self(L);
  if (matrix->shape.axes != 2) {
    gp_lua_raise(L, "only a matrix has a diagonal, but the shape is %s",
                 gp_shape_describe(&matrix->shape).text);
  }
  const gp_array view = gp_view_diagonal(matrix);
  gp_lua_push_view(L, &view);
  return 1;
}

// part(array, is_imaginary)
static int part(lua_State *L) {
  const gp_array *array = gp_lua_array_self(L);
  luaL_argcheck(L, gp_dtype_is_complex(array->dtype), 1, "not complex");
  const gp_array view = gp_view_part(array, lua_toboolean(L, 2));
  gp_lua_push_view(L, &view);
  return 1;
}

// pairs(array)
static int pairs(lua_State *L) {
  const gp_array *array = gp_lua_array_self(L);
  luaL_argcheck(L, gp_dtype_is_complex(array->dtype) && array->is_contiguous, 1,
                "not packed pairs");
  const gp_array view = gp_view_pairs(array);
  gp_lua_push_view(L, &view);
  return 1;
}

void gp_lua_open_array_indexing(lua_State *L) {
  gp_lua_add_functions(L, (const luaL_Reg[]){{"part", part}, {"pairs", pairs}, {NULL, NULL}});
  static const luaL_Reg methods[] = {
      {"get", get},
      {"set", set},
      {"slice", slice},
      {"reshape", reshape},
      {"transpose", transpose},
      {"diagonal", diagonal},
      {NULL, NULL},
  };
  static const luaL_Reg metamethods[] = {
      {"__len", length}, {"__newindex", assign_index}, {NULL, NULL}};
  gp_lua_extend_class(L, &gp_lua_array_class, "methods", methods);
  gp_lua_extend_class(L, &gp_lua_array_class, "meta", metamethods);
}
