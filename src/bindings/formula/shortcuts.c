// Stand-ins for the Lua functions that small arrays spend their time in. Each does the usual case
// itself, and hands the rest to that function, which has the checks and the messages.
#include "array/copy.h"
#include "bindings/array/array.h"
#include "bindings/core/dispatch.h"
#include "bindings/formula/formula.h"

#include <string.h>

enum { STATE = 1, GENERAL, DETAIL, MAKE_FORMULA, FORMULA }; // The upvalues.

static int hand_over(lua_State *L) {
  lua_pushvalue(L, lua_upvalueindex(GENERAL));
  return gp_lua_call_handler(L);
}

static const gp_array *plain_array(lua_State *L, int index) {
  const gp_array *array = gp_lua_test(L, index, &gp_lua_array_class);
  return array != NULL && array->buffer->annex == NULL ? array : NULL;
}

static void push_formula(lua_State *L) {
  if (!gp_lua_is_live(L, lua_upvalueindex(FORMULA))) { // gp.finalize frees it.
    lua_pushvalue(L, lua_upvalueindex(MAKE_FORMULA));
    lua_call(L, 0, 1);
    lua_replace(L, lua_upvalueindex(FORMULA));
  }
  lua_pushvalue(L, lua_upvalueindex(FORMULA));
}

// The detail is the number of operands.
static int operate(lua_State *L) {
  const int count = lua_gettop(L);
  int numbers = 0;
  for (int index = 1; index <= count; index++) {
    if (lua_type(L, index) == LUA_TNUMBER) {
      numbers++;
    } else if (plain_array(L, index) == NULL) {
      return hand_over(L);
    }
  }
  if (numbers == count || count != lua_tointeger(L, lua_upvalueindex(DETAIL))) {
    return hand_over(L);
  }
  push_formula(L);
  lua_insert(L, 1);
  return gp_lua_call_formula(L);
}

// Whether the last argument is a table with that one key. If so, it pushes the key's value.
static bool push_only_option(lua_State *L, int last, const char *name) {
  if (!lua_istable(L, last)) {
    return false;
  }
  lua_pushnil(L);
  const bool is_only = lua_next(L, last) != 0 && lua_type(L, last + 1) == LUA_TSTRING &&
                       strcmp(lua_tostring(L, last + 1), name) == 0 &&
                       (lua_rotate(L, last + 1, 1), lua_next(L, last) == 0);
  if (!is_only) {
    lua_settop(L, last);
  }
  return is_only;
}

// The detail is the reduction's name. The options may have an axis.
static int reduce(lua_State *L) {
  const int count = lua_gettop(L);
  const gp_array *array = count <= 2 ? plain_array(L, 1) : NULL;
  if (array == NULL || (count == 2 && !push_only_option(L, 2, "axis"))) {
    return hand_over(L);
  }
  if (gp_lua_reduce_if_small(L, array, lua_tostring(L, lua_upvalueindex(DETAIL)),
                             count == 2 ? 3 : 0)) {
    return 1;
  }
  lua_settop(L, 4); // The places of `reduce`: the formula, the name, the axes and keeps_axes.
  lua_pushvalue(L, 1);
  lua_copy(L, lua_upvalueindex(DETAIL), 2);
  push_formula(L);
  lua_replace(L, 1);
  return gp_lua_reduce(L);
}

// The detail is a table, in which this keeps the formula for each dtype. A float that is to become
// an integer may not fit, and then the general function finds the one to name.
static int cast(lua_State *L) {
  const gp_array *array = lua_gettop(L) == 2 ? plain_array(L, 1) : NULL;
  const char *dtype = lua_type(L, 2) == LUA_TSTRING ? lua_tostring(L, 2) : "";
  if (array == NULL || (dtype[0] != 'f' && dtype[0] != 'i')) {
    return hand_over(L);
  }
  const bool may_not_fit = dtype[0] == 'i' && gp_dtype_is_float(array->dtype);
  lua_pushvalue(L, 2);
  lua_rawget(L, lua_upvalueindex(DETAIL));
  if (!gp_lua_is_live(L, 3)) {
    lua_copy(L, lua_upvalueindex(MAKE_FORMULA), 3);
    lua_pushvalue(L, 2);
    lua_call(L, 1, 1);
    lua_pushvalue(L, 2);
    lua_pushvalue(L, 3);
    lua_rawset(L, lua_upvalueindex(DETAIL));
  }
  if (may_not_fit) {
    lua_pushvalue(L, 1);
    if (lua_pcall(L, 1, 1, 0) == LUA_OK) {
      return 1;
    }
    lua_settop(L, 2);
    return hand_over(L);
  }
  lua_copy(L, 1, 2);
  lua_replace(L, 1);
  return gp_lua_call_formula(L);
}

static int clone_array(lua_State *L) {
  const gp_array *array = lua_gettop(L) == 1 ? plain_array(L, 1) : NULL;
  if (array == NULL) {
    return hand_over(L);
  }
  gp_array *copy = gp_lua_new_array(L);
  GP_LUA_CALL(L, gp_array_copy_to(gp_lua_context(L), array, gp_array_device(array), copy));
  return 1;
}

