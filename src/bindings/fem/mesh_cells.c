// Choosing, tagging and inspecting the cells and faces of meshes. Lua counts cells from 1, and
// knows a face as 6 * cell + side, and an edge or a vertex as 27 * cell + entity, with the cell
// counted from 0.
#include "base/integer.h"
#include "bindings/array/array.h"
#include "bindings/core/interrupt.h"
#include "bindings/fem/mesh.h"
#include "mesh/cell_map.h"
#include "mesh/cut/tagging.h"
#include "mesh/entities.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

// Every number is true to Lua, so a formula that lacks its comparison would match everywhere.
static bool pop_truth(lua_State *L, int dim, const double *centre) {
  if (!lua_isboolean(L, -1) && !lua_isnil(L, -1)) {
    char what[160];
    snprintf(what, sizeof what, "the function's result at %s", gp_point_describe(dim, centre).text);
    gp_lua_raise_expected(L, -1, what, "true or false");
  }
  const bool result = lua_toboolean(L, -1);
  lua_pop(L, 1);
  return result;
}

static bool is_true_at(lua_State *L, const gp_mesh *mesh, const double *centre) {
  gp_lua_call_at(L, mesh->dim, centre, 1);
  return pop_truth(L, mesh->dim, centre);
}

// The test gets x, y, z and the outward normal, with zeros across a plane.
static bool is_true_on_surface(void *L, const double *point, const double *normal) {
  const int dim = gp_lua_check_mesh(L, 1)->dim;
  const double both[6] = {point[0],  point[1],  dim == 3 ? point[2] : 0,
                          normal[0], normal[1], dim == 3 ? normal[2] : 0};
  gp_lua_call_at(L, 6, both, 1);
  return pop_truth(L, dim, point);
}

static bool matches(lua_State *L, const gp_mesh *mesh, int64_t cell, int side) {
  double centre[3];
  gp_mesh_centre(mesh, cell, side, centre);
  return is_true_at(L, mesh, centre);
}

// Adds to the list on top of the stack. This runs no finaliser.
static void append(lua_State *L, lua_Integer *count, int64_t value) {
  lua_pushinteger(L, value);
  lua_rawseti(L, -2, ++*count);
}

// mesh_select_cells(mesh, test): those at whose centre the test is true.
static int select_cells(lua_State *L) {
  lua_newtable(L);
  const gp_mesh *mesh = gp_lua_check_mesh(L, 1);
  lua_Integer count = 0;
  for (int64_t cell = 0; cell < mesh->cell_count; cell++) {
    if (matches(L, mesh, cell, -1)) {
      append(L, &count, cell + 1);
    }
  }
  return 1;
}

// mesh_select_faces(mesh, test, is_interior): likewise, on the boundary or else off it.
static int select_faces(lua_State *L) {
  const gp_mesh *mesh = gp_lua_check_mesh(L, 1);
  const gp_side_role wanted = lua_toboolean(L, 3) ? GP_SIDE_FIRST : GP_SIDE_BOUNDARY;
  const int sides = 2 * mesh->dim;
  uint8_t *roles = gp_lua_push_scratch(L, mesh->cell_count * sides);
  GP_LUA_CALL(L, gp_topology_side_roles(mesh->topology, roles));
  lua_newtable(L);
  gp_lua_check_stack_alive(L);
  lua_Integer count = 0;
  for (int64_t i = 0; i < mesh->cell_count * sides; i++) {
    if (roles[i] == wanted && matches(L, mesh, i / sides, (int)(i % sides))) {
      append(L, &count, 6 * (i / sides) + i % sides);
    }
  }
  return 1;
}

