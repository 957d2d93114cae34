// Meshes.
#include "bindings/fem/mesh.h"

#include "array/copy.h"
#include "base/integer.h"
#include "bindings/core/closed.h"
#include "bindings/core/interrupt.h"

#include "base/alloc.h"
#include "bindings/core/open.h"
#include "mesh/cell_map.h"
#include "mesh/cut/cuts.h"
#include "mesh/entities.h"
#include "mesh/extents.h"
#include "mesh/voxels.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const gp_lua_class mesh_class;

gp_mesh *gp_lua_check_mesh(lua_State *L, int index) {
  return gp_lua_check_pointer(L, index, &mesh_class, "the mesh");
}

void gp_lua_push_mesh(lua_State *L, gp_mesh *mesh) {
  gp_mesh **handle = gp_lua_new(L, &mesh_class);
  *handle = gp_mesh_retain(mesh);
}

gp_mesh **gp_lua_new_mesh(lua_State *L) {
  return gp_lua_new(L, &mesh_class);
}

gp_status gp_lua_adopt_mesh(lua_State *L, gp_mesh **mesh, gp_status status) {
  if (status == GP_OK) {
    gp_lua_account(L, -1, gp_mesh_bytes(*mesh));
  } else {
    gp_mesh_release(*mesh);
    *mesh = NULL;
  }
  return status;
}

gp_mesh *gp_lua_push_mesh_copy(lua_State *L, gp_status (*make)(const gp_mesh *, gp_mesh **)) {
  const gp_mesh *mesh = gp_lua_check_mesh(L, 1);
  gp_mesh **copy = gp_lua_new_mesh(L);
  GP_LUA_CALL(L, gp_lua_adopt_mesh(L, copy, make(mesh, copy)));
  return *copy;
}

// The arguments from `first` on are cells, min and max, axis by axis.
static gp_grid check_grid(lua_State *L, int first) {
  gp_grid grid = {.dim = lua_gettop(L) >= first + 6 ? 3 : 2, .cells = {1, 1, 1}};
  for (int axis = 0; axis < grid.dim; axis++) {
    grid.cells[axis] = gp_lua_check_integer(L, first + 3 * axis, "each of cells");
    grid.min[axis] = gp_lua_check_number(L, first + 3 * axis + 1, "each of min");
    grid.max[axis] = gp_lua_check_number(L, first + 3 * axis + 2, "each of max");
  }
  return grid;
}

// mesh_box(grid...)
static int box(lua_State *L) {
  const gp_grid grid = check_grid(L, 1);
  gp_mesh **mesh = gp_lua_new_mesh(L);
  GP_LUA_CALL(L, gp_lua_adopt_mesh(L, mesh, gp_mesh_box(&grid, mesh)));
  return 1;
}

// mesh_simplex_box(grid...)
static int simplex_box(lua_State *L) {
  const gp_grid grid = check_grid(L, 1);
  gp_mesh **mesh = gp_lua_new_mesh(L);
  GP_LUA_CALL(L, gp_lua_adopt_mesh(L, mesh, gp_mesh_simplex_box(&grid, mesh)));
  return 1;
}

static gp_status mesh_voxels(gp_context *context, const gp_array *array, gp_voxels voxels,
                             gp_mesh **mesh) {
  uint8_t *filled;
  GP_TRY(GP_ALLOC(filled, array->size));
  voxels.filled = filled;
  gp_status status = gp_array_read(context, array, 0, array->size, filled);
  if (status == GP_OK) {
    status = gp_mesh_voxels(&voxels, mesh);
  }
  free(filled);
  return status;
}

