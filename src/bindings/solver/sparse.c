// Sparse matrices.
#include "bindings/solver/sparse.h"

#include "bindings/array/array.h"
#include "bindings/core/closed.h"
#include "bindings/core/open.h"
#include "linalg/host_values.h"
#include "linalg/matrix_market.h"

#include <inttypes.h>
#include <stdlib.h>

static gp_sparse *check_self(lua_State *L) {
  return gp_lua_check(L, 1, &gp_lua_sparse_class, "the method's object");
}

typedef struct entry_lists {
  const gp_array *rows, *columns, *values;
} entry_lists;

static gp_status assemble(gp_context *context, const gp_shape *shape, entry_lists lists,
                          gp_csr *csr) {
  gp_host_values rows = {0}, columns = {0}, values = {0};
  gp_status status = gp_host_values_of(context, lists.rows, GP_I64, &rows);
  if (status == GP_OK) {
    status = gp_host_values_of(context, lists.columns, GP_I64, &columns);
  }
  if (status == GP_OK) {
    status = gp_host_values_of(context, lists.values, GP_F64, &values);
  }
  if (status == GP_OK) {
    const gp_triplets triplets = {lists.values->size, 1, rows.data, columns.data, values.data};
    status = gp_csr_from_triplets(shape->extents[0], shape->extents[1], &triplets, csr);
  }
  gp_host_values_release(&rows);
  gp_host_values_release(&columns);
  gp_host_values_release(&values);
  return status;
}

static gp_status create(gp_context *context, gp_device *device, gp_dtype dtype,
                        const gp_shape *shape, entry_lists lists, gp_sparse *matrix) {
  gp_csr csr;
  GP_TRY(assemble(context, shape, lists, &csr));
  const gp_status status = gp_sparse_create(context, device, dtype, &csr, matrix);
  gp_csr_release(&csr);
  return status;
}

// sparse(device, dtype, shape, rows, cols, values)
static int sparse(lua_State *L) {
  gp_device *device = gp_lua_check_device(L, 1);
  const gp_dtype dtype = gp_lua_check_dtype(L, 2);
  const gp_shape shape = gp_lua_check_shape(L, 3);
  if (shape.axes != 2 || shape.extents[0] < 0 || shape.extents[1] < 0) {
    gp_lua_raise(L, "a sparse matrix's shape must be {rows, columns}, got %s",
                 gp_shape_describe(&shape).text);
  }
  const entry_lists lists = {gp_lua_check_array(L, 4, "rows"), gp_lua_check_array(L, 5, "cols"),
                             gp_lua_check_array(L, 6, "values")};
  if (lists.rows->size != lists.values->size || lists.columns->size != lists.values->size) {
    gp_lua_raise(
        L, "rows, cols and values must be equally long, got %" PRId64 ", %" PRId64 " and %" PRId64,
        lists.rows->size, lists.columns->size, lists.values->size);
  }
  if (gp_dtype_is_float(lists.rows->dtype) || gp_dtype_is_float(lists.columns->dtype)) {
    gp_lua_raise(L, "rows and cols must hold integers, got %s and %s",
                 gp_dtype_name(lists.rows->dtype), gp_dtype_name(lists.columns->dtype));
  }
  gp_sparse *matrix = gp_lua_new(L, &gp_lua_sparse_class);
  GP_LUA_CALL(L, create(gp_lua_context(L), device, dtype, &shape, lists, matrix));
  return 1;
}

static gp_status read_file(gp_context *context, const char *path, gp_device *device, gp_dtype dtype,
                           gp_sparse *matrix, gp_array *dense) {
  gp_scanner file;
  gp_status status = gp_scanner_open(path, &file);
  if (status == GP_OK) {
    status = gp_matrix_market_read(context, file, device, dtype, matrix, dense);
  }
  gp_scanner_close(&file);
  return status;
}

