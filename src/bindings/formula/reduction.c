// Reductions of what a formula gives.
#include "base/alloc.h"
#include "bindings/array/array.h"
#include "bindings/core/dispatch.h"
#include "bindings/core/interrupt.h"
#include "bindings/formula/formula.h"
#include "runtime/ordering.h"

#include <string.h>

enum { FORMULA = 1, NAME, AXES, KEEPS_AXES, FIRST_ARGUMENT }; // The arguments of `reduce`.

typedef struct named_reduction {
  const char *name;
  gp_reduction reduction;
} named_reduction;

static const named_reduction reductions[] = {
    {"sum", {.op = GP_OP_ADD}},
    {"prod", {.op = GP_OP_MUL}},
    {"mean", {.op = GP_OP_ADD, .gives_mean = true}},
    {"min", {.op = GP_OP_MIN}},
    {"max", {.op = GP_OP_MAX}},
    {"argmin", {.op = GP_OP_MIN, .gives_index = true}},
    {"argmax", {.op = GP_OP_MAX, .gives_index = true}},
    {"all", {.op = GP_OP_MIN, .is_logical = true}},
    {"any", {.op = GP_OP_MAX, .is_logical = true}},
    {"count", {.op = GP_OP_ADD, .is_logical = true}},
};

static gp_reduction reduction_named(lua_State *L, const char *name) {
  for (size_t i = 0; i < GP_COUNT_OF(reductions); i++) {
    if (name[0] == reductions[i].name[0] && strcmp(name, reductions[i].name) == 0) {
      return reductions[i].reduction;
    }
  }
  gp_lua_raise_expected(L, NAME, "the reduction", "a known one");
}

static unsigned check_axes(lua_State *L, const gp_shape *shape) {
  if (lua_isnil(L, AXES)) {
    return (1U << shape->axes) - 1;
  }
  if (!lua_istable(L, AXES)) {
    return 1U << gp_lua_check_axis(L, AXES, shape);
  }
  unsigned axes = 0;
  for (lua_pushnil(L); lua_next(L, AXES) != 0; lua_pop(L, 1)) {
    const int axis = gp_lua_check_axis(L, -1, shape);
    if (axes >> axis & 1) {
      gp_lua_raise(L, "axis %d is listed twice", axis + 1);
    }
    axes |= 1U << axis;
  }
  return axes;
}

static bool picks_element(gp_reduction reduction) {
  return reduction.op == GP_OP_MIN || reduction.op == GP_OP_MAX;
}

static gp_shape check_result_shape(lua_State *L, const gp_shape *shape, gp_reduction reduction) {
  gp_shape result = {0};
  for (int axis = 0; axis < shape->axes; axis++) {
    if (!(reduction.axes >> axis & 1)) {
      result.extents[result.axes++] = shape->extents[axis];
    } else if (shape->extents[axis] == 0 && picks_element(reduction) && !reduction.is_logical) {
      gp_lua_raise(L, "%s needs at least one element, but the shape is %s", lua_tostring(L, NAME),
                   gp_shape_describe(shape).text);
    } else if (lua_toboolean(L, KEEPS_AXES)) {
      result.extents[result.axes++] = 1;
    }
  }
  return result;
}

// `total` is the dtype that the values are added in.
static gp_dtype result_dtype(gp_reduction reduction, gp_dtype own, gp_dtype total) {
  if (reduction.gives_index) {
    return GP_I64;
  }
  if (reduction.is_logical) {
    return picks_element(reduction) ? GP_BOOL : GP_I64;
  }
  return picks_element(reduction) || gp_dtype_is_float(own) ? own : total;
}

static gp_status reduce_to_number(gp_context *context, const gp_call *call, gp_reduction reduction,
                                  gp_dtype dtype, gp_scalar *number) {
  gp_array result = {0};
  GP_TRY(gp_array_create(context, gp_array_device(call->inputs[0]), dtype, (gp_shape){0}, &result));
  gp_status status = gp_reduce(context, call, reduction, &result);
  if (status == GP_OK) {
    status = gp_array_read(context, &result, 0, 1, number);
  }
  gp_array_release(&result);
  return status;
}

