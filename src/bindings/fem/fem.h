// What the finite element bindings share. Their classes are private to lua/gpuport/fem.
#ifndef GP_BINDINGS_FEM_FEM_H
#define GP_BINDINGS_FEM_FEM_H

#include "bindings/core/binding.h"
#include "fem/form/operator.h"

gp_space *gp_lua_check_space(lua_State *L, int index);
gp_cell_set *gp_lua_check_cell_set(lua_State *L, int index);
// Pushes an object with no set yet.
gp_cell_set **gp_lua_new_cell_set(lua_State *L);
gp_operator *gp_lua_check_operator(lua_State *L, int index);

// Nil is all cells, true the whole boundary, and a sorted list the faces with those tags, or
// the edges or points if its field `kind` says so. It
// allocates in the list's place on the stack, so call it before checking objects.
gp_choice gp_lua_check_choice(lua_State *L, int index);

gp_quadrature gp_lua_check_quadrature(lua_State *L, int index);
// A quadrature, followed by a number or an array for each gp_term.
gp_form gp_lua_check_form(lua_State *L, int index);

// For an object that gp_lua_new has pushed: fills it from host data, and frees that.
gp_status gp_lua_adopt_array(lua_State *L, gp_device *device, gp_dtype dtype, gp_shape shape,
                             void *data, gp_array *array);

// gp_lua_open_fem calls these.
void gp_lua_open_cell_sets(lua_State *L);
void gp_lua_open_fem_operators(lua_State *L);
void gp_lua_open_point_tapes(lua_State *L);
void gp_lua_open_subdomains(lua_State *L);
void gp_lua_open_fem_files(lua_State *L);
void gp_lua_open_probes(lua_State *L);
void gp_lua_open_sides(lua_State *L);
void gp_lua_open_cut_cells(lua_State *L);
void gp_lua_open_surfaces(lua_State *L);

#endif
