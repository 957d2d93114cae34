// Compiled shapes. lua/gpuport/geometry/builder.lua builds them, and tape.lua wraps them.
#include "bindings/geometry/sdf.h"
#include "array/view.h"
#include "bindings/array/array.h"
#include "bindings/core/closed.h"
#include "bindings/core/interrupt.h"
#include "bindings/core/open.h"
#include "bindings/formula/graph.h"
#include "bindings/geometry/triangles.h"
#include "geometry/cut/fractions.h"
#include "geometry/evaluate/at_points.h"
#include "geometry/evaluate/on_grid.h"
#include "geometry/evaluate/prune.h"
#include "geometry/render.h"
#include "geometry/surface.h"

static const gp_lua_class sdf_class;

static void release_sdf(void *payload) {
  gp_sdf_destroy(*(gp_sdf **)payload);
}

static gp_sdf *check_sdf_at(lua_State *L, int index, bool is_finished) {
  gp_sdf *sdf = gp_lua_check_pointer(L, index, &sdf_class, "the tape");
  if ((sdf->buffer != NULL) != is_finished) {
    gp_lua_raise(L, "the tape is %s", is_finished ? "still being built" : "already built");
  }
  return sdf;
}

const gp_sdf *gp_lua_check_sdf(lua_State *L, int index) {
  return check_sdf_at(L, index, true);
}

static gp_sdf *check_sdf(lua_State *L, bool is_finished) {
  return check_sdf_at(L, 1, is_finished);
}

// new_sdf(device, dtype, numbers)
static int create(lua_State *L) {
  const gp_dtype dtype = gp_lua_check_dtype(L, 2);
  int64_t count;
  const double *numbers = gp_lua_push_numbers(L, 3, &count);
  gp_sdf **sdf = gp_lua_new(L, &sdf_class);
  GP_LUA_CALL(L, gp_sdf_create(gp_lua_check_device(L, 1), dtype, numbers, count, sdf));
  return 1;
}

// sdf:add_mesh(mesh)
static int add_mesh(lua_State *L) {
  const gp_triangle_mesh *mesh = gp_lua_check_pointer(L, 2, &gp_lua_triangles_class, "the mesh");
  GP_LUA_CALL(L, gp_sdf_add_mesh(check_sdf(L, false), mesh));
  return 0;
}

static const gp_graph *push_graph(lua_State *L, int index) {
  return gp_lua_push_graph(L, index, gp_sdf_ops(check_sdf(L, false)->dtype));
}

// sdf:add_union(members, boxes, slope, lipschitz). A member is a record's place or a graph, and
// has six numbers in `boxes`.
static int add_union(lua_State *L) {
  luaL_checktype(L, 2, LUA_TTABLE);
  const double slope = gp_lua_check_number(L, 4, "the slope");
  const double lipschitz = gp_lua_check_number(L, 5, "the Lipschitz constant");
  int64_t count;
  const gp_bounds *boxes = (const gp_bounds *)gp_lua_push_numbers(L, 3, &count);
  count /= 6;
  gp_member *members = lua_newuserdatauv(L, (size_t)count * sizeof *members, 0);
  const int top = lua_gettop(L);
  for (int64_t i = 0; i < count; i++) {
    if (lua_rawgeti(L, 2, i + 1) == LUA_TNUMBER) {
      const int64_t record = gp_lua_check_integer(L, -1, "a record");
      GP_LUA_CALL(L, gp_sdf_primitive_member(check_sdf(L, false), record, &members[i]));
    } else {
      const gp_graph *graph = push_graph(L, -1);
      GP_LUA_CALL(L, gp_sdf_graph_member(check_sdf(L, false), graph, &members[i]));
    }
    lua_settop(L, top);
  }
  GP_LUA_CALL(L, gp_sdf_add_union(check_sdf(L, false), members, boxes, count, slope, lipschitz));
  return 0;
}

