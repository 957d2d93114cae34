// What the bindings of stencils share.
#ifndef GP_BINDINGS_FORMULA_STENCIL_H
#define GP_BINDINGS_FORMULA_STENCIL_H

#include "bindings/core/binding.h"
#include "stencil/stencil.h"

gp_stencil *gp_lua_peek_stencil_plan(lua_State *L, int index);
// Takes a step into new arrays, which it pushes. Gives their number.
int gp_lua_apply_stencil(lua_State *L, gp_stencil *stencil, const gp_array *fields);

// stencil_shortcut.c
int gp_lua_new_stencil_shortcut(lua_State *L);

#endif
