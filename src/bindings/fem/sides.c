// Keeps each material's version of an array with the array's buffer, where all its views find it.
// lua/gpuport/sides.lua has the rules.
#include "base/alloc.h"
#include "bindings/array/array.h"
#include "bindings/core/dispatch.h"
#include "bindings/fem/fem.h"

#include <stdlib.h>

enum { MAX_VERSIONS = 64 };

typedef struct sides {
  gp_annex annex;
  gp_array of_cells;
  int64_t nodes;
  int64_t stride; // Bytes from one node to the next.
  lua_Integer flags;
  int count;
  gp_buffer *versions[MAX_VERSIONS]; // Laid out as the buffer is.
} sides;

static void release_sides(gp_annex *annex) {
  sides *kept = (sides *)annex;
  gp_array_release(&kept->of_cells);
  for (int k = 0; k < kept->count; k++) {
    gp_buffer_release(kept->versions[k]);
  }
  free(kept);
}

static int64_t element_bytes(const gp_array *array) {
  return (int64_t)gp_dtype_size(array->dtype);
}

static bool fits_in(const gp_array *array, const gp_buffer *buffer) {
  int64_t last = array->offset;
  for (int axis = 0; axis < array->shape.axes; axis++) {
    last += array->strides[axis] > 0 ? array->strides[axis] * (array->shape.extents[axis] - 1) : 0;
  }
  return array->size == 0 || (last + 1) * element_bytes(array) <= (int64_t)buffer->memory.bytes;
}

// set_sides(array, of_cells, nodes, stride, flags, versions...).
static int set_sides(lua_State *L) {
  enum { FIRST_VERSION = 6 };
  const gp_array *array = gp_lua_array_self(L);
  const gp_array *of_cells = gp_lua_check_array(L, 2, "the materials");
  sides given = {.annex = {release_sides},
                 .nodes = gp_lua_check_integer(L, 3, "the count of nodes"),
                 .stride = gp_lua_check_in_range(L, 4, "the stride", 1, INT64_MAX / 16) *
                           element_bytes(array),
                 .flags = gp_lua_check_integer(L, 5, "the flags"),
                 .count = lua_gettop(L) - FIRST_VERSION + 1};
  luaL_argcheck(L, given.count > 0 && given.count <= MAX_VERSIONS, FIRST_VERSION, "bad count");
  for (int k = 0; k < given.count; k++) {
    given.versions[k] = gp_lua_check_array(L, FIRST_VERSION + k, "a version")->buffer;
    luaL_argcheck(L, given.versions[k] != array->buffer, FIRST_VERSION + k, "not a copy");
  }
  sides *kept;
  GP_LUA_CALL(L, GP_ALLOC(kept, 1));
  *kept = given;
  kept->of_cells = gp_array_retain(of_cells);
  for (int k = 0; k < kept->count; k++) {
    gp_buffer_retain(kept->versions[k]);
  }
  gp_buffer_set_annex(array->buffer, &kept->annex);
  return 0;
}

// sides_of(array) gives what set_sides took, with the same view of each version, or nothing.
static int sides_of(lua_State *L) {
  const gp_array *array = gp_lua_array_self(L);
  const gp_annex *annex = array->buffer->annex;
  if (annex == NULL) {
    return 0;
  }
  const sides kept = *(const sides *)annex;
  luaL_checkstack(L, kept.count + LUA_MINSTACK, NULL);
  for (int k = 0; k <= kept.count; k++) {
    gp_array *view = gp_lua_new_array(L);
    luaL_argcheck(L, array->buffer->annex == annex, 1, "changed by a finaliser");
    if (k == 0) {
      *view = gp_array_retain(&kept.of_cells);
      lua_pushinteger(L, kept.nodes);
      lua_pushinteger(L, kept.stride / element_bytes(array));
      lua_pushinteger(L, kept.flags);
    } else {
      luaL_argcheck(L, fits_in(array, kept.versions[k - 1]), 1, "larger than its versions");
      *view = *array;
      view->buffer = gp_buffer_retain(kept.versions[k - 1]);
    }
  }
  return 4 + kept.count;
}

static gp_status copy_whole(gp_context *context, const gp_array *array, gp_array *copy) {
  const size_t bytes = array->buffer->memory.bytes;
  gp_buffer *buffer;
  gp_array_release(copy); // From an attempt that ran out of memory.
  GP_TRY(gp_buffer_create(context, gp_array_device(array), bytes, &buffer));
  *copy = *array;
  copy->buffer = buffer;
  return gp_buffer_copy(context, buffer, 0, array->buffer, 0, bytes);
}

// copy_buffer(array) gives the same view of a copy of all its buffer.
static int copy_buffer(lua_State *L) {
  const gp_array *array = gp_lua_array_self(L);
  gp_array *copy = gp_lua_new_array(L);
  GP_LUA_CALL(L, copy_whole(gp_lua_context(L), array, copy));
  return 1;
}

static bool has_sides(lua_State *L, int index) {
  const gp_array *array = gp_lua_test(L, index, &gp_lua_array_class);
  return array != NULL && array->buffer->annex != NULL;
}

static bool lists_sides(lua_State *L, int index) {
  bool found = false;
  for (int k = 1; !found && lua_istable(L, index) && k <= (int)lua_rawlen(L, index); k++) {
    lua_rawgeti(L, index, k);
    found = has_sides(L, -1);
    lua_pop(L, 1);
  }
  return found;
}

enum { STATE = 1, ORDINARY, WITH_SIDES }; // The upvalues of `choose`.

static int choose(lua_State *L) {
  const int count = lua_gettop(L);
  bool found = false;
  for (int index = 1; !found && index <= count; index++) {
    found = has_sides(L, index) || lists_sides(L, index);
  }
  lua_pushvalue(L, lua_upvalueindex(found ? WITH_SIDES : ORDINARY));
  return gp_lua_call_handler(L);
}

// by_sides(ordinary, with_sides) gives a function that calls the one that suits its arguments.
static int by_sides(lua_State *L) {
  lua_settop(L, 2);
  lua_pushvalue(L, lua_upvalueindex(STATE));
  lua_insert(L, 1);
  lua_pushcclosure(L, choose, WITH_SIDES);
  return 1;
}

void gp_lua_open_sides(lua_State *L) {
  static const luaL_Reg functions[] = {{"set_sides", set_sides},
                                       {"sides_of", sides_of},
                                       {"copy_buffer", copy_buffer},
                                       {"by_sides", by_sides},
                                       {NULL, NULL}};
  gp_lua_add_functions(L, functions);
}
