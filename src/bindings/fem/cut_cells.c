// Immersed meshes. lua/gpuport/mesh/immersed.lua and fem/cut wrap these.
#include "bindings/array/array.h"
#include "bindings/core/interrupt.h"
#include "bindings/fem/fem.h"
#include "bindings/fem/mesh.h"
#include "bindings/geometry/sdf.h"
#include "bindings/solver/sparse.h"
#include "fem/element/at_anchors.h"
#include "fem/form/ghost_penalty.h"
#include "fem/space/anchors.h"
#include "geometry/cut/immerse.h"
#include "geometry/evaluate/on_grid.h"
#include "mesh/cut/neighbours.h"

static const gp_mesh *check_immersed(lua_State *L, int index) {
  const gp_mesh *mesh = gp_lua_check_mesh(L, index);
  luaL_argcheck(L, mesh->cuts != NULL, index, "not immersed");
  return mesh;
}

// The first arguments are the SDF, the box and its cells. The SDF is left to the caller.
static gp_immersion check_grid(lua_State *L, gp_shape *cells) {
  const gp_bounds box = gp_lua_check_bounds(L, 2);
  *cells = gp_lua_check_shape(L, 3);
  gp_immersion immersion = {.axes = cells->axes};
  GP_LUA_CALL(L, gp_cell_grid_of(&box, cells, &immersion.grid));
  return immersion;
}

// mesh_touched_cells(sdf, box, cells, host): a mask.
static int touched_cells(lua_State *L) {
  gp_shape cells;
  gp_immersion immersion = check_grid(L, &cells);
  gp_device *host = gp_lua_check_device(L, 4);
  uint8_t *flags =
      gp_lua_push_scratch(L, gp_cell_number(&immersion.grid, immersion.grid.cells[0], 0, 0));
  immersion.sdf = gp_lua_check_sdf(L, 1);
  GP_LUA_LONG_CALL(L, gp_find_touched_cells(&immersion, flags));
  gp_lua_push_array_from(L, host, GP_U8, cells, flags);
  return 1;
}

// mesh_immerse(sdf, box, cells, host, background, the part's box, uncut sides, coarser or nil):
// the mesh, and a flag for each of the background's cells that it has.
static int immerse(lua_State *L) {
  gp_shape cells;
  gp_immersion immersion = check_grid(L, &cells);
  gp_device *host = gp_lua_check_device(L, 4);
  immersion.part = gp_lua_check_bounds(L, 6);
  immersion.uncut_sides = (int)gp_lua_check_in_range(L, 7, "the uncut sides", 0, 63);
  const int64_t count = gp_lua_check_mesh(L, 5)->cell_count;
  const bool has_coarser = !lua_isnoneornil(L, 8);
  uint8_t *kept = gp_lua_push_scratch(L, count);
  gp_mesh **mesh = gp_lua_new_mesh(L);
  const gp_mesh *background = gp_lua_check_mesh(L, 5);
  immersion.coarser = has_coarser ? check_immersed(L, 8) : NULL;
  immersion.sdf = gp_lua_check_sdf(L, 1);
  GP_LUA_LONG_CALL(L, gp_lua_adopt_mesh(L, mesh, gp_immerse(&immersion, background, kept, mesh)));
  gp_lua_push_array_from(L, host, GP_U8, gp_vector_shape(count), kept);
  return 2;
}

// mesh_gaps(mesh, cosine, width): the cells beside gaps, and a place in one.
static int gaps(lua_State *L) {
  const double cosine = gp_lua_check_number(L, 2, "the cosine");
  const double width = gp_lua_check_number(L, 3, "the width");
  bool *flags = gp_lua_push_scratch(L, check_immersed(L, 1)->cell_count);
  lua_newtable(L);
  const gp_mesh *mesh = check_immersed(L, 1);
  double place[3];
  GP_LUA_CALL(L, gp_find_gaps(mesh, cosine, width, flags, place));
  for (int64_t cell = 0, count = 0; cell < mesh->cell_count; cell++) {
    if (flags[cell]) {
      lua_pushinteger(L, cell + 1);
      lua_rawseti(L, -2, ++count);
    }
  }
  gp_lua_push_point(L, mesh->dim, place);
  return 2;
}