// mesh_voxels(filled, grading, keeps_largest, uncut_sides, is_staircase, grid...)
static int voxels(lua_State *L) {
  const gp_voxels given = {.grid = check_grid(L, 6),
                           .is_staircase = lua_toboolean(L, 5),
                           .grading = (int)gp_lua_check_integer(L, 2, "the grading"),
                           .keeps_largest = lua_toboolean(L, 3),
                           .uncut_sides = (int)gp_lua_check_integer(L, 4, "the uncut sides")};
  const gp_array *array = gp_lua_check_array(L, 1, "the voxels");
  const int64_t *cells = given.grid.cells;
  const gp_shape shape = {given.grid.dim, {cells[0], cells[1], cells[2]}};
  if (!gp_shape_equal(&shape, &array->shape)) {
    gp_lua_raise(L, "the voxels have the shape %s, but the box has the cells %s",
                 gp_shape_describe(&array->shape).text, gp_shape_describe(&shape).text);
  }
  luaL_argcheck(L, gp_dtype_stored_as(array->dtype) == GP_U8 && array->is_contiguous, 1,
                "not contiguous u8");
  gp_mesh **mesh = gp_lua_new_mesh(L);
  GP_LUA_LONG_CALL(L,
                   gp_lua_adopt_mesh(L, mesh, mesh_voxels(gp_lua_context(L), array, given, mesh)));
  return 1;
}

// mesh_load(path, ignored_facts, merges_nodes, includes_anywhere)
static int load(lua_State *L) {
  const gp_load_options options = {(unsigned)lua_tointeger(L, 2), lua_toboolean(L, 3),
                                   lua_toboolean(L, 4) ? GP_INCLUDE_ANYWHERE
                                                       : GP_INCLUDE_WITHIN_FOLDER};
  const char *path = gp_lua_check_path(L, 1);
  gp_mesh **mesh = gp_lua_new_mesh(L);
  GP_LUA_CALL(L, gp_lua_adopt_mesh(L, mesh, gp_mesh_load(path, options, mesh)));
  return 1;
}

static int refine(lua_State *L) {
  const gp_mesh *mesh = gp_lua_check_mesh(L, 1);
  const int64_t levels =
      lua_isnoneornil(L, 2) ? 1 : gp_lua_check_integer(L, 2, "the number of refinements");
  if (levels < 0 || levels > 100) {
    gp_lua_raise_expected(L, 2, "the number of refinements", "from 0 to 100");
  }
  gp_mesh **refined = gp_lua_new_mesh(L);
  GP_LUA_LONG_CALL(L, gp_lua_adopt_mesh(L, refined, gp_mesh_refine(mesh, (int)levels, refined)));
  return 1;
}

void gp_lua_call_at(lua_State *L, int dim, const double *point, int result_count) {
  lua_pushvalue(L, 2);
  for (int axis = 0; axis < dim; axis++) {
    lua_pushnumber(L, point[axis]);
  }
  lua_call(L, dim, result_count);
  gp_lua_check_stack_alive(L);
}

static void warp_node(lua_State *L, int dim, double *node) {
  gp_lua_call_at(L, dim, node, dim);
  for (int axis = 0; axis < dim; axis++) {
    if (lua_type(L, axis - dim) != LUA_TNUMBER || !isfinite(lua_tonumber(L, axis - dim))) {
      char what[160];
      snprintf(what, sizeof what, "the warp's %c at %s", "xyz"[axis],
               gp_point_describe(dim, node).text);
      gp_lua_raise_expected(L, axis - dim, what, "a finite number");
    }
  }
  for (int axis = 0; axis < dim; axis++) {
    node[axis] = lua_tonumber(L, axis - dim);
  }
  lua_pop(L, dim);
}

