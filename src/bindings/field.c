// Compiled shapes. lua/gpuport/geometry/builder.lua builds them, and tape.lua wraps them.
#include "array/view.h"
#include "bindings/array.h"
#include "bindings/closed.h"
#include "bindings/graph.h"
#include "bindings/interrupt.h"
#include "bindings/open.h"
#include "bindings/triangles.h"
#include "geometry/at_points.h"
#include "geometry/on_grid.h"
#include "geometry/prune.h"
#include "geometry/render.h"
#include "geometry/surface.h"

static const gp_lua_class field_class;

static void release_field(void *payload) {
  gp_field_destroy(*(gp_field **)payload);
}

// Ask after whatever may allocate Lua memory, since a finaliser could free it.
static gp_field *check_field(lua_State *L, bool is_finished) {
  gp_field *field = gp_lua_check_pointer(L, 1, &field_class, "the tape");
  if ((field->buffer != NULL) != is_finished) {
    gp_lua_raise(L, "the tape is %s", is_finished ? "still being built" : "already built");
  }
  return field;
}

// new_field(device, dtype, numbers)
static int create(lua_State *L) {
  const gp_dtype dtype = gp_lua_check_dtype(L, 2);
  int64_t count;
  const double *numbers = gp_lua_push_numbers(L, 3, &count);
  gp_field **field = gp_lua_new(L, &field_class);
  GP_LUA_CALL(L, gp_field_create(gp_lua_check_device(L, 1), dtype, numbers, count, field));
  return 1;
}

// field:add_mesh(mesh)
static int add_mesh(lua_State *L) {
  const gp_triangle_mesh *mesh = gp_lua_check_pointer(L, 2, &gp_lua_triangles_class, "the mesh");
  GP_LUA_CALL(L, gp_field_add_mesh(check_field(L, false), mesh));
  return 0;
}

static const gp_graph *push_graph(lua_State *L, int index) {
  return gp_lua_push_graph(L, index, gp_field_ops(check_field(L, false)->dtype));
}

// field:add_union(members, boxes, slope, lipschitz). A member is a record's place or a graph, and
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
      GP_LUA_CALL(L, gp_field_primitive_member(check_field(L, false), record, &members[i]));
    } else {
      const gp_graph *graph = push_graph(L, -1);
      GP_LUA_CALL(L, gp_field_graph_member(check_field(L, false), graph, &members[i]));
    }
    lua_settop(L, top);
  }
  GP_LUA_CALL(L,
              gp_field_add_union(check_field(L, false), members, boxes, count, slope, lipschitz));
  return 0;
}

// field:finish(graph) gives the program's length.
static int finish(lua_State *L) {
  const gp_graph *graph = push_graph(L, 2);
  gp_field *field = check_field(L, false);
  GP_LUA_CALL(L, gp_field_finish(gp_lua_context(L), field, graph));
  gp_lua_account(L, 1, field->bytes.capacity);
  lua_pushinteger(L, field->header.value.length);
  return 1;
}

// field:set(first, numbers)
static int set(lua_State *L) {
  const int64_t first = gp_lua_check_integer(L, 2, "the first number's place");
  int64_t count;
  const double *numbers = gp_lua_push_numbers(L, 3, &count);
  GP_LUA_CALL(L,
              gp_field_set_numbers(gp_lua_context(L), check_field(L, true), first, count, numbers));
  return 0;
}