// mesh_hollows(mesh, device): what gp_find_hollows gives, and the centre of the cell with most.
static int hollows(lua_State *L) {
  gp_device *device = gp_lua_check_device(L, 2);
  const int64_t count = check_immersed(L, 1)->cell_count;
  double *turns = gp_lua_push_scratch(L, count * (int64_t)sizeof *turns);
  GP_LUA_CALL(L, gp_find_hollows(check_immersed(L, 1), turns));
  gp_lua_push_array_from(L, device, GP_F64, gp_vector_shape(count), turns);
  int64_t worst = 0;
  for (int64_t cell = 0; cell < count; cell++) {
    worst = turns[cell] > turns[worst] ? cell : worst;
  }
  gp_cell_box box = gp_box_of_cell(check_immersed(L, 1), worst);
  for (int axis = 0; axis < 3; axis++) {
    box.low[axis] += box.size[axis] / 2;
  }
  gp_lua_push_point(L, check_immersed(L, 1)->dim, box.low);
  return 2;
}

// mesh_cut_measures(mesh, device): rows with each cell's volume, its fraction, that of its root,
// and its overhang.
static int measures(lua_State *L) {
  gp_device *device = gp_lua_check_device(L, 2);
  const int64_t count = check_immersed(L, 1)->cell_count;
  double *rows = gp_lua_push_scratch(L, 4 * count * (int64_t)sizeof *rows);
  const gp_mesh *mesh = check_immersed(L, 1);
  for (int64_t cell = 0; cell < count; cell++) {
    const gp_cell_box box = gp_box_of_cell(mesh, cell);
    const gp_cell_cut *cut = &mesh->cuts->cells[cell];
    rows[cell] = gp_box_volume(&box);
    rows[count + cell] = cut->fraction;
    rows[2 * count + cell] = cut->root >= 0 ? mesh->cuts->cells[cut->root].fraction : 0;
    rows[3 * count + cell] = cut->overhang;
  }
  gp_lua_push_array_from(L, device, GP_F64, (gp_shape){2, {4, count}}, rows);
  return 1;
}

// Numbers at the points of the immersed set that is the first argument.
typedef struct at_points {
  gp_shape shape;
  gp_device *device;
  int64_t cells;
  int dim;
} at_points;

static at_points check_at_points(lua_State *L, int index, const char *what) {
  const gp_array *given = gp_lua_check_array(L, index, what);
  const gp_shape shape = given->shape;
  gp_device *device = gp_array_device(given);
  const gp_cell_set *set = gp_lua_check_cell_set(L, 1);
  luaL_argcheck(L, set->space->mesh->cuts != NULL && shape.axes == 4, 1, "not immersed");
  return (at_points){shape, device, set->count, set->space->mesh->dim};
}

// fem_anchor_points(set, coordinates): their anchors.
static int anchor_points(lua_State *L) {
  const at_points given = check_at_points(L, 2, "the points");
  const int64_t points = given.shape.extents[2];
  double *moved = gp_lua_push_elements(L, 2, GP_F64, given.dim * given.cells * points);
  GP_LUA_LONG_CALL(L, gp_anchor_points(gp_lua_check_cell_set(L, 1), (int)points, moved));
  gp_lua_push_array_from(L, given.device, GP_F64, given.shape, moved);
  return 1;
}

// fem_at_anchors(set, anchors, a field's values or gradients at the Gauss points)
static int at_anchors(lua_State *L) {
  const at_points given = check_at_points(L, 3, "the values");
  const int64_t scalars = given.shape.extents[0];
  const int64_t count = given.cells * gp_point_stride(gp_lua_check_cell_set(L, 1), GP_GAUSS);
  const double *anchors = gp_lua_push_elements(L, 2, GP_F64, given.dim * count);
  double *values = gp_lua_push_elements(L, 3, GP_F64, scalars * count);
  gp_interpolate_to_anchors(gp_lua_check_cell_set(L, 1), anchors, scalars, values);
  gp_lua_push_array_from(L, given.device, GP_F64, given.shape, values);
  return 1;
}

