// Meshes, for the bindings that take one.
#ifndef GP_BINDINGS_MESH_H
#define GP_BINDINGS_MESH_H

#include "bindings/binding.h"
#include "fem/mesh/mesh.h"

gp_mesh *gp_lua_check_mesh(lua_State *L, int index);

#endif
