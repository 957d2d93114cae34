// Compiled shapes, for the bindings that take one.
#ifndef GP_BINDINGS_GEOMETRY_SDF_H
#define GP_BINDINGS_GEOMETRY_SDF_H

#include "bindings/core/binding.h"
#include "geometry/sdf.h"

// Ask after whatever may allocate Lua memory, since a finaliser could free it.
const gp_sdf *gp_lua_check_sdf(lua_State *L, int index);
// The three low ends, then the three high ones.
gp_bounds gp_lua_check_bounds(lua_State *L, int index);

#endif