// fem_anchor_nodes(space, points): their anchors.
static int anchor_nodes(lua_State *L) {
  gp_device *device = gp_array_device(gp_lua_check_array(L, 2, "the points"));
  const gp_space *space = gp_lua_check_space(L, 1);
  luaL_argcheck(L, space->mesh->cuts != NULL, 1, "not immersed");
  const gp_shape shape = {2, {space->node_count, space->mesh->dim}};
  double *moved = gp_lua_push_elements(L, 2, GP_F64, shape.extents[0] * shape.extents[1]);
  GP_LUA_CALL(L, gp_anchor_nodes(gp_lua_check_space(L, 1), moved));
  gp_lua_push_array_from(L, device, GP_F64, shape, moved);
  return 1;
}

// fem_are_immersed(set)
static int are_immersed(lua_State *L) {
  lua_pushboolean(L, gp_lua_check_cell_set(L, 1)->space->mesh->cuts != NULL);
  return 1;
}

static gp_status make_penalty(gp_context *context, const gp_space *space, const double *weights,
                              gp_device *device, gp_sparse *matrix) {
  gp_csr csr = {0};
  gp_status status = gp_ghost_penalty(space, weights, &csr);
  status = status == GP_OK ? gp_sparse_create(context, device, GP_F64, &csr, matrix) : status;
  gp_csr_release(&csr);
  return status;
}

// fem_ghost_penalty(space, weights): a matrix on their device.
static int ghost_penalty(lua_State *L) {
  const double *weights =
      gp_lua_push_elements(L, 2, GP_F64, 2 * gp_lua_check_space(L, 1)->mesh->cell_count);
  gp_device *device = gp_array_device(gp_lua_check_array(L, 2, "the weights"));
  gp_sparse *matrix = gp_lua_new(L, &gp_lua_sparse_class);
  GP_LUA_CALL(L,
              make_penalty(gp_lua_context(L), gp_lua_check_space(L, 1), weights, device, matrix));
  return 1;
}

// fem_ghost_differences(space, device, is_damped)
static int ghost_differences(lua_State *L) {
  gp_device *device = gp_lua_check_device(L, 2);
  const bool is_damped = lua_toboolean(L, 3);
  gp_sparse *matrix = gp_lua_new(L, &gp_lua_sparse_class);
  gp_array *rows = gp_lua_new_array(L);
  GP_LUA_CALL(L, gp_ghost_differences(gp_lua_context(L), gp_lua_check_space(L, 1), is_damped,
                                      device, matrix, rows));
  return 2;
}

// fem_add_ghost_penalty(operator, weights)
static int add_ghost_penalty(lua_State *L) {
  const gp_operator *op = gp_lua_check_operator(L, 1);
  luaL_argcheck(L, op->integral_count > 0, 1, "it has no integrals");
  const double *weights =
      gp_lua_push_elements(L, 2, GP_F64, 2 * op->integrals->block->space->mesh->cell_count);
  GP_LUA_CALL(
      L, gp_operator_add_ghost_penalty(gp_lua_context(L), gp_lua_check_operator(L, 1), weights));
  return 0;
}

void gp_lua_open_cut_cells(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"mesh_touched_cells", touched_cells},
      {"mesh_immerse", immerse},
      {"mesh_gaps", gaps},
      {"mesh_hollows", hollows},
      {"mesh_cut_measures", measures},
      {"fem_anchor_points", anchor_points},
      {"fem_at_anchors", at_anchors},
      {"fem_anchor_nodes", anchor_nodes},
      {"fem_are_immersed", are_immersed},
      {"fem_ghost_penalty", ghost_penalty},
      {"fem_ghost_differences", ghost_differences},
      {"fem_add_ghost_penalty", add_ghost_penalty},
      {NULL, NULL},
  };
  gp_lua_add_functions(L, functions);
}
