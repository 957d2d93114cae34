// Transforms along one axis. lua/gpuport/transform builds the public ones from them.
#include "transform/transform.h"
#include "bindings/array/array.h"
#include "bindings/core/open.h"

#include <string.h>

static void release_recipe(void *payload) {
  gp_recipe_release(payload);
}

static const gp_lua_class recipe_class = {
    .name = "Recipe",
    .description = "a transform's recipe",
    .payload_size = sizeof(gp_recipe),
    .release = release_recipe,
};

static gp_dtype check_real(lua_State *L, int index) {
  return gp_dtype_of_part(gp_lua_check_any_dtype(L, index)) == GP_F32 ? GP_F32 : GP_F64;
}

// transform_recipe(device, dtype, kind, length), and for waves (input shift, output shift, period).
static int new_recipe(lua_State *L) {
  enum { HARTLEY = GP_FFT_TO_REAL + 1, COSINE, SINE };
  static const char *const kinds[] = {"fft",     "ifft", "rfft", "irfft",
                                      "hartley", "cos",  "sin",  NULL};
  gp_device *device = gp_lua_check_device(L, 1);
  const gp_dtype real = check_real(L, 2);
  const int kind = luaL_checkoption(L, 3, NULL, kinds);
  const int64_t length = gp_lua_check_in_range(L, 4, "a transform's length", 1, INT32_MAX);
  gp_wave wave = {.is_sine = kind == SINE};
  if (kind >= COSINE) {
    wave.input_shift = (int)gp_lua_check_in_range(L, 5, "the input's shift", 0, 2);
    wave.output_shift = (int)gp_lua_check_in_range(L, 6, "the output's shift", 0, 2);
    wave.period = gp_lua_check_integer(L, 7, "the period");
  }
  gp_recipe *recipe = gp_lua_new(L, &recipe_class);
  *recipe = (gp_recipe){.device = device, .fft.real = real};
  GP_LUA_CALL(L, kind < HARTLEY
                     ? gp_recipe_of_fft(gp_lua_context(L), (gp_fft_kind)kind, length, recipe)
                 : kind == HARTLEY ? gp_recipe_of_hartley(gp_lua_context(L), length, recipe)
                                   : gp_recipe_of_wave(gp_lua_context(L), wave, length, recipe));
  return 1;
}

// transform(out, in, recipe, axis, scale)
static int transform(lua_State *L) {
  const gp_array *out = gp_lua_check_any_array(L, 1, "out");
  const gp_array *in = gp_lua_check_any_array(L, 2, "the input");
  const gp_recipe *recipe = gp_lua_check(L, 3, &recipe_class, "the recipe");
  const int axis = gp_lua_check_axis(L, 4, &in->shape);
  const double scale = gp_lua_check_number(L, 5, "the scale");
  GP_LUA_CALL(L, gp_transform(gp_lua_context(L), recipe, out, in, axis, scale));
  return 0;
}

// kind_of_array(x) gives a key for its device, dtype and shape, or nil if it isn't an array.
static int kind_of_array(lua_State *L) {
  const gp_array *array = gp_lua_test(L, 1, &gp_lua_array_class);
  if (array == NULL) {
    lua_pushnil(L);
    return 1;
  }
  int64_t key[1 + GP_MAX_AXES] = {gp_array_device(array)->index * GP_DTYPE_COUNT + array->dtype};
  memcpy(key + 1, array->shape.extents, (size_t)array->shape.axes * sizeof *key);
  lua_pushlstring(L, (const char *)key, (size_t)(1 + array->shape.axes) * sizeof *key);
  return 1;
}

// has_fft(device, dtype)
static int has_fft(lua_State *L) {
  lua_pushboolean(L, gp_open_fft_library(gp_lua_check_device(L, 1), check_real(L, 2)) == GP_OK);
  return 1;
}

void gp_lua_open_transforms(lua_State *L) {
  static const luaL_Reg functions[] = {{"transform_recipe", new_recipe},
                                       {"transform", transform},
                                       {"kind_of_array", kind_of_array},
                                       {"has_fft", has_fft},
                                       {NULL, NULL}};
  gp_lua_add_functions(L, functions);
  gp_lua_add_class(L, &recipe_class);
}