static int warp(lua_State *L) {
  const gp_mesh *mesh = gp_lua_check_mesh(L, 1);
  if (!lua_isfunction(L, 2)) {
    gp_lua_raise_expected(L, 2, "the warp", "a function");
  }
  if (mesh->cuts != NULL) {
    gp_lua_raise(L, "an immersed mesh can't be warped; warp its shape, and immerse that");
  }
  gp_mesh *warped = gp_lua_push_mesh_copy(L, gp_mesh_copy);
  for (int64_t node = 0; node < warped->node_count; node++) {
    warp_node(L, warped->dim, warped->nodes + node * warped->dim);
  }
  GP_LUA_CALL(L, gp_mesh_close_gaps(warped));
  int64_t cell = 0;
  const gp_status status = gp_mesh_check_jacobians(warped, &cell);
  if (status == GP_ERROR_ARGUMENT) {
    double centre[3];
    gp_mesh_centre(mesh, cell, -1, centre);
    gp_lua_raise(L, "after the warp, the cell that was at %s %s",
                 gp_point_describe(mesh->dim, centre).text, gp_message());
  }
  GP_LUA_CALL(L, status);
  return 1;
}

static int volume(lua_State *L) {
  gp_lua_check_no_surplus(L, 0, "volume");
  const gp_mesh *mesh = gp_lua_check_mesh(L, 1);
  double value = mesh->cuts != NULL ? gp_cut_volume(mesh) : 0;
  GP_LUA_CALL(L, mesh->cuts != NULL ? GP_OK : gp_mesh_volume(mesh, &value));
  lua_pushnumber(L, value);
  return 1;
}

static int get_cells(lua_State *L) {
  lua_pushinteger(L, gp_lua_check_mesh(L, 1)->cell_count);
  return 1;
}

static int get_dim(lua_State *L) {
  lua_pushinteger(L, gp_lua_check_mesh(L, 1)->dim);
  return 1;
}

static int get_geometry_order(lua_State *L) {
  lua_pushinteger(L, gp_lua_check_mesh(L, 1)->geometry_order);
  return 1;
}

static int get_nodes(lua_State *L) {
  lua_pushinteger(L, gp_lua_check_mesh(L, 1)->node_count);
  return 1;
}

static int get_hanging_cells(lua_State *L) {
  const gp_mesh *mesh = gp_lua_check_mesh(L, 1);
  lua_Integer count = 0;
  for (int64_t cell = 0; cell < mesh->cell_count; cell++) {
    count += gp_topology_mask(mesh->topology, cell) != 0;
  }
  lua_pushinteger(L, count);
  return 1;
}

static int get_pieces(lua_State *L) {
  const gp_mesh *mesh = gp_lua_check_mesh(L, 1);
  int32_t *pieces;
  int64_t count;
  GP_LUA_CALL(L, gp_mesh_find_pieces(mesh, &pieces, &count));
  free(pieces);
  lua_pushinteger(L, count);
  return 1;
}

void *gp_lua_push_scratch(lua_State *L, int64_t bytes) {
  void *scratch = memset(lua_newuserdatauv(L, (size_t)bytes, 0), 0, (size_t)bytes);
  gp_lua_check_stack_alive(L);
  return scratch;
}

void *gp_lua_push_elements(lua_State *L, int index, gp_dtype dtype, int64_t count) {
  void *elements = gp_lua_push_scratch(L, count * (int64_t)gp_dtype_size(dtype));
  const gp_array *array = gp_lua_check_array(L, index, "the numbers");
  luaL_argcheck(L, array->dtype == dtype && array->size == count, index, "wrong dtype or size");
  GP_LUA_CALL(L, gp_array_read_all(gp_lua_context(L), array, elements));
  return elements;
}

void gp_lua_push_array_from(lua_State *L, gp_device *device, gp_dtype dtype, gp_shape shape,
                            const void *data) {
  gp_array *array = gp_lua_new_array(L);
  GP_LUA_CALL(L, gp_array_create_from(gp_lua_context(L), device, dtype, shape, data, array));
}

void gp_lua_push_point(lua_State *L, int dim, const double *point) {
  lua_createtable(L, dim, 0);
  for (int axis = 0; axis < dim; axis++) {
    lua_pushnumber(L, point[axis]);
    lua_rawseti(L, -2, axis + 1);
  }
}

