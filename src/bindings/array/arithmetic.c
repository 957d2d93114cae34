// The methods of arrays that solvers call most. Contiguous floats go straight to blas.h, and the
// rest to formulas, through the Lua functions that the module's table `general` holds.
#include "array/blas.h"
#include "array/copy.h"
#include "bindings/array/array.h"
#include "bindings/core/open.h"
#include "runtime/ordering.h"

static const char general_key;

static int call_general(lua_State *L, const char *name) {
  const int count = lua_gettop(L);
  lua_rawgetp(L, LUA_REGISTRYINDEX, &general_key);
  lua_getfield(L, -1, name);
  lua_insert(L, 1);
  lua_pop(L, 1);
  lua_call(L, count, 1);
  return 1;
}

static int fill(lua_State *L) {
  gp_lua_check_no_surplus(L, 1, "fill");
  const gp_array *y = gp_lua_array_self(L);
  const gp_element value = gp_lua_check_element(L, 2, y->dtype, "the value to fill with");
  GP_LUA_CALL(L, gp_array_set_all(gp_lua_context(L), y, &value));
  lua_pushvalue(L, 1);
  return 1;
}

static int scale(lua_State *L) {
  gp_lua_check_no_surplus(L, 1, "scale");
  const gp_array *y = gp_lua_array_self(L);
  if (gp_lua_test_complex(L, 2) != NULL) {
    return call_general(L, "scale");
  }
  const double factor = gp_lua_check_number(L, 2, "the factor");
  if (!gp_blas_needs_no_copy(y, y)) {
    return call_general(L, "scale");
  }
  GP_LUA_CALL(L, gp_array_scale(gp_lua_context(L), y, factor));
  lua_pushvalue(L, 1);
  return 1;
}

static int axpy(lua_State *L) {
  gp_lua_check_no_surplus(L, 2, "axpy");
  const gp_array *y = gp_lua_array_self(L);
  const bool is_complex = gp_lua_test_complex(L, 2) != NULL;
  const double factor = is_complex ? 0 : gp_lua_check_number(L, 2, "a in y:axpy(a, x)");
  const gp_array *x = gp_lua_check_any_array(L, 3, "x in y:axpy(a, x)");
  if (is_complex || !gp_blas_needs_no_copy(y, x)) {
    GP_LUA_CALL(L, gp_array_check_alike("axpy", y, x));
    return call_general(L, "axpy");
  }
  GP_LUA_CALL(L, gp_array_axpy(gp_lua_context(L), y, factor, x));
  lua_pushvalue(L, 1);
  return 1;
}

static int dot(lua_State *L) {
  gp_lua_check_no_surplus(L, 1, "dot");
  const gp_array *x = gp_lua_array_self(L);
  const gp_array *y = gp_lua_check_any_array(L, 2, "y in x:dot(y)");
  if (!gp_blas_needs_no_copy(x, x) || !y->is_contiguous) {
    GP_LUA_CALL(L, gp_array_check_alike("dot", x, y));
    return call_general(L, "dot");
  }
  double result;
  GP_LUA_CALL(L, gp_array_dot(gp_lua_context(L), x, y, &result));
  lua_pushnumber(L, result);
  return 1;
}

static int norm(lua_State *L) {
  gp_lua_check_no_surplus(L, 1, "norm");
  const gp_array *x = gp_lua_array_self(L);
  if (!gp_dtype_is_float(x->dtype) || !lua_isnoneornil(L, 2)) {
    return call_general(L, "norm");
  }
  double result;
  GP_LUA_CALL(L, gp_array_norm(gp_lua_context(L), x, &result));
  lua_pushnumber(L, result);
  return 1;
}

static int sum(lua_State *L) {
  gp_lua_check_no_surplus(L, 1, "sum");
  const gp_array *x = gp_lua_array_self(L);
  if (!gp_blas_needs_no_copy(x, x) || !lua_isnoneornil(L, 2)) {
    return call_general(L, "sum");
  }
  double result;
  GP_LUA_CALL(L, gp_array_sum(gp_lua_context(L), x, &result));
  lua_pushnumber(L, result);
  return 1;
}

// squared_deviations(x) gives nothing unless x is contiguous floats on the host.
static int squared_deviations(lua_State *L) {
  const gp_array *x = gp_lua_test(L, 1, &gp_lua_array_class);
  if (x == NULL || !gp_blas_needs_no_copy(x, x) || !gp_device_is_host(gp_array_device(x))) {
    return 0;
  }
  double result;
  GP_LUA_CALL(L, gp_array_squared_deviations(gp_lua_context(L), x, &result));
  lua_pushnumber(L, result);
  return 1;
}

// is_computed_at_once(x) gives whether work on x ends before its call does, so a result is free to
// read.
static int is_computed_at_once(lua_State *L) {
  const gp_array *x = gp_lua_test(L, 1, &gp_lua_array_class);
  lua_pushboolean(L, x != NULL && gp_may_run_here(gp_lua_context(L), gp_array_device(x), NULL, 0));
  return 1;
}

void gp_lua_open_arithmetic(lua_State *L) {
  gp_lua_add_functions(L, (const luaL_Reg[]){{"squared_deviations", squared_deviations},
                                             {"is_computed_at_once", is_computed_at_once},
                                             {NULL, NULL}});
  static const luaL_Reg methods[] = {
      {"fill", fill}, {"scale", scale}, {"axpy", axpy}, {"dot", dot},
      {"norm", norm}, {"sum", sum},     {NULL, NULL},
  };
  gp_lua_extend_class(L, &gp_lua_array_class, "methods", methods);
  lua_newtable(L);
  lua_pushvalue(L, -1);
  lua_setfield(L, 1, "general");
  lua_rawsetp(L, LUA_REGISTRYINDEX, &general_key);
}