// An edge must match at both its ends as well, or those that cross a line would be taken for it.
static bool entity_matches(lua_State *L, const gp_mesh *mesh, int64_t cell, int entity) {
  const gp_cell_kind kind = gp_kind_of(mesh->topology, cell);
  const int dim = gp_entity_dim(kind, entity);
  for (int end = 0; end <= dim; end++) {
    if (!is_true_at(L, mesh, gp_mesh_corner(mesh, cell, gp_entity_corner(kind, entity, end)))) {
      return false;
    }
  }
  double place[3], middle[3];
  gp_entity_middle(kind, entity, place);
  gp_mesh_map_point(mesh, cell, place, middle);
  return dim == 0 || is_true_at(L, mesh, middle);
}

// mesh_select_entities(mesh, test, kind): likewise the edges or the vertices that don't hang.
static int select_entities(lua_State *L) {
  const int dim = gp_lua_check_tag_kind(L, 3) == GP_EDGE_TAG;
  const gp_mesh *mesh = gp_lua_check_mesh(L, 1);
  bool *is_seen = gp_lua_push_scratch(L, mesh->topology->entity_count);
  lua_newtable(L);
  gp_lua_check_stack_alive(L);
  lua_Integer count = 0;
  for (int64_t cell = 0; cell < mesh->cell_count; cell++) {
    const gp_cell_kind kind = gp_kind_of(mesh->topology, cell);
    for (int entity = 0; entity < gp_reference_cells[kind].entity_count; entity++) {
      bool *seen = &is_seen[gp_cell_entities(mesh->topology, cell)[entity]];
      if (gp_entity_dim(kind, entity) == dim && !*seen &&
          !gp_mesh_entity_hangs(mesh, cell, entity)) {
        *seen = true;
        if (entity_matches(L, mesh, cell, entity)) {
          append(L, &count, GP_MAX_ENTITIES * cell + entity);
        }
      }
    }
  }
  return 1;
}

// mesh_tagged_faces(mesh): two lists, of faces and of their tags. An interior face f is -1 - f.
static int tagged_faces(lua_State *L) {
  const gp_mesh *mesh = gp_lua_check_mesh(L, 1);
  const int64_t sides = 2 * (int64_t)mesh->dim;
  uint8_t *roles = gp_lua_push_scratch(L, mesh->cell_count * sides);
  GP_LUA_CALL(L, gp_topology_side_roles(mesh->topology, roles));
  lua_newtable(L);
  lua_newtable(L);
  gp_lua_check_stack_alive(L);
  for (int64_t i = 0; i < mesh->tagged_face_count; i++) {
    const gp_tagged_face *face = &mesh->tagged_faces[i];
    const int64_t number = 6 * (int64_t)face->cell + face->side;
    const bool is_boundary = roles[face->cell * sides + face->side] == GP_SIDE_BOUNDARY;
    lua_pushinteger(L, is_boundary ? number : -1 - number);
    lua_rawseti(L, -3, i + 1);
    lua_pushinteger(L, face->tag);
    lua_rawseti(L, -2, i + 1);
  }
  lua_Integer count = 0;
  for (gp_cut_tagging at = {0}; gp_next_cut_tagging(mesh, &at);) {
    append(L, &count, at.tag);
    lua_pushinteger(L, at.cell << 8 | at.face);
    lua_rawseti(L, -3, count);
  }
  return 2;
}

static int64_t check_cell(lua_State *L, int index, const gp_mesh *mesh) {
  const int64_t number = gp_lua_check_integer(L, index, "a cell's number");
  if (number < 1 || number > mesh->cell_count) {
    gp_lua_raise(L, "there is no cell %lld: the mesh has cells 1 to %lld", (long long)number,
                 (long long)mesh->cell_count);
  }
  return number - 1;
}

// A flag for each cell, from the list at index 2.
static bool *push_cell_flags(lua_State *L, const gp_mesh *mesh) {
  luaL_checktype(L, 2, LUA_TTABLE);
  bool *flags = gp_lua_push_scratch(L, mesh->cell_count);
  for (lua_pushnil(L); lua_next(L, 2) != 0; lua_pop(L, 1)) {
    if (!lua_isinteger(L, -2)) {
      gp_lua_raise_expected(L, -2, "each key in a list of cells", "an integer");
    }
    flags[check_cell(L, lua_gettop(L), mesh)] = true;
  }
  return flags;
}

