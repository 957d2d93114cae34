// The C half of a finite element space.
#include "bindings/fem/fem.h"

#include "base/alloc.h"
#include "bindings/core/open.h"
#include "bindings/fem/mesh.h"
#include "fem/space/entity_nodes.h"
#include "fem/space/nodes.h"

#include <stdlib.h>

static void release_space(void *payload) {
  gp_space_release(*(gp_space **)payload);
}

static const gp_lua_class space_class = {
    .name = "Numbering",
    .description = "a space",
    .payload_size = sizeof(gp_space *),
    .release = release_space,
};

gp_space *gp_lua_check_space(lua_State *L, int index) {
  return gp_lua_check_pointer(L, index, &space_class, "the space");
}

gp_choice gp_lua_check_choice(lua_State *L, int index) {
  if (!lua_istable(L, index)) {
    return (gp_choice){.kind = lua_toboolean(L, index) ? GP_BOUNDARY_FACES : GP_ALL_CELLS};
  }
  const int64_t count = (int64_t)lua_rawlen(L, index);
  int32_t *tags = lua_newuserdatauv(L, (size_t)count * sizeof *tags, 0);
  for (int64_t i = 0; i < count; i++) {
    lua_rawgeti(L, index, i + 1);
    tags[i] = (int32_t)gp_lua_check_integer(L, -1, "a tag");
    lua_pop(L, 1);
  }
  const gp_tag_kind kind =
      lua_getfield(L, index, "kind") == LUA_TNIL ? GP_FACE_TAG : gp_lua_check_tag_kind(L, -1);
  lua_pop(L, 1);
  lua_replace(L, index);
  return (gp_choice){.kind = kind == GP_EDGE_TAG    ? GP_TAGGED_EDGES
                             : kind == GP_POINT_TAG ? GP_TAGGED_POINTS
                                                    : GP_TAGGED_FACES,
                     .tags = tags,
                     .tag_count = count};
}

gp_status gp_lua_adopt_array(lua_State *L, gp_device *device, gp_dtype dtype, gp_shape shape,
                             void *data, gp_array *array) {
  const gp_status status =
      gp_array_create_from(gp_lua_context(L), device, dtype, shape, data, array);
  free(data);
  return status;
}

// fem_space(mesh, order, components): the space, its number of nodes, whether its cells are
// all tensor products, and whether any hang.
static int create(lua_State *L) {
  gp_mesh *mesh = gp_lua_check_mesh(L, 1);
  const int order = (int)gp_lua_check_integer(L, 2, "the order");
  const int components = (int)gp_lua_check_integer(L, 3, "the number of components");
  gp_space **space = gp_lua_new(L, &space_class);
  GP_LUA_CALL(L, gp_space_create(mesh, order, components, space));
  gp_lua_account(L, -1, gp_space_bytes(*space));
  lua_pushinteger(L, (*space)->node_count);
  lua_pushboolean(L, gp_mesh_is_tensor((*space)->mesh));
  lua_pushboolean(L, (*space)->mesh->topology->constraint_masks != NULL);
  return 4;
}

// fem_mesh(space)
static int mesh(lua_State *L) {
  gp_lua_push_mesh(L, gp_lua_check_space(L, 1)->mesh);
  return 1;
}

// fem_share_mesh(space, other space)
static int share_mesh(lua_State *L) {
  lua_pushboolean(L, gp_lua_check_space(L, 1)->mesh == gp_lua_check_space(L, 2)->mesh);
  return 1;
}

// fem_fix(space, faces, component bits): the number of Dirichlet DoFs so far.
static int fix(lua_State *L) {
  const gp_choice faces = gp_lua_check_choice(L, 2);
  gp_space *space = gp_lua_check_space(L, 1);
  const int bits = (int)gp_lua_check_integer(L, 3, "the components");
  GP_LUA_CALL(L, gp_space_mark(space, &faces, bits, space->fixed));
  int64_t count = 0;
  for (int64_t node = 0; node < space->node_count; node++) {
    count += space->fixed[node] != 0 ? __builtin_popcount(space->fixed[node]) : 0;
  }
  lua_pushinteger(L, count);
  return 1;
}