// sdf:finish(graph) gives the program's length.
static int finish(lua_State *L) {
  const gp_graph *graph = push_graph(L, 2);
  gp_sdf *sdf = check_sdf(L, false);
  GP_LUA_CALL(L, gp_sdf_finish(gp_lua_context(L), sdf, graph));
  gp_lua_account(L, 1, sdf->bytes.count);
  lua_pushinteger(L, sdf->header.value.length);
  return 1;
}

// sdf:set(first, numbers)
static int set(lua_State *L) {
  const int64_t first = gp_lua_check_integer(L, 2, "the first number's place");
  int64_t count;
  const double *numbers = gp_lua_push_numbers(L, 3, &count);
  GP_LUA_CALL(L, gp_sdf_set_numbers(gp_lua_context(L), check_sdf(L, true), first, count, numbers));
  return 0;
}

// sdf:at(points, gradients, results). Without `results`, it makes them.
static int at(lua_State *L) {
  const bool gradients = lua_toboolean(L, 3), makes_results = lua_isnoneornil(L, 4);
  lua_settop(L, 4);
  gp_array *results = makes_results ? gp_lua_new_array(L) : gp_lua_check_array(L, 4, "the output");
  const gp_array *points = gp_lua_check_array(L, 2, "the points");
  const gp_sdf *sdf = check_sdf(L, true);
  if (makes_results) {
    gp_shape shape;
    GP_LUA_CALL(L, gp_sdf_results_shape(points, gradients, &shape));
    GP_LUA_CALL(L, gp_array_create(gp_lua_context(L), sdf->device, sdf->dtype, shape, results));
  }
  if (gp_arrays_overlap(points, results)) {
    GP_LUA_CALL(L, gp_sdf_at_points(gp_lua_context(L), sdf, points, gradients, results));
  } else {
    GP_LUA_LONG_CALL(L, gp_sdf_at_points(gp_lua_context(L), sdf, points, gradients, results));
  }
  return 1;
}

// Copies a list of just `count` numbers.
static void check_numbers(lua_State *L, int index, int count, void *numbers) {
  int64_t length;
  const double *given = gp_lua_push_numbers(L, index, &length);
  if (length != count) {
    gp_lua_raise(L, "expected %d numbers, got %lld", count, (long long)length);
  }
  memcpy(numbers, given, (size_t)count * sizeof *given);
  lua_pop(L, 1);
}

gp_bounds gp_lua_check_bounds(lua_State *L, int index) {
  gp_bounds box;
  check_numbers(L, index, 6, &box);
  return box;
}

// All of a grid, or the block after the cells at `index` that has those at the next.
static gp_cell_grid opt_block(lua_State *L, int index, gp_cell_grid grid, int axes) {
  if (!lua_isnoneornil(L, index)) {
    const gp_shape skipped = gp_lua_check_shape(L, index), block = gp_lua_check_shape(L, index + 1);
    luaL_argcheck(L, skipped.axes == axes && block.axes == axes, index, "wrong axes");
    for (int axis = 0; axis < axes; axis++) {
      GP_LUA_CALL(L, gp_cell_grid_narrow(&grid, axis, skipped.extents[axis], block.extents[axis]));
    }
  }
  return grid;
}

// sdf:on_grid(box, cells, task), or for a block of them (box, cells, task, skipped, block).
static int on_grid(lua_State *L) {
  static const char *const tasks[] = {"sample", "inside", "count", NULL}; // As in gp_grid_task.
  const gp_bounds box = gp_lua_check_bounds(L, 2);
  const gp_shape cells = gp_lua_check_shape(L, 3);
  const gp_grid_task task = (gp_grid_task)luaL_checkoption(L, 4, NULL, tasks);
  gp_cell_grid grid;
  GP_LUA_CALL(L, gp_cell_grid_of(&box, &cells, &grid));
  grid = opt_block(L, 5, grid, cells.axes);
  gp_array *results = gp_lua_new_array(L);
  const gp_sdf *sdf = check_sdf(L, true);
  GP_LUA_LONG_CALL(L, gp_sdf_on_grid(gp_lua_context(L), sdf, &grid, cells.axes, task, results));
  return 1;
}

