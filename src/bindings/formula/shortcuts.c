// Stand-ins for the Lua functions that small arrays spend their time in. Each does the usual case
// itself, and hands the rest to that function, which has the checks and the messages.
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

// The detail is the reduction's name. The options may have an axis.
static int reduce(lua_State *L) {
  const int count = lua_gettop(L);
  if (count > 2 || plain_array(L, 1) == NULL || (count == 2 && !lua_istable(L, 2))) {
    return hand_over(L);
  }
  if (count == 2) {
    lua_pushnil(L);
    const bool has_axis = lua_next(L, 2) != 0 && lua_type(L, 3) == LUA_TSTRING &&
                          strcmp(lua_tostring(L, 3), "axis") == 0;
    if (!has_axis || (lua_pushvalue(L, 3), lua_next(L, 2) != 0)) {
      lua_settop(L, count);
      return hand_over(L);
    }
    lua_copy(L, 4, 3);
    lua_settop(L, 3);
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

// shortcut(kind, general, detail, make_formula)
static int shortcut(lua_State *L) {
  static const char *const kinds[] = {"operation", "reduction", "cast", "clone", NULL};
  static const lua_CFunction functions[] = {operate, reduce, cast, clone_array};
  const lua_CFunction function = functions[luaL_checkoption(L, 1, NULL, kinds)];
  lua_settop(L, FORMULA);
  lua_copy(L, lua_upvalueindex(STATE), STATE);
  lua_pushcclosure(L, function, FORMULA);
  return 1;
}

void gp_lua_open_shortcuts(lua_State *L) {
  gp_lua_add_functions(L, (const luaL_Reg[]){{"shortcut", shortcut}, {NULL, NULL}});
}