static gp_status make_fixed(lua_State *L, const gp_space *space, gp_device *device,
                            gp_array *array) {
  uint8_t *flags;
  GP_TRY(GP_ALLOC(flags, space->dof_count));
  for (int64_t node = 0; node < space->node_count; node++) {
    for (int component = 0; component < space->components; component++) {
      flags[node * space->components + component] = space->fixed[node] >> component & 1;
    }
  }
  return gp_lua_adopt_array(L, device, GP_BOOL, gp_vector_shape(space->dof_count), flags, array);
}

// fem_fixed(space, device): 1 for each Dirichlet DoF, and 0 for the others.
static int fixed(lua_State *L) {
  const gp_space *space = gp_lua_check_space(L, 1);
  gp_device *device = gp_lua_check_device(L, 2);
  gp_array *array = gp_lua_new_array(L);
  GP_LUA_CALL(L, make_fixed(L, space, device, array));
  return 1;
}

static gp_status make_marks(lua_State *L, const gp_space *space, const gp_choice *faces,
                            gp_device *device, gp_array *array) {
  uint8_t *marks;
  GP_TRY(GP_ALLOC(marks, space->node_count));
  const gp_status status = gp_space_mark(space, faces, 1, marks);
  if (status != GP_OK) {
    free(marks);
    return status;
  }
  return gp_lua_adopt_array(L, device, GP_U8, gp_vector_shape(space->node_count), marks, array);
}

// fem_nodes_on(space, device, faces): 1 for each node on the faces, and 0 for the others.
static int nodes_on(lua_State *L) {
  const gp_choice faces = gp_lua_check_choice(L, 3);
  const gp_space *space = gp_lua_check_space(L, 1);
  gp_device *device = gp_lua_check_device(L, 2);
  gp_array *array = gp_lua_new_array(L);
  GP_LUA_CALL(L, make_marks(L, space, &faces, device, array));
  return 1;
}

// fem_spread(space, device, edges or points, dim): what gp_space_spread gives.
static int spread(lua_State *L) {
  const gp_choice choice = gp_lua_check_choice(L, 3);
  const gp_space *space = gp_lua_check_space(L, 1);
  gp_device *device = gp_lua_check_device(L, 2);
  const int dim = (int)gp_lua_check_integer(L, 4, "the dimension");
  double *sums = gp_lua_push_scratch(L, space->node_count * (int64_t)sizeof *sums);
  GP_LUA_CALL(L, gp_space_spread(space, &choice, dim, sums));
  gp_lua_push_array_from(L, device, GP_F64, gp_vector_shape(space->node_count), sums);
  return 1;
}

static gp_status make_nodes(lua_State *L, const gp_space *space, gp_device *device,
                            gp_array *array) {
  double *coordinates;
  GP_TRY(GP_ALLOC(coordinates, space->node_count * space->mesh->dim));
  const gp_status status = gp_space_node_coordinates(space, coordinates);
  if (status != GP_OK) {
    free(coordinates);
    return status;
  }
  const gp_shape shape = {2, {space->node_count, space->mesh->dim}};
  return gp_lua_adopt_array(L, device, GP_F64, shape, coordinates, array);
}

// fem_nodes(space, device)
static int nodes(lua_State *L) {
  const gp_space *space = gp_lua_check_space(L, 1);
  gp_device *device = gp_lua_check_device(L, 2);
  gp_array *array = gp_lua_new_array(L);
  GP_LUA_CALL(L, make_nodes(L, space, device, array));
  return 1;
}

void gp_lua_open_fem(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"fem_space", create},      {"fem_mesh", mesh},     {"fem_share_mesh", share_mesh},
      {"fem_fix", fix},           {"fem_fixed", fixed},   {"fem_nodes", nodes},
      {"fem_nodes_on", nodes_on}, {"fem_spread", spread}, {NULL, NULL},
  };
  gp_lua_add_functions(L, functions);
  gp_lua_add_class(L, &space_class);
  gp_lua_open_cell_sets(L);
  gp_lua_open_fem_operators(L);
  gp_lua_open_point_tapes(L);
  gp_lua_open_subdomains(L);
  gp_lua_open_fem_files(L);
  gp_lua_open_probes(L);
  gp_lua_open_sides(L);
  gp_lua_open_cut_cells(L);
  gp_lua_open_surfaces(L);
}