// sdf:fractions(box, cells, skipped?, block?) gives the two arrays of gp_sdf_fractions.
static int fractions(lua_State *L) {
  const gp_bounds box = gp_lua_check_bounds(L, 2);
  const gp_shape cells = gp_lua_check_shape(L, 3);
  gp_cell_grid grid;
  GP_LUA_CALL(L, gp_cell_grid_of(&box, &cells, &grid));
  const gp_cell_grid block = opt_block(L, 4, grid, cells.axes);
  gp_array *whole = gp_lua_new_array(L), *rows = gp_lua_new_array(L);
  const gp_sdf *sdf = check_sdf(L, true);
  GP_LUA_LONG_CALL(
      L, gp_sdf_fractions(gp_lua_context(L), sdf, &grid, &block, cells.axes, whole, rows));
  return 2;
}

// sdf:interval(box)
static int interval(lua_State *L) {
  const gp_bounds box = gp_lua_check_bounds(L, 2);
  const gp_sdf_block *block;
  double low, high;
  GP_LUA_CALL(L, gp_sdf_on_host(check_sdf(L, true), &block));
  GP_LUA_CALL(L, gp_bound_sdf(block, &box, &low, &high));
  lua_pushnumber(L, low);
  lua_pushnumber(L, high);
  return 2;
}

// sdf:surface(box, cells)
static int surface(lua_State *L) {
  const gp_bounds box = gp_lua_check_bounds(L, 2);
  const gp_shape cells = gp_lua_check_shape(L, 3);
  gp_triangle_mesh **mesh = gp_lua_new(L, &gp_lua_triangles_class);
  const gp_sdf *sdf = check_sdf(L, true);
  GP_LUA_LONG_CALL(L, gp_sdf_surface(gp_lua_context(L), sdf, &box, &cells, mesh));
  gp_lua_account_triangles(L, *mesh);
  return 1;
}

// render_solid(sdf, box, path, width, height, color, background, contour_step, axes). A step makes
// it a plot. With axes it takes a closed mesh in place of the sdf.
static int render(lua_State *L) {
  gp_view view = {.box = gp_lua_check_bounds(L, 2),
                  .width = gp_lua_check_integer(L, 4, "the width"),
                  .height = gp_lua_check_integer(L, 5, "the height"),
                  .is_plot = !lua_isnoneornil(L, 8),
                  .contour_step = luaL_optnumber(L, 8, 0)};
  const char *path = gp_lua_check_path(L, 3);
  check_numbers(L, 6, 3, view.color);
  check_numbers(L, 7, 3, view.background);
  const gp_sdf *sdf = NULL;
  if (lua_toboolean(L, 9)) {
    check_numbers(L, 9, 9, view.axes);
    const gp_triangle_mesh *mesh = gp_lua_check_pointer(L, 1, &gp_lua_triangles_class, "the mesh");
    view.triangles = &mesh->triangles;
  } else {
    sdf = check_sdf(L, true);
  }
  GP_LUA_LONG_CALL(L, gp_sdf_render(gp_lua_context(L), sdf, &view, path));
  return 0;
}

static const gp_lua_class sdf_class = {
    .name = "Sdf",
    .description = "a compiled shape",
    .payload_size = sizeof(gp_sdf *),
    .release = release_sdf,
    .methods = (const luaL_Reg[]){{"add_mesh", add_mesh},
                                  {"add_union", add_union},
                                  {"finish", finish},
                                  {"set", set},
                                  {"at", at},
                                  {"on_grid", on_grid},
                                  {"fractions", fractions},
                                  {"interval", interval},
                                  {"surface", surface},
                                  {NULL, NULL}},
};

void gp_lua_open_sdfs(lua_State *L) {
  static const luaL_Reg functions[] = {{"new_sdf", create}, {"render_solid", render}, {NULL, NULL}};
  gp_lua_add_functions(L, functions);
  gp_lua_add_class(L, &sdf_class);
}
