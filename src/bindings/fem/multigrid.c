// The host's part in setting up multigrid.
#include "bindings/fem/multigrid.h"

#include "base/integer.h"
#include "bindings/array/array.h"
#include "bindings/core/open.h"
#include "bindings/fem/fem.h"
#include "bindings/fem/mesh.h"
#include "bindings/solver/block_matrix.h"
#include "bindings/solver/sparse.h"
#include "fem/multigrid/mesh_level.h"
#include "fem/multigrid/rough_cells.h"
#include "fem/multigrid/supports.h"
#include "linalg/host_values.h"
#include "platform/parallel.h"

// The pointer tells the class's machinery that the object is alive.
typedef struct held_level {
  gp_mesh_level *pointer;
  gp_mesh_level value;
} held_level;

static void release_level(void *payload) {
  gp_mesh_level_release(&((held_level *)payload)->value);
}

static const gp_lua_class level_class = {
    .name = "AssembledLevel",
    .description = "a multigrid level",
    .payload_size = sizeof(held_level),
    .release = release_level,
};

static gp_mesh_level *new_level(lua_State *L) {
  held_level *held = gp_lua_new(L, &level_class);
  return held->pointer = &held->value;
}

gp_level *gp_lua_new_level(lua_State *L) {
  return &new_level(L)->level;
}

// Empties what an attempt that ran out of memory has left.
static gp_mesh_level *emptied(gp_mesh_level *level) {
  gp_mesh_level_release(level);
  return level;
}

static gp_mesh_level *check_level(lua_State *L, bool needs_matrix) {
  gp_mesh_level *level = gp_lua_check_pointer(L, 1, &level_class, "the level");
  if (needs_matrix && level->level.inverse_diagonal == NULL) {
    gp_lua_raise(L, "the level has no matrix");
  }
  return level;
}

static int64_t unknowns(const gp_level *level) {
  return level->matrix.rows * level->matrix.height;
}

int gp_lua_return_level(lua_State *L, const gp_level *level) {
  int64_t count = 0;
  for (int64_t i = 0; i < unknowns(level); i++) {
    count += level->inverse_diagonal[i] > 0;
  }
  gp_lua_account(L, -1, gp_blocks_bytes(&level->matrix) + 2 * gp_blocks_bytes(&level->restrictor));
  lua_pushinteger(L, count);
  return 2;
}

// multigrid_assemble(operator of order 1, factor, rotates, a level to fill or nil)
static int assemble(lua_State *L) {
  const gp_operator *op = gp_lua_check_operator(L, 1);
  const double factor = gp_lua_check_number(L, 2, "the factor");
  const bool rotates = lua_toboolean(L, 3);
  lua_settop(L, 4);
  gp_mesh_level *top =
      lua_isnil(L, 4) ? new_level(L) : gp_lua_check_pointer(L, 4, &level_class, "the level");
  GP_LUA_CALL(L, gp_mesh_level_assemble(gp_lua_context(L), op, factor, rotates, top));
  return gp_lua_return_level(L, &top->level);
}

// multigrid_advect(level, operator, factor)
static int advect(lua_State *L) {
  gp_mesh_level *top = check_level(L, true);
  const gp_operator *op = gp_lua_check_operator(L, 2);
  const double factor = gp_lua_check_number(L, 3, "the factor");
  GP_LUA_CALL(L, gp_mesh_level_advect(gp_lua_context(L), op, factor, top));
  return 0;
}

// multigrid_add_advection(level, upwinds)
static int add_advection(lua_State *L) {
  const gp_level *level = &check_level(L, true)->level;
  const bool upwinds = lua_toboolean(L, 2);
  gp_mesh_level *sum = new_level(L);
  GP_LUA_CALL(L, gp_level_add_advection(level, upwinds, &emptied(sum)->level));
  return gp_lua_return_level(L, &sum->level);
}

// multigrid_unrefine(level): nothing if the mesh's history has no next level.
static int unrefine(lua_State *L) {
  const gp_mesh_level *fine = check_level(L, true);
  gp_mesh_level *coarse = new_level(L);
  GP_LUA_CALL(L, gp_mesh_level_coarsen(fine, emptied(coarse)));
  return coarse->space != NULL ? gp_lua_return_level(L, &coarse->level) : 0;
}

