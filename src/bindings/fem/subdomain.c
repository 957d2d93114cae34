// Parts of meshes and spaces, for gpuport.mpi. Lists are arrays of i32, and count from 0.
#include "fem/space/subdomain.h"
#include "base/alloc.h"
#include "bindings/array/array.h"
#include "bindings/fem/fem.h"
#include "bindings/fem/mesh.h"
#include "fem/space/owners.h"
#include "fem/space/sharing.h"

#include <stdlib.h>

static const int32_t *check_by_cell(lua_State *L, int index, const gp_mesh *mesh) {
  return gp_lua_push_elements(L, index, GP_I32, mesh->cell_count);
}

static gp_device *device_of(lua_State *L, int index) {
  return gp_array_device(gp_lua_check_array(L, index, "the list"));
}

// mesh_owners(mesh, count, device)
static int choose_owners(lua_State *L) {
  const gp_mesh *mesh = gp_lua_check_mesh(L, 1);
  const int64_t count = gp_lua_check_integer(L, 2, "the count");
  luaL_argcheck(L, count >= 1 && count <= INT32_MAX, 2, "out of range");
  gp_device *device = gp_lua_check_device(L, 3);
  int32_t *owners = gp_lua_push_scratch(L, mesh->cell_count * (int64_t)sizeof *owners);
  GP_LUA_CALL(L, gp_mesh_choose_owners(mesh, (int)count, owners));
  gp_lua_push_array_from(L, device, GP_I32, gp_vector_shape(mesh->cell_count), owners);
  return 1;
}

// mesh_pyramids(mesh, device): 1 for each cell that is a pyramid, and 0 for the others.
static int find_pyramids(lua_State *L) {
  const gp_mesh *mesh = gp_lua_check_mesh(L, 1);
  gp_device *device = gp_lua_check_device(L, 2);
  int64_t *flags = gp_lua_push_scratch(L, mesh->cell_count * (int64_t)sizeof *flags);
  for (int64_t cell = 0; cell < mesh->cell_count; cell++) {
    flags[cell] = gp_kind_of(mesh->topology, cell) == GP_PYRAMID;
  }
  gp_lua_push_array_from(L, device, GP_I64, gp_vector_shape(mesh->cell_count), flags);
  return 1;
}

// mesh_subdomain(mesh, owners, owner): the subdomain, and a flag for each cell that is in it.
static int take_part(lua_State *L) {
  const gp_mesh *mesh = gp_lua_check_mesh(L, 1);
  const int owner = (int)gp_lua_check_integer(L, 3, "the owner");
  const int32_t *owners = check_by_cell(L, 2, mesh);
  uint8_t *kept = gp_lua_push_scratch(L, mesh->cell_count * (int64_t)sizeof *kept);
  GP_LUA_CALL(L, gp_mesh_find_subdomain(mesh, owners, owner, kept));
  gp_mesh **subdomain = gp_lua_new_mesh(L);
  GP_LUA_CALL(L, gp_lua_adopt_mesh(L, subdomain, gp_mesh_select(mesh, kept, subdomain)));
  gp_lua_push_array_from(L, device_of(L, 2), GP_U8, gp_vector_shape(mesh->cell_count), kept);
  return 2;
}

static gp_status make_sharing(gp_context *context, gp_device *device, gp_space *space,
                              const int32_t *owners, int owner, gp_array *owned, gp_array *shared) {
  gp_sharing sharing = {0};
  gp_array_release(owned); // From an attempt that ran out of memory.
  gp_status status = gp_space_divide(space, owners, owner, &sharing);
  if (status == GP_OK) {
    status = gp_array_create_from(context, device, GP_U8, gp_vector_shape(space->node_count),
                                  space->is_owned, owned);
  }
  if (status == GP_OK) {
    const gp_shape shape = {2, {sharing.shared_count, sizeof *sharing.shared / sizeof(int32_t)}};
    status = gp_array_create_from(context, device, GP_I32, shape, sharing.shared, shared);
  }
  free(sharing.shared);
  return status;
}

// fem_divide(space, owners, owner): the owned nodes' flags, and a row for each gp_shared_node.
static int divide(lua_State *L) {
  gp_space *space = gp_lua_check_space(L, 1);
  const int owner = (int)gp_lua_check_integer(L, 3, "the owner");
  const int32_t *owners = check_by_cell(L, 2, space->mesh);
  gp_device *device = device_of(L, 2);
  gp_array *owned = gp_lua_new_array(L);
  gp_array *shared = gp_lua_new_array(L);
  GP_LUA_CALL(L, make_sharing(gp_lua_context(L), device, space, owners, owner, owned, shared));
  return 2;
}

// A cell of `other` for each of a space's.
static const int32_t *check_cells_in(lua_State *L, const gp_space *other, const gp_space *space) {
  luaL_argcheck(L, other->order == space->order && other->mesh->dim == space->mesh->dim, 1,
                "the spaces don't match");
  const int32_t *cells = check_by_cell(L, 3, space->mesh);
  for (int64_t cell = 0; cell < space->mesh->cell_count; cell++) {
    luaL_argcheck(L, cells[cell] >= 0 && cells[cell] < other->mesh->cell_count, 3, "no such cell");
  }
  return cells;
}

// fem_match_nodes(whole, space, cells)
static int match_nodes(lua_State *L) {
  const gp_space *whole = gp_lua_check_space(L, 1);
  const gp_space *space = gp_lua_check_space(L, 2);
  const int32_t *cells = check_cells_in(L, whole, space);
  int32_t *matches = gp_lua_push_scratch(L, space->node_count * (int64_t)sizeof *matches);
  gp_match_nodes(whole, space, cells, matches);
  gp_lua_push_array_from(L, device_of(L, 3), GP_I32, gp_vector_shape(space->node_count), matches);
  return 1;
}

// fem_interpolate_subdomains(coarse, fine, parents): columns and weights, a row for each node.
static int interpolate(lua_State *L) {
  const gp_space *coarse = gp_lua_check_space(L, 1);
  const gp_space *fine = gp_lua_check_space(L, 2);
  const int dim = fine->mesh->dim;
  luaL_argcheck(L, fine->order == 1, 2, "not of order 1");
  const int32_t *parents = check_cells_in(L, coarse, fine);
  const int64_t count = fine->node_count << dim;
  int32_t *columns = gp_lua_push_scratch(L, count * (int64_t)sizeof *columns);
  double *weights = gp_lua_push_scratch(L, count * (int64_t)sizeof *weights);
  gp_interpolate_subdomains(coarse, fine, parents, columns, weights);
  const gp_shape shape = {2, {fine->node_count, 1 << dim}};
  gp_lua_push_array_from(L, device_of(L, 3), GP_I32, shape, columns);
  gp_lua_push_array_from(L, device_of(L, 3), GP_F64, shape, weights);
  return 2;
}

void gp_lua_open_subdomains(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"mesh_owners", choose_owners},
      {"mesh_pyramids", find_pyramids},
      {"mesh_subdomain", take_part},
      {"fem_divide", divide},
      {"fem_match_nodes", match_nodes},
      {"fem_interpolate_subdomains", interpolate},
      {NULL, NULL},
  };
  gp_lua_add_functions(L, functions);
}
