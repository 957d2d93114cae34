// What the bindings of formulas share.
#ifndef GP_BINDINGS_FORMULA_FORMULA_H
#define GP_BINDINGS_FORMULA_FORMULA_H

#include "bindings/core/binding.h"
#include "tape/compile/formula.h"

// A formula's arguments, as read from the stack.
typedef struct gp_lua_arguments {
  gp_formula *formula;
  gp_call call;
  int array_count;
  gp_variant_key key; // At first, for all the outputs in their own dtypes.
  gp_scalar numbers[2 * GP_MAX_ARGUMENTS];
  const gp_array *arrays[GP_MAX_MAP_ARRAYS], *grids[GP_MAX_GRIDS];
  gp_call_noise noise;
  int part_count;
  gp_array parts[GP_MAX_MAP_ARRAYS]; // The views of complex inputs and outputs.
} gp_lua_arguments;

extern const gp_lua_class gp_lua_formula_class;

// The formula at index 1.
gp_formula *gp_lua_check_formula(lua_State *L);

// The formula is at index 1, and its arguments are all from `first` on.
void gp_lua_check_arguments(lua_State *L, int first, gp_lua_arguments *arguments);

// Takes new streams for the formula's random numbers, if it has any. It runs Lua code.
void gp_lua_take_noise(lua_State *L, gp_lua_arguments *arguments);
// Raises if the formula has grids, or noise unless that is allowed.
void gp_lua_check_plain(lua_State *L, const gp_formula *formula, const char *action,
                        bool allows_noise);

// Sets the call's tape from the key, and gives it.
const gp_tape *gp_lua_choose_tape(lua_State *L, gp_lua_arguments *arguments);

// A formula's __call, and the module's `reduce`.
int gp_lua_call_formula(lua_State *L);
int gp_lua_reduce(lua_State *L);
// Pushes the reduction of a small array, whole or along the last axis, or else gives false. `axis`
// is an index of the stack, or 0.
bool gp_lua_reduce_if_small(lua_State *L, const gp_array *array, const char *name, int axis);

// gp_lua_open_formulas calls these.
void gp_lua_open_reductions(lua_State *L);
void gp_lua_open_bounds(lua_State *L);
void gp_lua_open_shortcuts(lua_State *L);

// Raises if what the formula at index 1 captured has changed.
int gp_lua_check_captures(lua_State *L);
// The same for the gpuport._Captures at an absolute index.
void gp_lua_check_captured(lua_State *L, int list);

#endif