// multigrid_unrefine_space(space, host): likewise, but a level that has no matrix, and its cells.
static int unrefine_space(lua_State *L) {
  const gp_space *fine = gp_lua_check_space(L, 1);
  gp_device *host = gp_lua_check_device(L, 2);
  const int threads = host->info.multiprocessors > 1 ? gp_thread_count() : 1;
  gp_mesh_level *coarse = new_level(L);
  GP_LUA_CALL(L, gp_mesh_level_below(threads, fine, emptied(coarse)));
  if (coarse->space == NULL) {
    return 0;
  }
  gp_cell_set **set = gp_lua_new_cell_set(L);
  GP_LUA_CALL(L, gp_cell_set_create(gp_lua_context(L), host, coarse->space,
                                    &(gp_cell_set_options){0}, set));
  return 2;
}

static gp_status restrain_by(gp_context *context, const gp_mesh_level *from,
                             const gp_sparse *matrix, const gp_periods *periods,
                             gp_mesh_level *restrained) {
  gp_csr csr = {0};
  gp_status status = gp_sparse_read(context, matrix, &csr);
  status = status == GP_OK ? gp_mesh_level_restrain(from, &csr, periods, restrained) : status;
  gp_csr_release(&csr);
  return status;
}

// multigrid_restrain(level, sparse matrix, and the 12 numbers of each periodic map)
static int restrain(lua_State *L) {
  const gp_mesh_level *from = check_level(L, true);
  const gp_sparse *matrix = gp_lua_check(L, 2, &gp_lua_sparse_class, "the matrix");
  gp_periods periods = {.count = (int)gp_min((lua_gettop(L) - 2) / 12, GP_MAX_PERIODS)};
  for (int k = 0; k < 12 * periods.count; k++) {
    periods.maps[k / 12][k / 4 % 3][k % 4] = gp_lua_check_number(L, 3 + k, "a periodic map");
  }
  gp_mesh_level *restrained = new_level(L);
  GP_LUA_CALL(L, restrain_by(gp_lua_context(L), from, matrix, &periods, emptied(restrained)));
  return gp_lua_return_level(L, &restrained->level);
}

// multigrid_aggregate(level, largest eigenvalue)
static int aggregate(lua_State *L) {
  gp_mesh_level *fine = check_level(L, true);
  const double largest = gp_lua_check_number(L, 2, "the eigenvalue");
  gp_mesh_level *coarse = new_level(L);
  GP_LUA_CALL(L, gp_mesh_level_aggregate(fine, largest, emptied(coarse)));
  return gp_lua_return_level(L, &coarse->level);
}

// multigrid_split(level)
static int split(lua_State *L) {
  const gp_level *fine = &check_level(L, true)->level;
  luaL_argcheck(L, fine->matrix.height == 1, 1, "its nodes have several unknowns");
  gp_mesh_level *coarse = new_level(L);
  GP_LUA_CALL(L, gp_level_split(fine, &emptied(coarse)->level));
  return gp_lua_return_level(L, &coarse->level);
}

// multigrid_invert(level)
static int invert(lua_State *L) {
  const gp_mesh_level *fine = check_level(L, true);
  gp_mesh_level *last = new_level(L);
  GP_LUA_CALL(L, gp_level_invert(&fine->level, &emptied(last)->level));
  return gp_lua_return_level(L, &last->level);
}

// multigrid_upload(level, device, dtype, which): a matrix, and its rows.
static int upload(lua_State *L) {
  static const char *const names[] = {"matrix", "prolongator", "restrictor", NULL};
  const int which = luaL_checkoption(L, 4, NULL, names);
  const gp_level *level = &check_level(L, false)->level;
  const gp_blocks *parts[] = {&level->matrix, &level->prolongator, &level->restrictor};
  if (parts[which]->starts == NULL) {
    gp_lua_raise(L, "the level has no %s", names[which]);
  }
  gp_device *device = gp_lua_check_device(L, 2);
  const gp_dtype dtype = gp_lua_check_dtype(L, 3);
  gp_lua_push_blocks(L, device, dtype, parts[which]);
  lua_pushinteger(L, parts[which]->rows * parts[which]->height);
  return 2;
}

// multigrid_inverse_diagonal(level, device, dtype)
static int inverse_diagonal(lua_State *L) {
  const gp_level *level = &check_level(L, true)->level;
  gp_device *device = gp_lua_check_device(L, 2);
  const gp_dtype dtype = gp_lua_check_dtype(L, 3) == GP_F32 ? GP_F32 : GP_F64;
  gp_array *array = gp_lua_new_array(L);
  GP_LUA_CALL(L,
              gp_array_from_wide(gp_lua_context(L), device, dtype, gp_vector_shape(unknowns(level)),
                                 level->inverse_diagonal, array));
  return 1;
}