// mesh_refine_cells(mesh, cells)
static int refine_cells(lua_State *L) {
  const gp_mesh *mesh = gp_lua_check_mesh(L, 1);
  bool *splits = push_cell_flags(L, mesh);
  gp_mesh **refined = gp_lua_new_mesh(L);
  GP_LUA_LONG_CALL(L, gp_lua_adopt_mesh(L, refined, gp_mesh_refine_cells(mesh, splits, refined)));
  return 1;
}

// Pushes a copy of the mesh in which the tag at index 3 has the name at index 4, if there is one.
static gp_mesh *push_with_group(lua_State *L, gp_tag_kind kind, int32_t *tag) {
  const int64_t number = gp_lua_check_integer(L, 3, "a tag");
  if (number < 1 || number > INT32_MAX) {
    gp_lua_raise_expected(L, 3, "a tag", "from 1 to 2147483647");
  }
  *tag = (int32_t)number;
  const char *name = lua_isnil(L, 4) ? NULL : gp_lua_check_string(L, 4, "the name");
  gp_mesh *copy = gp_lua_push_mesh_copy(L, gp_mesh_copy_tags);
  GP_LUA_CALL(L, name != NULL ? gp_mesh_add_name(copy, kind, *tag, name) : GP_OK);
  return copy;
}

// mesh_tag_cells(mesh, cells, tag, name)
static int tag_cells(lua_State *L) {
  lua_settop(L, 4);
  const bool *flags = push_cell_flags(L, gp_lua_check_mesh(L, 1));
  int32_t tag;
  gp_mesh *tagged = push_with_group(L, GP_CELL_TAG, &tag);
  for (int64_t cell = 0; cell < tagged->cell_count; cell++) {
    tagged->cell_tags[cell] = flags[cell] ? tag : tagged->cell_tags[cell];
  }
  return 1;
}

// mesh_tag_faces(mesh, faces, tag, name)
static int tag_faces(lua_State *L) {
  lua_settop(L, 4);
  luaL_checktype(L, 2, LUA_TTABLE);
  int32_t tag;
  gp_mesh *tagged = push_with_group(L, GP_FACE_TAG, &tag);
  for (lua_Integer i = 1; i <= (lua_Integer)lua_rawlen(L, 2); i++) {
    lua_rawgeti(L, 2, i);
    const lua_Integer face = lua_tointeger(L, -1);
    lua_pop(L, 1);
    luaL_argcheck(L,
                  face >= 0 && face / 6 < tagged->cell_count &&
                      face % 6 < gp_reference_of(tagged->topology, face / 6)->side_count,
                  2, "no such face");
    const gp_tagged_face added = {(int32_t)(face / 6), (int32_t)(face % 6), tag};
    GP_LUA_CALL(L, gp_mesh_tag_face(tagged, added));
  }
  gp_mesh_tidy_faces(tagged);
  return 1;
}

// mesh_tag_surface(immersed mesh, test, tag, name): also gives whether the test chose anything.
static int tag_surface(lua_State *L) {
  lua_settop(L, 4);
  luaL_argcheck(L, gp_lua_check_mesh(L, 1)->cuts != NULL, 1, "not immersed");
  int32_t tag;
  gp_mesh *tagged = push_with_group(L, GP_FACE_TAG, &tag);
  int64_t count = 0;
  // A failure leaves a cell half sorted, so it can't be tried again.
  if (gp_tag_surface(tagged, tag, is_true_on_surface, L, &count) != GP_OK) {
    gp_lua_raise(L, "%s", gp_message());
  }
  lua_pushboolean(L, count > 0);
  return 2;
}

