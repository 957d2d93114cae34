// Joins arrays that need no converting. lua/gpuport/array/joining.lua has the other cases, and the
// messages.
#include "array/copy.h"
#include "array/view.h"
#include "base/integer.h"
#include "bindings/array/array.h"
#include "platform/caches.h"
#include "platform/parallel.h"

enum { LIST = 1, AXIS, STACKS, FIRST_PART }; // The stack.
enum { SHORT_ROW_BYTES = 256 };

static gp_array part_at(lua_State *L, int index, int axis) {
  gp_array part = *gp_lua_check_any_array(L, index, "each item");
  if (lua_toboolean(L, STACKS)) {
    part.shape.extents[part.shape.axes] = 1;
    part.strides[part.shape.axes++] = 0;
    part = gp_view_move_axis(&part, part.shape.axes - 1, axis);
  }
  return part;
}

// Pushes the list's items. False unless they are plain arrays of one dtype, device and rank.
static bool push_parts(lua_State *L) {
  const lua_Unsigned count = lua_istable(L, LIST) ? lua_rawlen(L, LIST) : 0;
  if (count == 0 || count > 1 << 16 || !lua_checkstack(L, (int)count + LUA_MINSTACK)) {
    return false;
  }
  lua_Unsigned keys = 0;
  for (lua_pushnil(L); lua_next(L, LIST) != 0; lua_pop(L, 1)) {
    keys++;
  }
  const gp_array *first = NULL;
  for (int k = 1; k <= (int)count; k++) {
    lua_rawgeti(L, LIST, k);
    const gp_array *part = gp_lua_test(L, -1, &gp_lua_array_class);
    first = k == 1 ? part : first;
    if (part == NULL || part->buffer->annex != NULL || part->dtype != first->dtype ||
        gp_array_device(part) != gp_array_device(first) || part->shape.axes != first->shape.axes) {
      return false;
    }
  }
  return keys == count;
}

// Where the parts alternate within the rows, a band of rows is finished while the cache holds it.
static int64_t band_of(const gp_array *whole, int axis) {
  const int64_t rows = whole->shape.extents[0], bytes = gp_array_bytes(whole);
  const int64_t cached = gp_thread_count() * gp_second_cache / 2;
  const bool alternates = axis > 0 && bytes > cached && gp_device_is_host(gp_array_device(whole)) &&
                          whole->strides[axis - 1] * (bytes / whole->size) < SHORT_ROW_BYTES;
  return alternates ? gp_groups(cached, bytes / rows) : rows;
}

static void copy_parts(lua_State *L, const gp_array *whole, int axis) {
  const int64_t rows = whole->shape.extents[0], band = band_of(whole, axis);
  for (int64_t top = 0; top < rows; top += band) {
    int64_t place = 0;
    for (int index = FIRST_PART; index < lua_gettop(L); index++) {
      gp_array from = part_at(L, index, axis);
      gp_array to = gp_view_slice(whole, axis, place, from.shape.extents[axis], 1);
      place += from.shape.extents[axis];
      if (band < rows) {
        from = gp_view_slice(&from, 0, top, gp_min(band, rows - top), 1);
        to = gp_view_slice(&to, 0, top, gp_min(band, rows - top), 1);
      }
      GP_LUA_CALL(L, gp_array_copy(gp_lua_context(L), &to, &from));
    }
  }
}

// join_if_alike(list, axis, stacks) gives the new array, or nothing.
static int join_if_alike(lua_State *L) {
  lua_settop(L, STACKS);
  if (!lua_isinteger(L, AXIS) || !push_parts(L)) {
    return 0;
  }
  const int axes =
      gp_lua_check_any_array(L, FIRST_PART, "each item")->shape.axes + lua_toboolean(L, STACKS);
  const lua_Integer given = lua_tointeger(L, AXIS);
  if (given == 0 || given > axes || given < -axes || axes > GP_MAX_AXES) {
    return 0;
  }
  const int axis = (int)(given > 0 ? given - 1 : axes + given);
  const gp_array first = part_at(L, FIRST_PART, axis);
  gp_shape shape = first.shape;
  for (int index = FIRST_PART + 1; index <= lua_gettop(L); index++) {
    gp_shape other = part_at(L, index, axis).shape;
    if (__builtin_add_overflow(other.extents[axis], shape.extents[axis], &other.extents[axis])) {
      return 0;
    }
    shape.extents[axis] = other.extents[axis];
    if (!gp_shape_equal(&shape, &other)) {
      return 0;
    }
  }
  gp_array *whole = gp_lua_new_array(L);
  GP_LUA_CALL(
      L, gp_array_create(gp_lua_context(L), gp_array_device(&first), first.dtype, shape, whole));
  copy_parts(L, whole, axis);
  return 1;
}

void gp_lua_open_array_joining(lua_State *L) {
  gp_lua_add_functions(L, (const luaL_Reg[]){{"join_if_alike", join_if_alike}, {NULL, NULL}});
}