// load_matrix_market(path, device, dtype) gives a sparse matrix of that dtype, or an array.
static int load(lua_State *L) {
  const char *path = gp_lua_check_path(L, 1);
  gp_device *device = gp_lua_check_device(L, 2);
  const gp_dtype dtype = gp_lua_check_any_dtype(L, 3);
  gp_sparse *matrix = gp_lua_new(L, &gp_lua_sparse_class);
  gp_array *dense = gp_lua_new_array(L);
  GP_LUA_CALL(L, read_file(gp_lua_context(L), path, device, dtype, matrix, dense));
  lua_pop(L, dense->buffer == NULL);
  return 1;
}

static gp_status copy(gp_context *context, const gp_sparse *from, gp_device *device,
                      gp_sparse *to) {
  gp_csr csr;
  GP_TRY(gp_sparse_read(context, from, &csr));
  const gp_status status = gp_sparse_create(context, device, from->values.dtype, &csr, to);
  gp_csr_release(&csr);
  return status;
}

// sparse_to(matrix, device)
static int copy_to(lua_State *L) {
  const gp_sparse *matrix = check_self(L);
  gp_device *device = gp_lua_check_device(L, 2);
  gp_sparse *result = gp_lua_new(L, &gp_lua_sparse_class);
  GP_LUA_CALL(L, copy(gp_lua_context(L), matrix, device, result));
  return 1;
}

enum { LISTS = 3, VALUES = 2 };

static gp_status list_entries(gp_context *context, const gp_sparse *matrix, gp_device *device,
                              gp_array *const *lists) {
  gp_csr csr;
  GP_TRY(gp_sparse_read(context, matrix, &csr));
  int64_t *rows;
  gp_status status = gp_csr_row_indices(&csr, &rows);
  for (int64_t i = 0; status == GP_OK && i < matrix->values.size; i++) {
    rows[i]++;
    csr.column_indices[i]++;
  }
  const void *data[LISTS] = {rows, csr.column_indices, csr.values};
  for (int k = 0; status == GP_OK && k < LISTS; k++) {
    gp_array_release(lists[k]); // An attempt that ran out of memory may have left it.
    status = gp_array_create_from(context, device, k == VALUES ? GP_F64 : GP_I64,
                                  matrix->values.shape, data[k], lists[k]);
  }
  free(rows);
  gp_csr_release(&csr);
  return status;
}

// sparse_entries(matrix, device): their rows, columns and values, as `sparse` takes them.
static int entries(lua_State *L) {
  const gp_sparse *matrix = check_self(L);
  gp_device *device = gp_lua_check_device(L, 2);
  gp_array *lists[LISTS];
  for (int k = 0; k < LISTS; k++) {
    lists[k] = gp_lua_new_array(L);
  }
  GP_LUA_CALL(L, list_entries(gp_lua_context(L), matrix, device, lists));
  return LISTS;
}

static int transpose(lua_State *L) {
  gp_lua_check_no_surplus(L, 0, "transpose");
  const gp_sparse *matrix = check_self(L);
  gp_sparse *result = gp_lua_new(L, &gp_lua_sparse_class);
  GP_LUA_CALL(L, gp_sparse_transpose(gp_lua_context(L), matrix, result));
  return 1;
}

static int call(lua_State *L) {
  const gp_sparse *matrix = check_self(L);
  const gp_array *x = gp_lua_check_array(L, 2, "what a sparse matrix multiplies");
  gp_shape shape;
  GP_LUA_CALL(L, gp_sparse_product_shape(matrix, x, &shape));
  gp_array *y = gp_lua_new_array(L);
  GP_LUA_CALL(L, gp_array_create(gp_lua_context(L), gp_array_device(x), x->dtype, shape, y));
  GP_LUA_CALL(L, gp_sparse_apply(gp_lua_context(L), matrix, y, x));
  return 1;
}

static int into(lua_State *L) {
  const gp_sparse *matrix = check_self(L);
  const gp_array *y = gp_lua_check_array(L, 2, "the output");
  const gp_array *x = gp_lua_check_array(L, 3, "what a sparse matrix multiplies");
  GP_LUA_CALL(L, gp_sparse_apply(gp_lua_context(L), matrix, y, x));
  lua_settop(L, 2);
  return 1;
}