// mesh_tag_entities(mesh, entities, tag, name, kind)
static int tag_entities(lua_State *L) {
  lua_settop(L, 5);
  luaL_checktype(L, 2, LUA_TTABLE);
  const gp_tag_kind kind = gp_lua_check_tag_kind(L, 5);
  int32_t tag;
  gp_mesh *tagged = push_with_group(L, kind, &tag);
  for (lua_Integer i = 1; i <= (lua_Integer)lua_rawlen(L, 2); i++) {
    lua_rawgeti(L, 2, i);
    const lua_Integer number = lua_tointeger(L, -1);
    lua_pop(L, 1);
    const int64_t cell = number / GP_MAX_ENTITIES, entity = number % GP_MAX_ENTITIES;
    luaL_argcheck(L,
                  number >= 0 && cell < tagged->cell_count &&
                      entity < gp_reference_of(tagged->topology, cell)->entity_count,
                  2, "no such entity");
    const gp_tagged_entity added = {(int32_t)cell, tag, (uint8_t)entity, (uint8_t)kind};
    GP_LUA_CALL(L, gp_mesh_tag_entity(tagged, added));
  }
  GP_LUA_CALL(L, gp_mesh_tidy_entities(tagged));
  return 1;
}

// mesh_cell(mesh, number): a table of its centre and nodes, and then its stored tag.
static int describe_cell(lua_State *L) {
  const gp_mesh *mesh = gp_lua_check_mesh(L, 1);
  const int64_t cell = check_cell(L, 2, mesh);
  const int dim = mesh->dim;
  const char *kind = gp_reference_of(mesh->topology, cell)->name;
  const int32_t tag = mesh->cell_tags[cell];
  const int mask = gp_topology_mask(mesh->topology, cell);
  double centre[3];
  double points[3 * GP_MAX_CELL_NODES];
  gp_mesh_centre(mesh, cell, -1, centre);
  const int count = gp_mesh_cell_points(mesh, cell, points);

  lua_createtable(L, 0, 5);
  lua_pushstring(L, kind);
  lua_setfield(L, -2, "kind");
  gp_lua_push_point(L, dim, centre);
  lua_setfield(L, -2, "centre");
  lua_createtable(L, count, 0);
  for (int node = 0; node < count; node++) {
    gp_lua_push_point(L, dim, points + node * dim);
    lua_rawseti(L, -2, node + 1);
  }
  lua_setfield(L, -2, "nodes");
  lua_pushinteger(L, mask);
  lua_setfield(L, -2, "constraint_mask");
  lua_pushinteger(L, tag);
  return 2;
}

// mesh_spheres(mesh, device, width): the cells' centres, padded with zeros to a width, and the
// distance from each to its farthest node.
static int spheres(lua_State *L) {
  const gp_mesh *mesh = gp_lua_check_mesh(L, 1);
  gp_device *device = gp_lua_check_device(L, 2);
  const int64_t width = gp_lua_check_integer(L, 3, "the width") == 2 ? mesh->dim : 3;
  const int64_t count = mesh->cell_count;
  double *centres = gp_lua_push_scratch(L, (width + 1) * count * (int64_t)sizeof(double));
  double *radii = centres + width * count;
  double points[3 * GP_MAX_CELL_NODES];
  for (int64_t cell = 0; cell < count; cell++) {
    double *centre = centres + width * cell;
    gp_mesh_centre(mesh, cell, -1, centre);
    for (int node = gp_mesh_cell_points(mesh, cell, points) - 1; node >= 0; node--) {
      double squares = 0;
      for (int axis = 0; axis < mesh->dim; axis++) {
        squares += pow(points[node * mesh->dim + axis] - centre[axis], 2);
      }
      radii[cell] = fmax(radii[cell], sqrt(squares));
    }
  }
  gp_lua_push_array_from(L, device, GP_F64, (gp_shape){2, {count, width}}, centres);
  gp_lua_push_array_from(L, device, GP_F64, gp_vector_shape(count), radii);
  return 2;
}

