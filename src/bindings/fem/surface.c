// The tables of fem/space/surface.h, as matrices on the host.
#include "fem/space/surface.h"
#include "bindings/array/array.h"
#include "bindings/core/interrupt.h"
#include "bindings/fem/fem.h"
#include "bindings/fem/mesh.h"

#include <stdlib.h>

typedef enum task { NORMALS, SAMPLES, PROJECTION } task;

typedef struct job {
  task task;
  const gp_space *space;
  gp_choice faces;
  gp_device *host;
  int64_t count;
  double *points;
} job;

static gp_status make_table(lua_State *L, const job *j, gp_array *array) {
  gp_rows rows = {0};
  const gp_status status =
      j->task == NORMALS   ? gp_surface_normals(j->space, &j->faces, &rows)
      : j->task == SAMPLES ? gp_surface_samples(j->space, &j->faces, &rows)
                           : gp_surface_project(j->space, &j->faces, j->count, j->points, &rows);
  if (status != GP_OK) {
    free(rows.values);
    return status;
  }
  const gp_shape shape = {2, {rows.size / rows.width, rows.width}};
  return gp_lua_adopt_array(L, j->host, GP_F64, shape, rows.values, array);
}

// fem_surface(space, host, faces, task, the points to project)
static int surface(lua_State *L) {
  static const char *const tasks[] = {"normals", "samples", "projection", NULL};
  job j = {.task = luaL_checkoption(L, 4, NULL, tasks), .faces = gp_lua_check_choice(L, 3)};
  j.space = gp_lua_check_space(L, 1);
  j.host = gp_lua_check_device(L, 2);
  if (j.task == PROJECTION) {
    j.count = gp_lua_check_array(L, 5, "the points")->size / 3;
    j.points = gp_lua_push_elements(L, 5, GP_F64, 3 * j.count);
  }
  gp_array *array = gp_lua_new_array(L);
  GP_LUA_LONG_CALL(L, make_table(L, &j, array));
  return 1;
}

void gp_lua_open_surfaces(lua_State *L) {
  static const luaL_Reg functions[] = {{"fem_surface", surface}, {NULL, NULL}};
  gp_lua_add_functions(L, functions);
}
