// Each binding file registers its functions and classes. See gp_lua_add_functions for the stack.
#ifndef GP_BINDINGS_CORE_OPEN_H
#define GP_BINDINGS_CORE_OPEN_H

#include <lua.h>

void gp_lua_open_errors(lua_State *L);
void gp_lua_open_facilities(lua_State *L);
void gp_lua_open_devices(lua_State *L);
void gp_lua_open_settings(lua_State *L);
void gp_lua_open_profiler(lua_State *L);
void gp_lua_open_memory(lua_State *L);
void gp_lua_open_streams(lua_State *L);
void gp_lua_open_arrays(lua_State *L);
void gp_lua_open_dlpack(lua_State *L);
void gp_lua_open_folders(lua_State *L);
void gp_lua_open_libraries(lua_State *L);
void gp_lua_open_arithmetic(lua_State *L);
void gp_lua_open_graphs(lua_State *L);
void gp_lua_open_traced_tests(lua_State *L);
void gp_lua_open_formulas(lua_State *L);
void gp_lua_open_triangles(lua_State *L);
void gp_lua_open_sdfs(lua_State *L);
void gp_lua_open_vm_files(lua_State *L);
void gp_lua_open_formula_graphs(lua_State *L);
void gp_lua_open_kernels(lua_State *L);
void gp_lua_open_captures(lua_State *L);
void gp_lua_open_meshes(lua_State *L);
void gp_lua_open_mesh_cad(lua_State *L);
void gp_lua_open_fem(lua_State *L);
void gp_lua_open_cg(lua_State *L);
void gp_lua_open_cycle(lua_State *L);
void gp_lua_open_peak(lua_State *L);
void gp_lua_open_multigrid(lua_State *L);
void gp_lua_open_block_matrix(lua_State *L);
void gp_lua_open_thin_cells(lua_State *L);
void gp_lua_open_text_files(lua_State *L);
void gp_lua_open_array_access(lua_State *L);
void gp_lua_open_stencils(lua_State *L);
void gp_lua_open_pictures(lua_State *L);
void gp_lua_open_vti(lua_State *L);
void gp_lua_open_dense(lua_State *L);
void gp_lua_open_sparse(lua_State *L);
void gp_lua_open_sparse_lu(lua_State *L);
void gp_lua_open_vectors(lua_State *L);
void gp_lua_open_probing(lua_State *L);
void gp_lua_open_tridiagonal(lua_State *L);
void gp_lua_open_transforms(lua_State *L);
void gp_lua_open_surrogates(lua_State *L);

#endif