static void push_list(lua_State *L, int64_t count, const int32_t *values, int offset) {
  lua_newtable(L);
  for (lua_Integer length = 0; length < count;) {
    append(L, &length, values[length] + offset);
  }
}

static gp_status number_nodes(const gp_mesh *mesh, int order, int32_t *nodes, int64_t *count) {
  int32_t *first_nodes;
  GP_TRY(gp_topology_number_nodes(mesh->topology, order, NULL, &first_nodes, count));
  for (int64_t cell = 0; cell < mesh->cell_count; cell++) {
    gp_topology_cell_nodes(mesh->topology, order, first_nodes, cell,
                           nodes + cell * gp_topology_most_nodes(mesh->topology, order));
  }
  free(first_nodes);
  return GP_OK;
}

// mesh_numbering(mesh, order): the number of nodes, and those that the cells gather, in one list.
static int numbering(lua_State *L) {
  const gp_mesh *mesh = gp_lua_check_mesh(L, 1);
  const int64_t order = gp_lua_check_integer(L, 2, "the order");
  luaL_argcheck(L, order >= 1 && order <= GP_MAX_GEOMETRY_ORDER, 2, "no such order");
  const int64_t length = mesh->cell_count * gp_topology_most_nodes(mesh->topology, (int)order);
  int32_t *nodes = gp_lua_push_scratch(L, length * (int64_t)sizeof *nodes);
  int64_t count;
  GP_LUA_CALL(L, number_nodes(mesh, (int)order, nodes, &count));
  lua_pushinteger(L, count);
  push_list(L, length, nodes, 1);
  return 2;
}

// `places` gets the coarse cells, and then the child numbers.
static gp_status coarsen_into(const gp_mesh *mesh, gp_mesh **coarse, int32_t *places) {
  gp_coarsening coarsening;
  const gp_status status = gp_mesh_coarsen(mesh, &coarsening);
  if (status == GP_OK && coarsening.mesh != NULL) {
    *coarse = gp_mesh_retain(coarsening.mesh);
    for (int64_t cell = 0; cell < mesh->cell_count; cell++) {
      const int child = coarsening.child_numbers[cell];
      places[cell] = coarsening.coarse_cells[cell];
      places[mesh->cell_count + cell] = child == GP_CELL_UNCHANGED ? -1 : child;
    }
  }
  gp_coarsening_release(&coarsening);
  return status;
}

static int coarsen(lua_State *L) {
  const gp_mesh *mesh = gp_lua_check_mesh(L, 1);
  const int64_t count = mesh->cell_count;
  int32_t *places = gp_lua_push_scratch(L, 2 * count * (int64_t)sizeof *places);
  gp_mesh **coarse = gp_lua_new_mesh(L);
  GP_LUA_CALL(L, coarsen_into(mesh, coarse, places));
  if (*coarse == NULL) {
    lua_pushnil(L);
    return 1;
  }
  gp_lua_adopt_mesh(L, coarse, GP_OK);
  push_list(L, count, places, 1);
  push_list(L, count, places + count, 1);
  return 3;
}

void gp_lua_open_mesh_cells(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"mesh_select_cells", select_cells}, {"mesh_select_faces", select_faces},
      {"mesh_refine_cells", refine_cells}, {"mesh_tag_cells", tag_cells},
      {"mesh_tag_faces", tag_faces},       {"mesh_select_entities", select_entities},
      {"mesh_tag_entities", tag_entities}, {"mesh_cell", describe_cell},
      {"mesh_spheres", spheres},           {"mesh_numbering", numbering},
      {"mesh_tag_surface", tag_surface},   {"mesh_coarsen", coarsen},
      {"mesh_tagged_faces", tagged_faces}, {NULL, NULL},
  };
  gp_lua_add_functions(L, functions);
}
