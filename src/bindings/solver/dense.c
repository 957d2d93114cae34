// Dense linear algebra. lua/gpuport/linalg builds its functions from the factorisations.
#include "array/view.h"
#include "base/alloc.h"
#include "bindings/array/array.h"
#include "bindings/core/interrupt.h"
#include "bindings/core/open.h"
#include "linalg/factors.h"
#include "linalg/matmul.h"
#include "linalg/small.h"

static void release_factors(void *payload) {
  gp_factors_release(payload);
}

static const gp_lua_class factors_class = {
    .name = "Factors",
    .description = "a factored matrix",
    .payload_size = sizeof(gp_factors),
    .release = release_factors,
};

// matmul(a, b, is_portable, out): the result is new if `out` is nil.
static int matmul(lua_State *L) {
  const gp_array *a = gp_lua_check_any_array(L, 1, "a in matmul(a, b)");
  const gp_array *b = gp_lua_check_any_array(L, 2, "b in matmul(a, b)");
  lua_settop(L, 4);
  if (lua_isnil(L, 4)) {
    gp_shape shape;
    GP_LUA_CALL(L, gp_matmul_shape(a, b, &shape));
    gp_array *made = gp_lua_new_array(L);
    GP_LUA_CALL(L, gp_array_create(gp_lua_context(L), gp_array_device(a), a->dtype, shape, made));
  }
  const gp_array *c = gp_lua_check_any_array(L, lua_gettop(L), "out");
  if (gp_arrays_overlap(c, a) || gp_arrays_overlap(c, b)) { // That couldn't start again.
    GP_LUA_CALL(L, gp_matmul(gp_lua_context(L), c, a, b, lua_toboolean(L, 3)));
  } else {
    GP_LUA_LONG_CALL(L, gp_matmul(gp_lua_context(L), c, a, b, lua_toboolean(L, 3)));
  }
  return 1;
}

// factor(stack, routine, vectors)
static int factor(lua_State *L) {
  static const char *const amounts[] = {"none", "thin", "all", NULL};
  const gp_array *a = gp_lua_check_any_array(L, 1, "the matrix");
  const gp_routine routine = (gp_routine)luaL_checkoption(L, 2, NULL, gp_routine_names);
  const gp_vectors vectors = (gp_vectors)luaL_checkoption(L, 3, "none", amounts);
  gp_factors *factors = gp_lua_new(L, &factors_class);
  GP_LUA_LONG_CALL(L, gp_factor(gp_lua_context(L), a, routine, vectors, factors));
  return 1;
}

// decompose(stack, routine, vectors): the matrix, vector, info, left and right of its factors.
static int decompose(lua_State *L) {
  factor(L);
  gp_factors *factors = gp_lua_check(L, lua_gettop(L), &factors_class, "the factors");
  gp_array *parts[] = {&factors->matrix, &factors->vector, &factors->info, &factors->left,
                       &factors->right};
  for (size_t i = 0; i < GP_COUNT_OF(parts); i++) {
    if (parts[i]->buffer == NULL) {
      lua_pushnil(L);
    } else {
      gp_lua_push_view(L, parts[i]);
    }
  }
  gp_factors_release(factors);
  return GP_COUNT_OF(parts);
}

// solve_factored(factors, b, transposed)
static int solve_factored(lua_State *L) {
  const gp_factors *factors = gp_lua_check(L, 1, &factors_class, "the factors");
  const gp_array *b = gp_lua_check_any_array(L, 2, "the right-hand side");
  const bool transposed = lua_toboolean(L, 3);
  gp_array *x = gp_lua_new_array(L);
  GP_LUA_CALL(L, gp_factors_solve(gp_lua_context(L), factors, transposed, b, x));
  return 1;
}

// small_matrices(job, a, b, limit, skips_vectors): the doubts, any eigenvalues and any stack, or
// nothing where no kernel fits.
static int small_matrices(lua_State *L) {
  static const char *const jobs[] = {"solution", "determinant", "cholesky", "eigenpairs", NULL};
  const gp_small_task task = {
      (gp_small_job)(GP_SMALL_SOLUTION + luaL_checkoption(L, 1, NULL, jobs)),
      gp_lua_check_any_array(L, 2, "the matrix"),
      lua_isnoneornil(L, 3) ? NULL : gp_lua_check_any_array(L, 3, "the right-hand side"),
      luaL_checknumber(L, 4), lua_toboolean(L, 5)};
  if (!gp_is_small(&task)) {
    return 0;
  }
  const int top = lua_gettop(L);
  gp_array absent = {0};
  gp_small_results results = {.stack = &absent, .values = &absent};
  results.doubts = gp_lua_new_array(L);
  if (task.job == GP_SMALL_EIGENPAIRS) {
    results.values = gp_lua_new_array(L);
  }
  if (task.job != GP_SMALL_EIGENPAIRS || !task.skips_vectors) {
    results.stack = gp_lua_new_array(L);
  }
  GP_LUA_CALL(L, gp_do_small(gp_lua_context(L), &task, results));
  return lua_gettop(L) - top;
}

// linalg_library(device, of_solvers): its name, or nil and why there is none.
static int library(lua_State *L) {
  gp_device *device = gp_lua_check_device(L, 1);
  const char *name;
  if (gp_routine_library(device, lua_toboolean(L, 2) ? GP_GETRF : GP_GEMM, &name) == GP_OK) {
    lua_pushstring(L, name);
    return 1;
  }
  lua_pushnil(L);
  lua_pushstring(L, gp_message());
  return 2;
}

void gp_lua_open_dense(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"matmul", matmul},
      {"factor", factor},
      {"solve_factored", solve_factored},
      {"decompose", decompose},
      {"small_matrices", small_matrices},
      {"linalg_library", library},
      {NULL, NULL},
  };
  gp_lua_add_functions(L, functions);
  gp_lua_add_class(L, &factors_class);
}