static int add_into(lua_State *L) {
  const gp_sparse *matrix = check_self(L);
  const gp_array *y = gp_lua_check_array(L, 2, "the output");
  const gp_array *x = gp_lua_check_array(L, 3, "what a sparse matrix multiplies");
  const double factor = lua_isnoneornil(L, 4) ? 1 : gp_lua_check_number(L, 4, "the factor");
  GP_LUA_CALL(L, gp_sparse_apply_add(gp_lua_context(L), matrix, y, factor, x));
  lua_settop(L, 2);
  return 1;
}

static int diagonal(lua_State *L) {
  gp_lua_check_no_surplus(L, 0, "diagonal");
  const gp_sparse *matrix = check_self(L);
  gp_array *result = gp_lua_new_array(L);
  GP_LUA_CALL(L, gp_sparse_diagonal(gp_lua_context(L), matrix, result));
  return 1;
}

// sparse_dense(matrix)
static int dense(lua_State *L) {
  const gp_sparse *matrix = check_self(L);
  gp_array *result = gp_lua_new_array(L);
  GP_LUA_CALL(L, gp_sparse_to_dense(gp_lua_context(L), matrix, result));
  return 1;
}

static gp_status save_matrix(gp_context *context, const gp_sparse *matrix, const char *path) {
  gp_csr csr;
  GP_TRY(gp_sparse_read(context, matrix, &csr));
  const gp_status status = gp_csr_save(&csr, path);
  gp_csr_release(&csr);
  return status;
}

static int save(lua_State *L) {
  gp_lua_check_no_surplus(L, 1, "save");
  const gp_sparse *matrix = check_self(L);
  const char *path = gp_lua_check_path(L, 2);
  GP_LUA_CALL(L, save_matrix(gp_lua_context(L), matrix, path));
  return 0;
}

static int get_shape(lua_State *L) {
  const gp_sparse *matrix = check_self(L);
  const int64_t extents[] = {matrix->rows, matrix->columns};
  lua_createtable(L, 2, 0);
  for (int axis = 0; axis < 2; axis++) {
    lua_pushinteger(L, extents[axis]);
    lua_rawseti(L, -2, axis + 1);
  }
  return 1;
}

static int get_nonzeros(lua_State *L) {
  lua_pushinteger(L, check_self(L)->values.size);
  return 1;
}

static int get_dtype(lua_State *L) {
  lua_pushstring(L, gp_dtype_name(check_self(L)->values.dtype));
  return 1;
}

static int get_device(lua_State *L) {
  gp_lua_push_device(L, gp_sparse_device(check_self(L)));
  return 1;
}

static void release_matrix(void *payload) {
  gp_sparse_release(payload);
}

const gp_lua_class gp_lua_sparse_class = {
    .name = "Sparse",
    .description = "a sparse matrix",
    .payload_size = sizeof(gp_sparse),
    .release = release_matrix,
    .methods = (const luaL_Reg[]){{"into", into},
                                  {"add_into", add_into},
                                  {"diagonal", diagonal},
                                  {"transpose", transpose},
                                  {NULL, NULL}},
    .fields = (const luaL_Reg[]){{"shape", get_shape},
                                 {"nonzeros", get_nonzeros},
                                 {"dtype", get_dtype},
                                 {"device", get_device},
                                 {NULL, NULL}},
    .metamethods = (const luaL_Reg[]){{"__call", call}, {NULL, NULL}},
};

void gp_lua_open_sparse(lua_State *L) {
  static const luaL_Reg functions[] = {{"sparse", sparse},
                                       {"sparse_to", copy_to},
                                       {"sparse_save", save},
                                       {"sparse_entries", entries},
                                       {"sparse_dense", dense},
                                       {"load_matrix_market", load},
                                       {NULL, NULL}};
  gp_lua_add_functions(L, functions);
  gp_lua_add_class(L, &gp_lua_sparse_class);
}
