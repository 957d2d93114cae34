// The arithmetic methods of arrays.
#include "array/blas.h"
#include "bindings/binding.h"
#include "bindings/open.h"

static gp_array *check_self(lua_State *L) {
  return gp_lua_check_array(L, 1, "the method's object");
}

static int fill(lua_State *L) {
  const gp_array *y = check_self(L);
  const double value = gp_lua_check_number(L, 2, "the value to fill with");
  GP_LUA_CALL(L, gp_array_fill(gp_lua_context(L), y, value));
  lua_settop(L, 1);
  return 1;
}

static int scale(lua_State *L) {
  const gp_array *y = check_self(L);
  const double factor = gp_lua_check_number(L, 2, "the factor");
  GP_LUA_CALL(L, gp_array_scale(gp_lua_context(L), y, factor));
  lua_settop(L, 1);
  return 1;
}

static int axpy(lua_State *L) {
  const gp_array *y = check_self(L);
  const double factor = gp_lua_check_number(L, 2, "a in y:axpy(a, x)");
  const gp_array *x = gp_lua_check_array(L, 3, "x in y:axpy(a, x)");
  GP_LUA_CALL(L, gp_array_axpy(gp_lua_context(L), y, factor, x));
  lua_pushvalue(L, 1);
  return 1;
}

static int dot(lua_State *L) {
  const gp_array *x = check_self(L);
  const gp_array *y = gp_lua_check_array(L, 2, "y in x:dot(y)");
  double result;
  GP_LUA_CALL(L, gp_array_dot(gp_lua_context(L), x, y, &result));
  lua_pushnumber(L, result);
  return 1;
}

static int norm(lua_State *L) {
  double result;
  GP_LUA_CALL(L, gp_array_norm(gp_lua_context(L), check_self(L), &result));
  lua_pushnumber(L, result);
  return 1;
}

static int sum(lua_State *L) {
  double result;
  GP_LUA_CALL(L, gp_array_sum(gp_lua_context(L), check_self(L), &result));
  lua_pushnumber(L, result);
  return 1;
}

void gp_lua_open_arithmetic(lua_State *L) {
  static const luaL_Reg methods[] = {
      {"fill", fill}, {"scale", scale}, {"axpy", axpy}, {"dot", dot},
      {"norm", norm}, {"sum", sum},     {NULL, NULL},
  };
  gp_lua_extend_class(L, &gp_lua_array_class, "methods", methods);
}
