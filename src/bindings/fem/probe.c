// Points that have been found in a space's mesh, and the matrices that sample fields there.
#include "fem/result/probe.h"

#include "array/copy.h"
#include "base/alloc.h"
#include "bindings/core/interrupt.h"
#include "bindings/fem/fem.h"
#include "bindings/fem/mesh.h"
#include "bindings/solver/sparse.h"

#include <stdlib.h>

static void release_locations(void *payload) {
  gp_locations_release(payload);
}

static const gp_lua_class locations_class = {
    .name = "Locations",
    .description = "a probe",
    .payload_size = sizeof(gp_locations),
    .release = release_locations,
};

static gp_status locate_array(gp_context *context, gp_space *space, const gp_array *points,
                              bool allows_outside, gp_locations *locations) {
  const int dim = space->mesh->dim;
  if (points->shape.axes != 2 || points->shape.extents[1] != dim || points->dtype != GP_F64) {
    return gp_fail(GP_ERROR_ARGUMENT, "the points must have the shape {n, %d}, got %s", dim,
                   gp_shape_describe(&points->shape).text);
  }
  double *coordinates;
  GP_TRY(GP_ALLOC(coordinates, points->size));
  gp_status status = gp_array_read_all(context, points, coordinates);
  if (status == GP_OK) {
    status = gp_locate(space, points->shape.extents[0], coordinates, allows_outside, locations);
  }
  free(coordinates);
  return status;
}

// fem_locate(space, allows_outside, and an array of points or the coordinates of one)
static int locate(lua_State *L) {
  gp_space *space = gp_lua_check_space(L, 1);
  const bool allows_outside = lua_toboolean(L, 2);
  const gp_array *points = lua_isnumber(L, 3) ? NULL : gp_lua_check_array(L, 3, "the points");
  double point[3];
  for (int axis = 0; points == NULL && axis < space->mesh->dim; axis++) {
    point[axis] = gp_lua_check_number(L, 3 + axis, "each coordinate");
  }
  gp_context *context = gp_lua_context(L);
  gp_locations *locations = gp_lua_new(L, &locations_class);
  GP_LUA_LONG_CALL(L, points != NULL
                          ? locate_array(context, space, points, allows_outside, locations)
                          : gp_locate(space, 1, point, allows_outside, locations));
  gp_lua_account(L, -1, locations->count * (int64_t)sizeof(gp_location));
  return 1;
}

// fem_locate_stand_ins(space, device): locations, and each node's gp_node_place.
static int locate_stand_ins(lua_State *L) {
  gp_device *device = gp_lua_check_device(L, 2);
  const int64_t count = gp_lua_check_space(L, 1)->node_count;
  uint8_t *places = gp_lua_push_scratch(L, count);
  gp_locations *locations = gp_lua_new(L, &locations_class);
  gp_space *space = gp_lua_check_space(L, 1);
  luaL_argcheck(L, space->mesh->cuts != NULL, 1, "not immersed");
  GP_LUA_CALL(L, gp_locate_stand_ins(space, places, locations));
  gp_lua_push_array_from(L, device, GP_U8, gp_vector_shape(count), places);
  return 2;
}

static gp_status make_matrix(gp_context *context, const gp_locations *locations, gp_probe_task task,
                             gp_device *device, gp_sparse *matrix) {
  gp_csr csr = {0};
  gp_status status = gp_probe_matrix(locations, task, &csr);
  if (status == GP_OK) {
    status = gp_sparse_create(context, device, GP_F64, &csr, matrix);
  }
  gp_csr_release(&csr);
  return status;
}

// fem_probe(locations, device, task): a sparse matrix.
static int probe(lua_State *L) {
  static const char *const tasks[] = {"values", "gradients", "cells", NULL};
  const gp_probe_task task = luaL_checkoption(L, 3, NULL, tasks);
  const gp_locations *locations = gp_lua_check(L, 1, &locations_class, "the probe");
  gp_device *device = gp_lua_check_device(L, 2);
  gp_context *context = gp_lua_context(L);
  gp_sparse *matrix = gp_lua_new(L, &gp_lua_sparse_class);
  GP_LUA_LONG_CALL(L, make_matrix(context, locations, task, device, matrix));
  return 1;
}

void gp_lua_open_probes(lua_State *L) {
  static const luaL_Reg functions[] = {{"fem_locate", locate},
                                       {"fem_locate_stand_ins", locate_stand_ins},
                                       {"fem_probe", probe},
                                       {NULL, NULL}};
  gp_lua_add_functions(L, functions);
  gp_lua_add_class(L, &locations_class);
}