// A string with a byte for each cell.
static const uint8_t *check_flags(lua_State *L, int index, const gp_space *space) {
  size_t count = 0;
  const char *flags = lua_type(L, index) == LUA_TSTRING ? lua_tolstring(L, index, &count) : NULL;
  luaL_argcheck(L, (int64_t)count == space->mesh->cell_count, index, "not one flag for each cell");
  return (const uint8_t *)flags;
}

// multigrid_cell_nodes(space): the most that a cell has.
static int cell_nodes(lua_State *L) {
  lua_pushinteger(L, gp_space_nodes_per_cell(gp_lua_check_space(L, 1)));
  return 1;
}

// multigrid_cells_around(space, device, flags): a set of cells.
static int cells_around(lua_State *L) {
  gp_space *space = gp_lua_check_space(L, 1);
  gp_device *device = gp_lua_check_device(L, 2);
  const uint8_t *rough = check_flags(L, 3, space);
  gp_cell_set **set = gp_lua_new_cell_set(L);
  GP_LUA_CALL(L, gp_cells_around(gp_lua_context(L), device, space, rough, set));
  return 1;
}

// multigrid_invert_on_cells(operator, flags, device, more diagonal or nil): a matrix, and its
// diagonal.
static int invert_on_cells(lua_State *L) {
  gp_device *device = gp_lua_check_device(L, 3);
  double *more = NULL;
  int64_t more_count = 0;
  if (!lua_isnoneornil(L, 4)) {
    more_count = gp_lua_check_array(L, 4, "the diagonal")->size;
    more = gp_lua_push_elements(L, 4, GP_F64, more_count);
  }
  gp_blocks *inverse = &new_level(L)->level.matrix;
  const int holder = lua_gettop(L);
  const gp_operator *op = gp_lua_check_operator(L, 1);
  luaL_argcheck(L, op->integral_count > 0, 1, "it has no integrals");
  const gp_space *space = op->integrals[0].block->space;
  luaL_argcheck(L, more == NULL || more_count == space->node_count * space->components, 4,
                "not a field");
  const uint8_t *rough = check_flags(L, 2, space);
  lua_toclose(L, holder);
  GP_LUA_CALL(L, (gp_blocks_release(inverse),
                  gp_invert_on_cells(gp_lua_context(L), op, rough, more, inverse)));
  const int64_t side = inverse->height, count = inverse->rows * side;
  double *diagonal = gp_lua_push_scratch(L, count * (int64_t)sizeof *diagonal);
  for (int64_t i = 0; i < count; i++) {
    const double *block = gp_find_block(inverse, i / side, i / side);
    diagonal[i] = block != NULL ? block[i % side * (side + 1)] : 0;
  }
  gp_lua_push_blocks(L, device, GP_F64, inverse);
  gp_lua_push_array_from(L, device, GP_F64, gp_vector_shape(count), diagonal);
  return 2;
}

// fem_check_supports(space, flags of the anchored cells, rotates)
static int check_supports(lua_State *L) {
  const gp_space *space = gp_lua_check_space(L, 1);
  const uint8_t *anchored = check_flags(L, 2, space);
  GP_LUA_CALL(L, gp_check_supports(space, anchored, lua_toboolean(L, 3)));
  return 0;
}

// fem_label_pieces(space, flags of the anchored cells, device)
static int label_pieces(lua_State *L) {
  const gp_space *space = gp_lua_check_space(L, 1);
  const uint8_t *anchored = check_flags(L, 2, space);
  gp_device *device = gp_lua_check_device(L, 3);
  int32_t *labels = gp_lua_push_scratch(L, space->node_count * (int64_t)sizeof *labels);
  GP_LUA_CALL(L, gp_label_pieces(space, anchored, labels));
  gp_lua_push_array_from(L, device, GP_I32, gp_vector_shape(space->node_count), labels);
  return 1;
}

void gp_lua_open_multigrid(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"multigrid_assemble", assemble},
      {"multigrid_advect", advect},
      {"multigrid_add_advection", add_advection},
      {"multigrid_unrefine", unrefine},
      {"multigrid_unrefine_space", unrefine_space},
      {"multigrid_aggregate", aggregate},
      {"multigrid_restrain", restrain},
      {"fem_label_pieces", label_pieces},
      {"multigrid_split", split},
      {"multigrid_invert", invert},
      {"multigrid_upload", upload},
      {"multigrid_inverse_diagonal", inverse_diagonal},
      {"multigrid_cell_nodes", cell_nodes},
      {"multigrid_cells_around", cells_around},
      {"multigrid_invert_on_cells", invert_on_cells},
      {"fem_check_supports", check_supports},
      {NULL, NULL},
  };
  gp_lua_add_functions(L, functions);
  gp_lua_add_class(L, &level_class);
}