// `shape` is NULL where the result is a Lua value.
static void push_reduction(lua_State *L, gp_lua_arguments *arguments, gp_reduction reduction,
                           gp_dtype own, const gp_shape *shape) {
  const bool is_real = (gp_dtype_is_float(own) || reduction.gives_mean) && !reduction.is_logical;
  const gp_dtype total = is_real ? GP_F64 : GP_I64;
  // The host folds bytes, of which a vector holds more.
  const bool folds_masks =
      reduction.is_logical && gp_device_is_host(gp_array_device(arguments->arrays[0]));
  arguments->key.outputs[0] = (uint8_t)(folds_masks ? GP_BOOL : total);
  gp_lua_choose_tape(L, arguments);
  if (shape != NULL) {
    gp_array *result = gp_lua_new_array(L);
    GP_LUA_CALL(L, gp_array_create(gp_lua_context(L), gp_array_device(arguments->arrays[0]),
                                   result_dtype(reduction, own, total), *shape, result));
    GP_LUA_LONG_CALL(L, gp_reduce(gp_lua_context(L), &arguments->call, reduction, result));
    return;
  }
  const gp_dtype dtype = reduction.gives_index ? GP_I64 : total;
  gp_scalar number = {0};
  GP_LUA_LONG_CALL(
      L, reduce_to_number(gp_lua_context(L), &arguments->call, reduction, dtype, &number));
  if (reduction.is_logical && picks_element(reduction)) {
    lua_pushboolean(L, number.integer != 0);
  } else {
    gp_lua_push_element(L, dtype, &number);
  }
}

bool gp_lua_reduce_if_small(lua_State *L, const gp_array *array, const char *name, int axis) {
  const gp_reduction reduction = reduction_named(L, name);
  gp_shape shape = array->shape;
  const int64_t chosen = axis != 0 ? gp_lua_to_key(L, axis) : 0;
  if (axis != 0 && (shape.axes == 0 || (chosen != -1 && chosen != shape.axes))) {
    return false;
  }
  const int64_t length = axis != 0 ? shape.extents[--shape.axes] : array->size;
  if (!gp_can_reduce_at_once(array, reduction, length)) {
    return false;
  }
  const gp_dtype total = gp_dtype_is_float(array->dtype) ? GP_F64 : GP_I64;
  if (axis == 0) {
    const gp_dtype dtype = reduction.gives_index ? GP_I64 : total;
    gp_scalar number;
    if (!gp_reduce_at_once(gp_lua_context(L), array, reduction, length, dtype, &number)) {
      return false;
    }
    gp_lua_push_element(L, dtype, &number);
    return true;
  }
  gp_array *result = gp_lua_new_array(L);
  GP_LUA_CALL(L, gp_array_create(gp_lua_context(L), gp_array_device(array),
                                 result_dtype(reduction, array->dtype, total), shape, result));
  if (gp_may_run_here(gp_lua_context(L), gp_array_device(array),
                      (gp_access[]){gp_writes(result->buffer)}, 1) &&
      gp_reduce_at_once(gp_lua_context(L), array, reduction, length, result->dtype,
                        gp_array_data(result))) {
    return true;
  }
  gp_array_release(result);
  lua_pop(L, 1);
  return false;
}

// reduce(formula, name, axis or list or nil, keeps_axes, arguments...) gives one for each result.
int gp_lua_reduce(lua_State *L) {
  gp_lua_arguments arguments;
  gp_lua_check_arguments(L, FIRST_ARGUMENT, &arguments);
  gp_reduction reduction = reduction_named(L, gp_lua_check_string(L, NAME, "the reduction"));
  if (arguments.array_count == 0) {
    gp_lua_raise(L, "%s needs an array among the arguments", lua_tostring(L, NAME));
  }
  if (arguments.formula->result_count < arguments.formula->graph.output_count) {
    gp_lua_raise(L, "%s can't take a formula that deposits; call it, and reduce its results",
                 lua_tostring(L, NAME));
  }
  gp_device *device;
  gp_shape shape;
  GP_LUA_CALL(L, gp_broadcast_all(arguments.arrays, arguments.array_count, &device, &shape));
  reduction.axes = check_axes(L, &shape);
  const gp_shape result_shape = check_result_shape(L, &shape, reduction);
  const bool gives_array = !lua_isnil(L, AXES) || lua_toboolean(L, KEEPS_AXES);

  const int count = arguments.formula->graph.output_count;
  const gp_tape *whole = gp_lua_choose_tape(L, &arguments);
  luaL_checkstack(L, count + LUA_MINSTACK, NULL);
  if (whole->ends.complex_outputs != 0 && !reduction.is_logical) {
    lua_getfield(L, FORMULA, "_reduce_complex");
    return gp_lua_call_handler(L);
  }
  gp_lua_take_noise(L, &arguments);
  for (int k = 0; k < count; k++) {
    arguments.key.tests_nonzero = reduction.is_logical && gp_tape_output_dtype(whole, k) != GP_BOOL;
    arguments.key.only_output = (int8_t)k;
    push_reduction(L, &arguments, reduction, gp_tape_output_dtype(whole, k),
                   gives_array ? &result_shape : NULL);
  }
  return count;
}

void gp_lua_open_reductions(lua_State *L) {
  static const luaL_Reg functions[] = {{"reduce", gp_lua_reduce}, {NULL, NULL}};
  gp_lua_add_functions(L, functions);
}
