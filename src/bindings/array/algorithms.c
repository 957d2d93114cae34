// Cumulative sums, sorting, searches, histograms and gathers. The Lua layer reads their options.
#include "array/cumsum.h"
#include "array/gather.h"
#include "array/histogram.h"
#include "array/search.h"
#include "array/sort.h"
#include "bindings/array/array.h"

static bool is_packed_vector(const gp_array *array, gp_dtype dtype) {
  return array->dtype == dtype && array->shape.axes == 1 && array->is_contiguous;
}

// check_axis(array, axis) gives the axis, counted from 1 at the front.
static int check_axis(lua_State *L) {
  lua_pushinteger(L, gp_lua_check_axis(L, 2, &gp_lua_array_self(L)->shape) + 1);
  return 1;
}

// cumsum(array, axis)
static int cumsum(lua_State *L) {
  const gp_array *array = gp_lua_array_self(L);
  const int axis = gp_lua_check_axis(L, 2, &array->shape);
  gp_array *result = gp_lua_new_array(L);
  GP_LUA_CALL(L, gp_array_cumsum(gp_lua_context(L), array, axis, result));
  return 1;
}

// sort(array, descending, gives_order [, unsorted_before, unsorted_after])
static int sort(lua_State *L) {
  const gp_array *array = gp_lua_check_array(L, 1, "what is sorted");
  luaL_argcheck(L, array->shape.axes > 0, 1, "no axis to sort along");
  const gp_sort_options options = {lua_toboolean(L, 2), lua_toboolean(L, 3),
                                   luaL_optinteger(L, 4, 0), luaL_optinteger(L, 5, 0)};
  gp_array *result = gp_lua_new_array(L);
  GP_LUA_CALL(L, gp_array_sort(gp_lua_context(L), array, options, result));
  return 1;
}

// histogram(array, edges)
static int histogram(lua_State *L) {
  const gp_array *array = gp_lua_check_array(L, 1, "what is counted");
  const gp_array *edges = gp_lua_check_array(L, 2, "the edges");
  const bool is_near = gp_array_device(edges) == gp_array_device(array);
  luaL_argcheck(L, is_packed_vector(edges, GP_F64) && edges->size > 1 && is_near, 2, "bad edges");
  gp_array *counts = gp_lua_new_array(L);
  GP_LUA_CALL(L, gp_array_histogram(gp_lua_context(L), array, edges, counts));
  return 1;
}

// gather(array, axis, indices)
static int gather(lua_State *L) {
  const gp_array *array = gp_lua_array_self(L);
  const int axis = gp_lua_check_axis(L, 2, &array->shape);
  const gp_array *indices = gp_lua_check_array(L, 3, "the indices");
  gp_array *result = gp_lua_new_array(L);
  GP_LUA_CALL(L, gp_array_gather(gp_lua_context(L), array, axis, indices, result));
  return 1;
}

// scatter(array, axis, indices, values, adds)
static int scatter(lua_State *L) {
  const gp_array *array = gp_lua_array_self(L);
  const int axis = gp_lua_check_axis(L, 2, &array->shape);
  const gp_array *indices = gp_lua_check_array(L, 3, "the indices");
  const gp_array *values = gp_lua_check_any_array(L, 4, "the values");
  const bool adds = lua_toboolean(L, 5);
  GP_LUA_CALL(L, gp_array_scatter(gp_lua_context(L), array, axis, indices, values, adds));
  return 0;
}

// nonzero(mask)
static int nonzero(lua_State *L) {
  const gp_array *mask = gp_lua_array_self(L);
  luaL_argcheck(L, mask->dtype == GP_BOOL, 1, "not a mask");
  gp_array *positions = gp_lua_new_array(L);
  GP_LUA_CALL(L, gp_array_nonzero(gp_lua_context(L), mask, positions));
  return 1;
}

// search(sorted, values, passes_equals [, heights, left, right])
static int search(lua_State *L) {
  const gp_lookup lookup = {gp_lua_check_array(L, 1, "what is searched"),
                            gp_lua_check_array(L, 2, "the values"),
                            lua_toboolean(L, 3),
                            lua_isnoneornil(L, 4) ? NULL : gp_lua_check_array(L, 4, "the values"),
                            luaL_optnumber(L, 5, 0),
                            luaL_optnumber(L, 6, 0)};
  const gp_array *knots = lookup.sorted;
  if (knots->shape.axes != 1) {
    gp_lua_raise(L, "what is searched must be a vector, got the shape %s",
                 gp_shape_describe(&knots->shape).text);
  }
  luaL_argcheck(L,
                lookup.heights == NULL || (knots->dtype == GP_F64 && knots->size > 1 &&
                                           knots->size == lookup.heights->size),
                4, "bad knots");
  gp_array *result = gp_lua_new_array(L);
  GP_LUA_CALL(L, gp_array_search(gp_lua_context(L), &lookup, result));
  return 1;
}

// search_if_alike(sorted, values) gives nothing unless they are arrays of one dtype.
static int search_if_alike(lua_State *L) {
  const gp_array *sorted = gp_lua_test(L, 1, &gp_lua_array_class);
  const gp_array *values = gp_lua_test(L, 2, &gp_lua_array_class);
  return sorted != NULL && values != NULL && sorted->dtype == values->dtype ? search(L) : 0;
}

void gp_lua_open_array_algorithms(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"check_axis", check_axis},
      {"cumsum", cumsum},
      {"sort", sort},
      {"histogram", histogram},
      {"gather", gather},
      {"scatter", scatter},
      {"nonzero", nonzero},
      {"search", search},
      {"search_if_alike", search_if_alike},
      {NULL, NULL},
  };
  gp_lua_add_functions(L, functions);
}
