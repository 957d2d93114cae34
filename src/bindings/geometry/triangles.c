// Triangle meshes and their files. lua/gpuport/geometry/surface.lua wraps them.
#include "bindings/geometry/triangles.h"

#include "bindings/core/closed.h"
#include "bindings/core/interrupt.h"
#include "bindings/core/open.h"
#include "geometry/files/mesh_files.h"

#include <stdlib.h>

static void release_mesh(void *payload) {
  gp_triangle_mesh_destroy(*(gp_triangle_mesh **)payload);
}

static const gp_triangle_mesh *check_mesh(lua_State *L) {
  return gp_lua_check_pointer(L, 1, &gp_lua_triangles_class, "the mesh");
}

void gp_lua_account_triangles(lua_State *L, const gp_triangle_mesh *mesh) {
  gp_lua_account(L, -1,
                 mesh->triangles.vertices.count * (int64_t)sizeof(gp_vertex) +
                     mesh->triangles.faces.count * (int64_t)sizeof(gp_face));
}

const double *gp_lua_push_numbers(lua_State *L, int index, int64_t *count) {
  luaL_checktype(L, index, LUA_TTABLE);
  *count = (int64_t)lua_rawlen(L, index);
  if (*count > INT32_MAX) {
    gp_lua_raise(L, "a list of %lld numbers is too long", (long long)*count);
  }
  double *numbers = lua_newuserdatauv(L, (size_t)*count * sizeof *numbers, 0);
  for (int64_t i = 0; i < *count; i++) {
    lua_rawgeti(L, index, i + 1);
    numbers[i] = gp_lua_check_number(L, -1, "each item");
    lua_pop(L, 1);
  }
  return numbers;
}

static const gp_mesh_format *check_format(lua_State *L, int index) {
  const gp_mesh_format *format = gp_mesh_format_named(gp_lua_check_string(L, index, "the format"));
  if (format == NULL) {
    gp_lua_raise_expected(L, index, "the format", "stl, ply, obj, off, 3mf, glb or vtk");
  }
  return format;
}

static gp_status read_mesh(const char *path, const gp_mesh_format *format, double unit,
                           gp_triangle_mesh **mesh) {
  gp_scanner scanner;
  gp_triangles triangles = {0};
  gp_status status = gp_scanner_open(path, &scanner);
  status = status == GP_OK ? gp_triangles_read(&scanner, format, &triangles) : status;
  gp_scanner_close(&scanner);
  if (status == GP_OK && unit > 0) {
    status = gp_triangles_convert(&triangles, unit);
  }
  status = status == GP_OK ? gp_triangle_mesh_create(&triangles, false, mesh) : status;
  gp_triangles_release(&triangles);
  return status;
}

// load_triangles(path, format, unit) gives the mesh and its unit. Units are in micrometres, or 0.
static int load(lua_State *L) {
  const char *path = gp_lua_check_path(L, 1);
  const gp_mesh_format *format = check_format(L, 2);
  const double unit = lua_tonumber(L, 3);
  gp_triangle_mesh **mesh = gp_lua_new(L, &gp_lua_triangles_class);
  GP_LUA_CALL(L, read_mesh(path, format, unit, mesh));
  gp_lua_account_triangles(L, *mesh);
  lua_pushnumber(L, (*mesh)->triangles.unit);
  return 2;
}

// Each polygon is its vertices, counted from 1, and then a 0.
static gp_status add_polygons(gp_triangles *triangles, const double *list, int64_t length,
                              gp_corner_list *corners) {
  for (int64_t i = 0; i < length; i++) {
    if (list[i] == 0) {
      GP_TRY(gp_triangles_add_polygon(triangles, corners->items, corners->count));
      corners->count = 0;
    } else if (list[i] >= 1 && list[i] <= (double)triangles->vertices.count) {
      GP_TRY(GP_LIST_ADD(*corners, (int32_t)list[i] - 1));
    } else {
      return gp_fail(GP_ERROR_ARGUMENT, "there is no vertex %g", list[i]);
    }
  }
  return GP_OK;
}

static gp_status make_mesh(const double *coordinates, int64_t vertex_count, const double *polygons,
                           int64_t length, gp_triangle_mesh **mesh) {
  gp_triangles triangles = {0};
  gp_corner_list corners = {0};
  gp_status status = GP_OK;
  for (int64_t i = 0; i < vertex_count && status == GP_OK; i++) {
    status = gp_triangles_add_vertex(&triangles, coordinates + 3 * i);
  }
  status = status == GP_OK ? add_polygons(&triangles, polygons, length, &corners) : status;
  status = status == GP_OK ? gp_triangle_mesh_create(&triangles, false, mesh) : status;
  gp_triangles_release(&triangles);
  free(corners.items);
  return status;
}