static int get_bounds(lua_State *L) {
  const gp_mesh *mesh = gp_lua_check_mesh(L, 1);
  const int dim = mesh->dim;
  double min[3];
  double max[3];
  (mesh->cuts != NULL ? gp_cut_bounds : gp_mesh_bounds)(mesh, min, max);
  lua_newtable(L);
  gp_lua_push_point(L, dim, min);
  lua_setfield(L, -2, "min");
  gp_lua_push_point(L, dim, max);
  lua_setfield(L, -2, "max");
  return 1;
}

// Adds to an entry of the table on top of the stack. This runs no finaliser.
static void add_count(lua_State *L, int32_t tag, int64_t count) {
  lua_rawgeti(L, -1, tag);
  lua_pushinteger(L, lua_tointeger(L, -1) + count);
  lua_rawseti(L, -3, tag);
  lua_pop(L, 1);
}

static const char *const tag_kinds[] = {"cell", "face", "edge", "point", NULL};

gp_tag_kind gp_lua_check_tag_kind(lua_State *L, int index) {
  return (gp_tag_kind)luaL_checkoption(L, index, NULL, tag_kinds);
}

// mesh_tag_counts(mesh, kind, only_between_corners): how many of that kind carry each stored tag.
static int tag_counts(lua_State *L) {
  const gp_tag_kind kind = gp_lua_check_tag_kind(L, 2);
  const int least_dim = lua_toboolean(L, 3);
  lua_newtable(L);
  const gp_mesh *mesh = gp_lua_check_mesh(L, 1);
  for (int64_t i = 0; kind == GP_CELL_TAG && i < mesh->cell_count; i++) {
    add_count(L, mesh->cell_tags[i], 1);
  }
  for (int64_t i = 0; kind == GP_FACE_TAG && i < mesh->tagged_face_count; i++) {
    add_count(L, mesh->tagged_faces[i].tag, 1);
  }
  for (gp_cut_tagging at = {0}; kind == GP_FACE_TAG && gp_next_cut_tagging(mesh, &at);) {
    add_count(L, at.tag, 1);
  }
  for (int64_t i = 0; kind > GP_FACE_TAG && i < mesh->tagged_entity_count; i++) {
    const gp_tagged_entity tagged = mesh->tagged_entities[i];
    if (tagged.kind == kind &&
        gp_entity_dim(gp_kind_of(mesh->topology, tagged.cell), tagged.entity) >= least_dim) {
      add_count(L, tagged.tag, 1);
    }
  }
  return 1;
}

// mesh_choose_tag(mesh, kind, name): the tag that has the name, or nil, and the highest in use.
// Edges and points keep clear of each other's, and of the faces'.
static int choose_tag(lua_State *L) {
  const gp_tag_kind kind = gp_lua_check_tag_kind(L, 2);
  const char *text = gp_lua_check_string(L, 3, "the name");
  const gp_mesh *mesh = gp_lua_check_mesh(L, 1);
  int64_t highest = 0;
  for (const gp_tag_name *name = mesh->names; name < mesh->names + mesh->name_count; name++) {
    if (name->kind == kind && strcmp(name->text, text) == 0) {
      lua_pushinteger(L, name->tag);
      return 1;
    }
    highest = gp_max(highest, name->kind == kind ? name->tag : 0);
  }
  for (int64_t i = 0; kind == GP_CELL_TAG && i < mesh->cell_count; i++) {
    int32_t tag = mesh->cell_tags[i];
    for (; tag < 0; tag = mesh->overlaps[-tag - 1].earlier) {
      highest = gp_max(highest, mesh->overlaps[-tag - 1].added);
    }
    highest = gp_max(highest, tag);
  }
  for (int64_t i = 0; kind >= GP_FACE_TAG && i < mesh->tagged_face_count; i++) {
    highest = gp_max(highest, mesh->tagged_faces[i].tag);
  }
  for (int64_t i = 0; kind > GP_FACE_TAG && i < mesh->tagged_entity_count; i++) {
    highest = gp_max(highest, mesh->tagged_entities[i].tag);
  }
  lua_pushnil(L);
  lua_pushinteger(L, highest);
  return 2;
}