static int assign(lua_State *L) {
  const gp_array *to = lua_gettop(L) == 2 ? gp_lua_test(L, 1, &gp_lua_array_class) : NULL;
  const gp_array *from = to != NULL ? gp_lua_test(L, 2, &gp_lua_array_class) : NULL;
  if (from == NULL || !gp_lua_copy_if_alike(L, to, from)) {
    return hand_over(L);
  }
  lua_settop(L, 1);
  return 1;
}

// The detail is the class of stencils. This tries what the last step left: see stencil_shortcut.c.
static int take_step(lua_State *L, bool makes_arrays) {
  const int count = lua_gettop(L), before = count + 2;
  if (count > 1 && lua_getmetatable(L, 1) && lua_rawequal(L, -1, lua_upvalueindex(DETAIL)) &&
      lua_getfield(L, 1, "_recent") == LUA_TTABLE &&
      lua_getfield(L, -1, "shortcut") == LUA_TFUNCTION && lua_checkstack(L, count)) {
    for (int index = makes_arrays ? 1 : 2; index <= count; index++) {
      lua_pushvalue(L, index == 1 ? -1 : index);
    }
    lua_call(L, count - !makes_arrays, LUA_MULTRET);
    if (lua_gettop(L) > before) {
      return lua_gettop(L) - before;
    }
  }
  lua_settop(L, count);
  return hand_over(L);
}

static int step(lua_State *L) {
  return take_step(L, true);
}

static int step_into(lua_State *L) {
  return take_step(L, false);
}

// For a constructor with `count` arguments, which a table with only a dtype may follow. Gives
// the current device, which the upvalue after the detail finds, or NULL for any other call.
static gp_device *read_options(lua_State *L, int count, gp_dtype *dtype) {
  const int top = lua_gettop(L);
  *dtype = GP_F64;
  if (top != count && (top != count + 1 || !push_only_option(L, top, "dtype"))) {
    return NULL;
  }
  if (top != count) {
    *dtype = gp_lua_check_any_dtype(L, -1);
  }
  lua_pushvalue(L, lua_upvalueindex(MAKE_FORMULA));
  lua_call(L, 0, 1);
  gp_device *device = gp_lua_is_native(L, -1) ? gp_lua_check_device(L, -1) : NULL;
  lua_settop(L, top);
  return device;
}

// The value is the argument after the shape, or the detail. With neither, nothing is written.
static int make_filled(lua_State *L, int count) {
  const int value = count == 2 ? 2 : lua_upvalueindex(DETAIL);
  const bool has_value = lua_type(L, value) == LUA_TNUMBER;
  gp_dtype dtype;
  gp_device *device = has_value || count == 1 ? read_options(L, count, &dtype) : NULL;
  if (device == NULL) {
    return hand_over(L);
  }
  const gp_shape shape = gp_lua_check_shape(L, 1);
  const gp_element element =
      has_value ? gp_lua_check_element(L, value, dtype, "the value") : (gp_element){0};
  gp_array *array = gp_lua_new_array(L);
  GP_LUA_CALL(L, gp_array_create(gp_lua_context(L), device, dtype, shape, array));
  if (has_value) {
    GP_LUA_CALL(L, gp_array_set_all(gp_lua_context(L), array, &element));
  }
  return 1;
}

static int make_constant(lua_State *L) {
  return make_filled(L, 1);
}

static int make_full(lua_State *L) {
  return make_filled(L, 2);
}

// For two ends that every dtype but the narrow ones holds.
static int make_range(lua_State *L) {
  const int64_t first = lua_tointeger(L, 1), last = lua_tointeger(L, 2);
  const bool is_plain = lua_isinteger(L, 1) && lua_isinteger(L, 2) && first >= INT32_MIN &&
                        first <= last && last <= INT32_MAX;
  gp_dtype dtype;
  gp_device *device = is_plain ? read_options(L, 2, &dtype) : NULL;
  if (device == NULL || !(gp_dtype_is_float(dtype) || dtype == GP_I32 || dtype == GP_I64)) {
    return hand_over(L);
  }
  gp_array *array = gp_lua_new_array(L);
  GP_LUA_CALL(L, gp_array_create(gp_lua_context(L), device, dtype,
                                 gp_vector_shape(last - first + 1), array));
  GP_LUA_CALL(L, gp_dtype_is_float(dtype)
                     ? gp_array_fill_reals(gp_lua_context(L), array, (double)first, 1, (double)last)
                     : gp_array_fill_integers(gp_lua_context(L), array, first, 1));
  return 1;
}

// shortcut(kind, general, detail, make_formula)
static int shortcut(lua_State *L) {
  static const char *const kinds[] = {"operation", "reduction", "cast",  "clone",
                                      "constant",  "full",      "range", "assignment",
                                      "step",      "step into", NULL};
  static const lua_CFunction functions[] = {operate,       reduce,    cast,       clone_array,
                                            make_constant, make_full, make_range, assign,
                                            step,          step_into};
  const lua_CFunction function = functions[luaL_checkoption(L, 1, NULL, kinds)];
  lua_settop(L, FORMULA);
  lua_copy(L, lua_upvalueindex(STATE), STATE);
  lua_pushcclosure(L, function, FORMULA);
  return 1;
}

void gp_lua_open_shortcuts(lua_State *L) {
  gp_lua_add_functions(L, (const luaL_Reg[]){{"shortcut", shortcut}, {NULL, NULL}});
}