static const double *check_doubles(lua_State *L, int index, int64_t *count) {
  if (lua_type(L, index) != LUA_TSTRING) {
    return gp_lua_push_numbers(L, index, count);
  }
  *count = (int64_t)(lua_rawlen(L, index) / sizeof(double));
  return (const void *)lua_tostring(L, index); // Lua aligns it.
}

// make_triangles(coordinates, polygons), each a list of numbers or their bytes.
static int make(lua_State *L) {
  int64_t coordinate_count, length;
  const double *coordinates = check_doubles(L, 1, &coordinate_count);
  const double *polygons = check_doubles(L, 2, &length);
  gp_triangle_mesh **mesh = gp_lua_new(L, &gp_lua_triangles_class);
  GP_LUA_CALL(L, make_mesh(coordinates, coordinate_count / 3, polygons, length, mesh));
  gp_lua_account_triangles(L, *mesh);
  return 1;
}

// mesh:save(path, format, as_text)
static int save(lua_State *L) {
  const char *path = gp_lua_check_path(L, 2);
  const gp_mesh_format *format = check_format(L, 3);
  GP_LUA_CALL(L, gp_triangles_save(&check_mesh(L)->triangles, path, format, lua_toboolean(L, 4)));
  return 0;
}

// mesh:facts() gives the counts of vertices, triangles and boundary edges, the area, the volume,
// and the three low and three high bounds.
static int facts(lua_State *L) {
  const gp_triangle_mesh *mesh = check_mesh(L);
  const gp_bounds bounds = gp_triangles_bounds(&mesh->triangles);
  lua_pushinteger(L, mesh->triangles.vertices.count);
  lua_pushinteger(L, mesh->triangles.faces.count);
  lua_pushinteger(L, mesh->boundary.count);
  lua_pushnumber(L, gp_triangles_area(&mesh->triangles));
  lua_pushnumber(L, fabs(gp_triangles_volume(&mesh->triangles)));
  for (int i = 0; i < 6; i++) {
    lua_pushnumber(L, i < 3 ? bounds.low[i] : bounds.high[i - 3]);
  }
  return 11;
}

static int enclosed_volume(lua_State *L) {
  const gp_triangle_mesh *mesh = check_mesh(L);
  double volume;
  GP_LUA_LONG_CALL(L, gp_triangles_enclosed_volume(&mesh->triangles, &volume));
  lua_pushnumber(L, volume);
  return 1;
}

// mesh:vertices(device)
static int vertices(lua_State *L) {
  gp_device *device = gp_lua_check_device(L, 2);
  gp_array *array = gp_lua_new_array(L);
  const gp_triangles *triangles = &check_mesh(L)->triangles;
  const gp_shape shape = {2, {triangles->vertices.count, 3}};
  GP_LUA_CALL(L, gp_array_create_from(gp_lua_context(L), device, GP_F64, shape,
                                      triangles->vertices.items, array));
  return 1;
}

// mesh:faces(device), counted from 0.
static int faces(lua_State *L) {
  gp_device *device = gp_lua_check_device(L, 2);
  gp_array *array = gp_lua_new_array(L);
  const gp_triangles *triangles = &check_mesh(L)->triangles;
  const gp_shape shape = {2, {triangles->faces.count, 3}};
  GP_LUA_CALL(L, gp_array_create_from(gp_lua_context(L), device, GP_I32, shape,
                                      triangles->faces.items, array));
  return 1;
}

const gp_lua_class gp_lua_triangles_class = {
    .name = "Triangles",
    .description = "a triangle mesh",
    .payload_size = sizeof(gp_triangle_mesh *),
    .release = release_mesh,
    .methods = (const luaL_Reg[]){{"save", save},
                                  {"facts", facts},
                                  {"enclosed_volume", enclosed_volume},
                                  {"vertices", vertices},
                                  {"faces", faces},
                                  {NULL, NULL}}};

void gp_lua_open_triangles(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"load_triangles", load}, {"make_triangles", make}, {NULL, NULL}};
  gp_lua_add_functions(L, functions);
  gp_lua_add_class(L, &gp_lua_triangles_class);
}
