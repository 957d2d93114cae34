// The C half of a finite element operator, and embeddings of one space in another.
#include "bindings/fem/fem.h"

#include "array/view.h"
#include "bindings/array/array.h"
#include "bindings/core/interrupt.h"
#include "bindings/solver/cg.h"
#include "bindings/solver/cycle.h"
#include "bindings/solver/sparse.h"
#include "fem/form/assemble.h"
#include "fem/form/transfer.h"

static void release_operator(void *payload) {
  gp_operator_release(*(gp_operator **)payload);
}

static const gp_lua_class operator_class = {
    .name = "CellKernel",
    .description = "an operator",
    .payload_size = sizeof(gp_operator *),
    .release = release_operator,
};

gp_operator *gp_lua_check_operator(lua_State *L, int index) {
  return gp_lua_check_pointer(L, index, &operator_class, "the operator");
}

// fem_operator(dtype, is_atomic, adds, couples)
static int create(lua_State *L) {
  const gp_dtype dtype = gp_lua_check_dtype(L, 1);
  const bool is_atomic = lua_toboolean(L, 2);
  const bool adds = lua_toboolean(L, 3), couples = lua_toboolean(L, 4);
  gp_operator **op = gp_lua_new(L, &operator_class);
  GP_LUA_CALL(L, gp_operator_create(dtype, is_atomic, op));
  (*op)->adds = adds || couples;
  (*op)->couples = couples;
  return 1;
}

// fem_add_integral(operator, set, form...)
static int add_integral(lua_State *L) {
  gp_operator *op = gp_lua_check_operator(L, 1);
  gp_cell_set *set = gp_lua_check_cell_set(L, 2);
  const gp_form form = gp_lua_check_form(L, 3);
  GP_LUA_CALL(L, gp_operator_add(gp_lua_context(L), op, set, &form));
  return 0;
}

// fem_apply(operator, constrained, y, x)
static int apply(lua_State *L) {
  const gp_operator *op = gp_lua_check_operator(L, 1);
  const gp_array *y = gp_lua_check_array(L, 3, "the output");
  const gp_array *x = gp_lua_check_array(L, 4, "the input");
  GP_LUA_CALL(L, gp_operator_apply(gp_lua_context(L), op, lua_toboolean(L, 2), y, x));
  return 0;
}

// fem_apply_to_direction(operator, constrained, the arrays of conjugate gradients...)
static int apply_to_direction(lua_State *L) {
  const gp_operator *op = gp_lua_check_operator(L, 1);
  const gp_cg_arrays arrays = gp_lua_check_cg_arrays(L, 3);
  GP_LUA_CALL(L,
              gp_operator_apply_to_direction(gp_lua_context(L), op, lua_toboolean(L, 2), &arrays));
  return 0;
}

// fem_relax(operator, constrained, product, x, the relaxation...)
static int relax(lua_State *L) {
  const gp_operator *op = gp_lua_check_operator(L, 1);
  const gp_array *product = gp_lua_check_array(L, 3, "the product");
  const gp_array *x = gp_lua_check_array(L, 4, "the input");
  const gp_relaxation_arrays arrays = gp_lua_check_relaxation(L, 5);
  GP_LUA_CALL(L,
              gp_operator_relax(gp_lua_context(L), op, lua_toboolean(L, 2), product, x, &arrays));
  return 0;
}

// fem_assemble(operator, constrained, device)
static int assemble(lua_State *L) {
  const gp_operator *op = gp_lua_check_operator(L, 1);
  const bool constrained = lua_toboolean(L, 2);
  gp_device *device = gp_lua_check_device(L, 3);
  gp_sparse *matrix = gp_lua_new(L, &gp_lua_sparse_class);
  GP_LUA_LONG_CALL(L, gp_operator_assemble(gp_lua_context(L), op, constrained, device, matrix));
  return 1;
}

// fem_diagonal_by_columns(operator)
static int diagonal_by_columns(lua_State *L) {
  const gp_operator *op = gp_lua_check_operator(L, 1);
  gp_array *diagonal = gp_lua_new_array(L);
  GP_LUA_CALL(L, gp_diagonal_by_columns(gp_lua_context(L), op, diagonal));
  return 1;
}

// arrays_overlap(a, b)
static int arrays_overlap(lua_State *L) {
  lua_pushboolean(L, gp_arrays_overlap(gp_lua_check_array(L, 1, "the output"),
                                       gp_lua_check_array(L, 2, "the input")));
  return 1;
}

static void release_embedding(void *payload) {
  gp_embedding_release(payload);
}

static const gp_lua_class embedding_class = {
    .name = "Embedding",
    .description = "an embedding",
    .payload_size = sizeof(gp_embedding),
    .release = release_embedding,
};

// fem_embedding(coarse space, fine space, device, dtype)
static int create_embedding(lua_State *L) {
  gp_space *coarse = gp_lua_check_space(L, 1);
  gp_space *fine = gp_lua_check_space(L, 2);
  gp_device *device = gp_lua_check_device(L, 3);
  const gp_dtype dtype = gp_lua_check_dtype(L, 4);
  gp_embedding *embedding = gp_lua_new(L, &embedding_class);
  GP_LUA_CALL(L, gp_embedding_create(gp_lua_context(L), device, dtype, coarse, fine, embedding));
  return 1;
}

// fem_embed(embedding, transposed, y, x)
static int embed(lua_State *L) {
  const gp_embedding *embedding = gp_lua_check(L, 1, &embedding_class, "the embedding");
  const gp_array *y = gp_lua_check_array(L, 3, "the output");
  const gp_array *x = gp_lua_check_array(L, 4, "the input");
  GP_LUA_CALL(L, gp_embedding_apply(gp_lua_context(L), embedding, lua_toboolean(L, 2), y, x));
  return 0;
}

void gp_lua_open_fem_operators(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"fem_operator", create},
      {"fem_add_integral", add_integral},
      {"fem_apply", apply},
      {"fem_apply_to_direction", apply_to_direction},
      {"fem_relax", relax},
      {"fem_assemble", assemble},
      {"arrays_overlap", arrays_overlap},
      {"fem_diagonal_by_columns", diagonal_by_columns},
      {"fem_embedding", create_embedding},
      {"fem_embed", embed},
      {NULL, NULL},
  };
  gp_lua_add_functions(L, functions);
  gp_lua_add_class(L, &operator_class);
  gp_lua_add_class(L, &embedding_class);
}
