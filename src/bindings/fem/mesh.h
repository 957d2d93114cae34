// Meshes, for the bindings that take one.
#ifndef GP_BINDINGS_FEM_MESH_H
#define GP_BINDINGS_FEM_MESH_H

#include "bindings/core/binding.h"
#include "mesh/mesh.h"

gp_mesh *gp_lua_check_mesh(lua_State *L, int index);
// Pushes another handle of a mesh that an object on the stack keeps alive.
void gp_lua_push_mesh(lua_State *L, gp_mesh *mesh);

// "cell", "face", "edge" or "point".
gp_tag_kind gp_lua_check_tag_kind(lua_State *L, int index);

// Pushes an object with no mesh yet. Make one in the place that this gives, and pass how that went
// to gp_lua_adopt_mesh, which gives it back.
gp_mesh **gp_lua_new_mesh(lua_State *L);
gp_status gp_lua_adopt_mesh(lua_State *L, gp_mesh **mesh, gp_status status);
gp_mesh *gp_lua_push_mesh_copy(lua_State *L, gp_status (*make)(const gp_mesh *, gp_mesh **));

// Zeroed memory that the collector frees, even if a callback raises. Making it may free objects, so
// this raises if it did.
void *gp_lua_push_scratch(lua_State *L, int64_t bytes);
// Likewise, with the elements of an array that must have this dtype and size.
void *gp_lua_push_elements(lua_State *L, int index, gp_dtype dtype, int64_t count);
void gp_lua_push_array_from(lua_State *L, gp_device *device, gp_dtype dtype, gp_shape shape,
                            const void *data);
void gp_lua_push_point(lua_State *L, int dim, const double *point);
// Calls the function at index 2 on a point. It may free any mesh, so this raises if it did.
void gp_lua_call_at(lua_State *L, int dim, const double *point, int result_count);

// gp_lua_open_meshes calls this.
void gp_lua_open_mesh_cells(lua_State *L);

#endif
