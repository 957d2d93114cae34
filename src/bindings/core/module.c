// The entry point of gpuport.core, which lua/gpuport wraps.
#include "bindings/core/binding.h"
#include "bindings/core/open.h"

#include <string.h>

static const char module_key;

gp_lua_state *gp_lua_state_of(lua_State *L) {
  return lua_touserdata(L, lua_upvalueindex(1));
}

// Finalisers run newest first, so this one follows those of all the module's objects.
static int close_state(lua_State *L) {
  gp_lua_state *state = lua_touserdata(L, 1);
  gp_lua_close_records(L, state); // What other finalisers have just made gets none of its own.
  for (int index = 0; index < GP_MAX_DEVICES; index++) {
    gp_context_adopt(state->context, index, NULL);
  }
  gp_context_release(state->context);
  state->context = NULL;
  return 0;
}

static void push_state(lua_State *L) {
  gp_lua_state *state = memset(lua_newuserdatauv(L, sizeof *state, 0), 0, sizeof *state);
  lua_newtable(L);
  lua_pushcfunction(L, close_state);
  lua_setfield(L, -2, "__gc");
  if (gp_context_create(&state->context) != GP_OK) {
    luaL_error(L, "%s", gp_message());
  }
  lua_setmetatable(L, -2);
}

__attribute__((visibility("default"))) int luaopen_gpuport_core(lua_State *L) {
  luaL_checkversion(L);
  // Objects outlive package.loaded, so loading the module again gives the same one.
  if (lua_rawgetp(L, LUA_REGISTRYINDEX, &module_key) == LUA_TTABLE) {
    return 1;
  }
  lua_settop(L, 0);
  lua_newtable(L);
  push_state(L);

  gp_lua_open_errors(L);
  gp_lua_open_facilities(L);
  gp_lua_open_devices(L);
  gp_lua_open_settings(L);
  gp_lua_open_profiler(L);
  gp_lua_open_streams(L);
  gp_lua_open_arrays(L);
  gp_lua_open_dlpack(L);
  gp_lua_open_folders(L);
  gp_lua_open_libraries(L);
  gp_lua_open_memory(L);
  gp_lua_open_arithmetic(L);
  gp_lua_open_graphs(L);
  gp_lua_open_traced_tests(L);
  gp_lua_open_formulas(L);
  gp_lua_open_triangles(L);
  gp_lua_open_sdfs(L);
  gp_lua_open_vm_files(L);
  gp_lua_open_formula_graphs(L);
  gp_lua_open_kernels(L);
  gp_lua_open_captures(L);
  gp_lua_open_meshes(L);
  gp_lua_open_mesh_cad(L);
  gp_lua_open_fem(L);
  gp_lua_open_cg(L);
  gp_lua_open_cycle(L);
  gp_lua_open_peak(L);
  gp_lua_open_multigrid(L);
  gp_lua_open_block_matrix(L);
  gp_lua_open_thin_cells(L);
  gp_lua_open_text_files(L);
  gp_lua_open_array_access(L);
  gp_lua_open_stencils(L);
  gp_lua_open_pictures(L);
  gp_lua_open_vti(L);
  gp_lua_open_dense(L);
  gp_lua_open_sparse(L);
  gp_lua_open_sparse_lu(L);
  gp_lua_open_vectors(L);
  gp_lua_open_probing(L);
  gp_lua_open_tridiagonal(L);
  gp_lua_open_transforms(L);
  gp_lua_open_surrogates(L);

  lua_pushvalue(L, 1);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &module_key);
  lua_settop(L, 1);
  return 1;
}