// mesh_kind_counts(mesh): a list with the name, plural and count of each kind of cell that it has.
static int kind_counts(lua_State *L) {
  const gp_mesh *mesh = gp_lua_check_mesh(L, 1);
  lua_Integer counts[GP_CELL_KINDS] = {0};
  for (int64_t cell = 0; cell < mesh->cell_count; cell++) {
    counts[gp_kind_of(mesh->topology, cell)]++;
  }
  lua_newtable(L);
  for (int kind = 0, listed = 0; kind < GP_CELL_KINDS; kind++) {
    if (counts[kind] > 0) {
      lua_newtable(L);
      lua_pushstring(L, gp_reference_cells[kind].name);
      lua_setfield(L, -2, "name");
      lua_pushstring(L, gp_reference_cells[kind].plural);
      lua_setfield(L, -2, "plural");
      lua_pushinteger(L, counts[kind]);
      lua_setfield(L, -2, "count");
      lua_rawseti(L, -2, ++listed);
    }
  }
  return 1;
}

// mesh_overlap(mesh, tag): the two tags that a negative one stands for.
static int overlap(lua_State *L) {
  const gp_mesh *mesh = gp_lua_check_mesh(L, 1);
  const int64_t tag = gp_lua_check_integer(L, 2, "the tag");
  luaL_argcheck(L, tag < 0 && tag >= -mesh->overlap_count, 2, "no such overlap");
  lua_pushinteger(L, mesh->overlaps[-tag - 1].earlier);
  lua_pushinteger(L, mesh->overlaps[-tag - 1].added);
  return 2;
}

// mesh_name(mesh, i): its kind, its tag and its text; or nothing past the last.
static int name(lua_State *L) {
  const gp_mesh *mesh = gp_lua_check_mesh(L, 1);
  const int64_t i = gp_lua_check_integer(L, 2, "the index");
  if (i < 1 || i > mesh->name_count) {
    return 0;
  }
  lua_pushstring(L, tag_kinds[mesh->names[i - 1].kind]);
  lua_pushinteger(L, mesh->names[i - 1].tag);
  lua_pushstring(L, mesh->names[i - 1].text);
  return 3;
}

static int facts(lua_State *L) {
  lua_pushinteger(L, gp_lua_check_mesh(L, 1)->facts);
  return 1;
}

static void release_mesh(void *payload) {
  gp_mesh_release(*(gp_mesh **)payload);
}

static const gp_lua_class mesh_class = {
    .name = "Mesh",
    .description = "a mesh",
    .payload_size = sizeof(gp_mesh *),
    .release = release_mesh,
    .methods = (const luaL_Reg[]){{"warp", warp}, {"volume", volume}, {NULL, NULL}},
    .fields = (const luaL_Reg[]){{"cells", get_cells},
                                 {"dim", get_dim},
                                 {"geometry_order", get_geometry_order},
                                 {"nodes", get_nodes},
                                 {"bounds", get_bounds},
                                 {"hanging_cells", get_hanging_cells},
                                 {"pieces", get_pieces},
                                 {NULL, NULL}},
};

void gp_lua_open_meshes(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"mesh_box", box},
      {"mesh_simplex_box", simplex_box},
      {"mesh_kind_counts", kind_counts},
      {"mesh_load", load},
      {"mesh_voxels", voxels},
      {"mesh_refine", refine},
      {"mesh_tag_counts", tag_counts},
      {"mesh_choose_tag", choose_tag},
      {"mesh_overlap", overlap},
      {"mesh_name", name},
      {"mesh_facts", facts},
      {NULL, NULL},
  };
  gp_lua_add_functions(L, functions);
  gp_lua_add_class(L, &mesh_class);
  gp_lua_open_mesh_cells(L);
}
