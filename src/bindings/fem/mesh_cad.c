// Meshing with the gmsh program, and finding where the tags are. lua/gpuport/mesh/gmsh.lua and
// extents.lua wrap these.
#include "bindings/core/closed.h"
#include "bindings/core/interrupt.h"
#include "bindings/core/open.h"
#include "bindings/fem/mesh.h"
#include "mesh/extents.h"
#include "mesh/read/gmsh_program.h"

// mesh_with_gmsh(path, alias, script, ignored_facts, merges_nodes) gives a mesh, or else
// nil, the cause, and whether Gmsh saved one.
static int with_gmsh(lua_State *L) {
  const gp_gmsh_job job = {.path = gp_lua_check_path(L, 1),
                           .alias = gp_lua_check_string(L, 2, "the alias"),
                           .script = gp_lua_check_string(L, 3, "the script"),
                           .options = {.ignored_facts = (unsigned)lua_tointeger(L, 4),
                                       .merges_nodes = lua_toboolean(L, 5)}};
  gp_lua_check_open(L, GP_LUA_COMPILER); // Gmsh's language can run any command.
  gp_mesh **mesh = gp_lua_new_mesh(L);
  gp_gmsh_outcome outcome = GP_GMSH_FAILED;
  GP_LUA_LONG_CALL(L, gp_run_gmsh(&job, &outcome, mesh));
  if (outcome == GP_GMSH_MESHED) {
    gp_lua_adopt_mesh(L, mesh, GP_OK);
    return 1;
  }
  lua_pushnil(L);
  lua_pushstring(L, gp_message());
  lua_pushboolean(L, outcome == GP_GMSH_INVALID);
  return 3;
}

// mesh_note_flat_faces(a mesh that nothing else uses yet)
static int note_flat_faces(lua_State *L) {
  gp_lua_check_mesh(L, 1)->facts |= GP_FLAT_FACES;
  return 0;
}

// mesh_extents(mesh, of_faces, rising_stored_tags) gives {measure, moment, min, max} by tag.
static int extents(lua_State *L) {
  luaL_checktype(L, 3, LUA_TTABLE);
  const int64_t count = (int64_t)lua_rawlen(L, 3);
  gp_extent *all = gp_lua_push_scratch(L, count * (int64_t)sizeof *all);
  for (int64_t i = 0; i < count; i++) {
    lua_rawgeti(L, 3, i + 1);
    all[i].tag = (int32_t)lua_tointeger(L, -1);
    lua_pop(L, 1);
  }
  const gp_mesh *mesh = gp_lua_check_mesh(L, 1);
  const int dim = mesh->dim;
  GP_LUA_LONG_CALL(L, gp_mesh_extents(mesh, lua_toboolean(L, 2), count, all));
  lua_newtable(L);
  for (int64_t i = 0; i < count; i++) {
    lua_createtable(L, 4, 0);
    lua_pushnumber(L, all[i].measure);
    lua_rawseti(L, -2, 1);
    const double *const points[] = {all[i].moment, all[i].min, all[i].max};
    for (int k = 0; k < 3; k++) {
      gp_lua_push_point(L, dim, points[k]);
      lua_rawseti(L, -2, 2 + k);
    }
    lua_rawseti(L, -2, all[i].tag);
  }
  return 1;
}

void gp_lua_open_mesh_cad(lua_State *L) {
  static const luaL_Reg functions[] = {{"mesh_with_gmsh", with_gmsh},
                                       {"mesh_note_flat_faces", note_flat_faces},
                                       {"mesh_extents", extents},
                                       {NULL, NULL}};
  gp_lua_add_functions(L, functions);
}
