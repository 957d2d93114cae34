// What the bindings that work on arrays share.
#ifndef GP_BINDINGS_ARRAY_ARRAY_H
#define GP_BINDINGS_ARRAY_ARRAY_H

#include "bindings/core/binding.h"

// Room for one element of any dtype.
typedef union gp_element {
  float f32;
  double f64;
  int32_t i32;
  int64_t i64;
  uint8_t u8;
  double parts[2];
} gp_element;

// The array that a method was called on.
static inline gp_array *gp_lua_array_self(lua_State *L) {
  return gp_lua_check_any_array(L, 1, "the method's object");
}

// A table's key if it is an integer, and otherwise 0.
static inline int64_t gp_lua_to_key(lua_State *L, int index) {
  return lua_isinteger(L, index) ? lua_tointeger(L, index) : 0;
}

gp_dtype gp_lua_check_any_dtype(lua_State *L, int index);
// Refuses the complex ones.
gp_dtype gp_lua_check_dtype(lua_State *L, int index);
// Reads a plain list of at most `most` integers, and gives their count, or -1 for any other table.
int gp_lua_to_integers(lua_State *L, int table, int most, int64_t *values);
// A length, or a list of extents. gp_array_create refuses the ones that make no sense.
gp_shape gp_lua_check_shape(lua_State *L, int index);
// An axis as users count them, from 1 or from -1 at the back. The result counts from 0.
int gp_lua_check_axis(lua_State *L, int index, const gp_shape *shape);

// Raises unless the dtype can hold the value: an integer dtype refuses 0.5, and u8 refuses 256.
gp_element gp_lua_check_element(lua_State *L, int index, gp_dtype dtype, const char *what);
// Pushes a Lua integer, a float or a Complex, from host memory.
void gp_lua_push_element(lua_State *L, gp_dtype dtype, const void *element);

// The two parts of the Complex at `index`, or NULL if the value is of another type.
const double *gp_lua_test_complex(lua_State *L, int index);
void gp_lua_push_complex(lua_State *L, double real, double imaginary);

// Pushes a view of an array that is on the stack.
void gp_lua_push_view(lua_State *L, const gp_array *view);
// Copies, unless the dtypes differ or an array has an annex, which are for the Lua layer.
bool gp_lua_copy_if_alike(lua_State *L, const gp_array *to, const gp_array *from);
// Pushes a new array with the numbers of the nested table at `index`.
void gp_lua_push_table_as_array(lua_State *L, int index, gp_device *device, gp_dtype dtype);

// `x[i]`
int gp_lua_index_array(lua_State *L);

// gp_lua_open_arrays calls these.
void gp_lua_open_complex_numbers(lua_State *L);
void gp_lua_open_array_indexing(lua_State *L);
void gp_lua_open_array_conversions(lua_State *L);
void gp_lua_open_array_generators(lua_State *L);
void gp_lua_open_array_joining(lua_State *L);
void gp_lua_open_array_files(lua_State *L);
void gp_lua_open_array_algorithms(lua_State *L);

#endif