// field:at(points, gradients, results). Without `results`, it makes them.
static int at(lua_State *L) {
  const bool gradients = lua_toboolean(L, 3), makes_results = lua_isnoneornil(L, 4);
  lua_settop(L, 4);
  gp_array *results = makes_results ? gp_lua_new_array(L) : gp_lua_check_array(L, 4, "the output");
  const gp_array *points = gp_lua_check_array(L, 2, "the points");
  const gp_field *field = check_field(L, true);
  if (makes_results) {
    gp_shape shape;
    GP_LUA_CALL(L, gp_field_results_shape(points, gradients, &shape));
    GP_LUA_CALL(L, gp_array_create(gp_lua_context(L), field->device, field->dtype, shape, results));
  }
  if (gp_arrays_overlap(points, results)) {
    GP_LUA_CALL(L, gp_field_at_points(gp_lua_context(L), field, points, gradients, results));
  } else {
    GP_LUA_LONG_CALL(L, gp_field_at_points(gp_lua_context(L), field, points, gradients, results));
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

// The three low ends, then the three high ones.
static gp_bounds check_box(lua_State *L) {
  gp_bounds box;
  check_numbers(L, 2, 6, &box);
  return box;
}

// field:on_grid(box, cells, task), or for a block of them (box, cells, task, skipped, block).
static int on_grid(lua_State *L) {
  static const char *const tasks[] = {"sample", "inside", "count", NULL}; // As in gp_grid_task.
  const gp_bounds box = check_box(L);
  const gp_shape cells = gp_lua_check_shape(L, 3);
  const gp_grid_task task = (gp_grid_task)luaL_checkoption(L, 4, NULL, tasks);
  gp_cell_grid grid;
  GP_LUA_CALL(L, gp_cell_grid_of(&box, &cells, &grid));
  if (!lua_isnoneornil(L, 5)) {
    const gp_shape skipped = gp_lua_check_shape(L, 5), block = gp_lua_check_shape(L, 6);
    luaL_argcheck(L, skipped.axes == cells.axes && block.axes == cells.axes, 5, "wrong axes");
    for (int axis = 0; axis < cells.axes; axis++) {
      GP_LUA_CALL(L, gp_cell_grid_narrow(&grid, axis, skipped.extents[axis], block.extents[axis]));
    }
  }
  gp_array *results = gp_lua_new_array(L);
  const gp_field *field = check_field(L, true);
  GP_LUA_LONG_CALL(L, gp_field_on_grid(gp_lua_context(L), field, &grid, cells.axes, task, results));
  return 1;
}

// field:interval(box)
static int interval(lua_State *L) {
  const gp_bounds box = check_box(L);
  const gp_field_block *block;
  double low, high;
  GP_LUA_CALL(L, gp_field_on_host(check_field(L, true), &block));
  GP_LUA_CALL(L, gp_bound_field(block, &box, &low, &high));
  lua_pushnumber(L, low);
  lua_pushnumber(L, high);
  return 2;
}

// field:surface(box, cells)
static int surface(lua_State *L) {
  const gp_bounds box = check_box(L);
  const gp_shape cells = gp_lua_check_shape(L, 3);
  gp_triangle_mesh **mesh = gp_lua_new(L, &gp_lua_triangles_class);
  const gp_field *field = check_field(L, true);
  GP_LUA_LONG_CALL(L, gp_field_surface(gp_lua_context(L), field, &box, &cells, mesh));
  gp_lua_account_triangles(L, *mesh);
  return 1;
}

// field:render(box, path, width, height, color, background, contour_step). A step makes it a plot.
static int render(lua_State *L) {
  gp_view view = {.box = check_box(L),
                  .width = gp_lua_check_integer(L, 4, "the width"),
                  .height = gp_lua_check_integer(L, 5, "the height"),
                  .is_plot = !lua_isnoneornil(L, 8),
                  .contour_step = luaL_optnumber(L, 8, 0)};
  const char *path = gp_lua_check_path(L, 3);
  check_numbers(L, 6, 3, view.color);
  check_numbers(L, 7, 3, view.background);
  const gp_field *field = check_field(L, true);
  GP_LUA_LONG_CALL(L, gp_field_render(gp_lua_context(L), field, &view, path));
  return 0;
}

static const gp_lua_class field_class = {
    .name = "Field",
    .description = "a compiled shape",
    .payload_size = sizeof(gp_field *),
    .release = release_field,
    .methods = (const luaL_Reg[]){{"add_mesh", add_mesh},
                                  {"add_union", add_union},
                                  {"finish", finish},
                                  {"set", set},
                                  {"at", at},
                                  {"on_grid", on_grid},
                                  {"interval", interval},
                                  {"surface", surface},
                                  {"render", render},
                                  {NULL, NULL}},
};

void gp_lua_open_fields(lua_State *L) {
  static const luaL_Reg functions[] = {{"new_field", create}, {NULL, NULL}};
  gp_lua_add_functions(L, functions);
  gp_lua_add_class(L, &field_class);
}
