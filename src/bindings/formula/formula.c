// The Formula class, which gp.fuse makes, and which does all elementwise work on arrays.
#include "bindings/formula/formula.h"

#include "array/kernels/element.h"
#include "array/view.h"
#include "base/alloc.h"
#include "bindings/array/array.h"
#include "bindings/core/dispatch.h"
#include "bindings/core/open.h"
#include "bindings/formula/graph.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct formula_payload {
  gp_formula *formula;
  bool captures_nothing; // Which spares each call a look at its source.
} formula_payload;

gp_formula *gp_lua_check_formula(lua_State *L) {
  return gp_lua_check_pointer(L, 1, &gp_lua_formula_class, "the method's object");
}

static _Noreturn void refuse_argument(lua_State *L, int index, int number) {
  char what[32];
  snprintf(what, sizeof what, "argument %d", number);
  gp_lua_raise_expected(L, index, what,
                        lua_type(L, index) == LUA_TNUMBER ? "a grid" : "an array or a number");
}

// A solver's second result follows its first where the call is the last argument.
static bool pop_report(lua_State *L) {
  const int top = lua_gettop(L);
  const bool is_report = lua_istable(L, top) &&
                         luaL_getmetafield(L, top, "__name") == LUA_TSTRING &&
                         strcmp(lua_tostring(L, -1), "gpuport.CgInfo") == 0;
  lua_settop(L, is_report ? top - 1 : top);
  return is_report;
}

static void check_argument_count(lua_State *L, const gp_formula *formula, int given) {
  if (given != formula->argument_count &&
      !(given == formula->argument_count + 1 && pop_report(L))) {
    gp_lua_raise(L, "the formula takes %d argument%s, got %d", formula->argument_count,
                 formula->argument_count == 1 ? "" : "s", given);
  }
}

static void begin_arguments(gp_formula *formula, gp_lua_arguments *arguments) {
  arguments->formula = formula;
  arguments->call = (gp_call){.arguments = arguments->numbers,
                              .inputs = arguments->arrays,
                              .noise = &arguments->noise,
                              .uses = formula->grids.count > 0 ? &formula->grids : NULL,
                              .grids = arguments->grids};
  arguments->array_count = arguments->part_count = 0;
  arguments->grids[0] = NULL;
  arguments->key.only_output = -1;
  arguments->key.tests_nonzero = false;
  memset(arguments->key.outputs, GP_OWN_DTYPE, sizeof arguments->key.outputs);
}

// Whether the {holder, key, value} on top is an upvalue or a plain field that has that value still.
static bool is_plainly_unchanged(lua_State *L, int place) {
  const int holder = place + 1;
  const int type = lua_rawgeti(L, place, 1);
  lua_rawgeti(L, place, 2);
  const bool is_read = type == LUA_TFUNCTION
                           ? lua_getupvalue(L, holder, (int)lua_tointeger(L, -1)) != NULL
                           : type == LUA_TTABLE && lua_rawget(L, holder) != LUA_TNIL;
  return is_read && lua_rawgeti(L, place, 3) != LUA_TNIL && lua_rawequal(L, -1, -2);
}

void gp_lua_check_captured(lua_State *L, int list) {
  const lua_Integer count = (lua_Integer)lua_rawlen(L, list);
  const int top = count > 0 ? lua_gettop(L) : 0;
  bool is_unchanged = true;
  for (int i = 1; is_unchanged && i <= count; i++, lua_settop(L, top)) {
    is_unchanged = lua_rawgeti(L, list, i) == LUA_TTABLE && is_plainly_unchanged(L, top + 1);
  }
  if (!is_unchanged) {
    lua_getfield(L, list, "check");
    lua_pushvalue(L, list);
    lua_call(L, 1, 0);
  }
}

// A formula's source has its function as `body`, and lists what that captured: see captures.lua.
static gp_formula *check_formula_and_captures(lua_State *L) {
  const formula_payload *held = gp_lua_check(L, 1, &gp_lua_formula_class, "the method's object");
  gp_formula *formula = held->formula;
  if (held->captures_nothing) {
    return formula;
  }
  if (lua_getiuservalue(L, 1, 1) == LUA_TTABLE) {
    gp_lua_check_captured(L, lua_gettop(L));
    formula = gp_lua_check_formula(L); // That may have run Lua code.
  }
  lua_pop(L, 1);
  return formula;
}

int gp_lua_check_captures(lua_State *L) {
  check_formula_and_captures(L);
  return 0;
}

// check_captured(list)
static int check_captured(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  gp_lua_check_captured(L, 1);
  return 0;
}

static int get_body(lua_State *L) {
  gp_lua_check_formula(L);
  return lua_getiuservalue(L, 1, 1) == LUA_TTABLE && lua_getfield(L, -1, "body") != LUA_TNIL;
}

// Lua's == and ~= never give a mask, so a boolean beside an array is most likely one of theirs.
static void refuse_booleans(lua_State *L, const gp_lua_arguments *arguments) {
  for (int k = 0; k < arguments->formula->argument_count; k++) {
    if (arguments->key.inputs[k].is_scalar && arguments->key.inputs[k].dtype == GP_BOOL) {
      gp_lua_raise(L,
                   "operand %d is a Lua boolean, among arrays: == and ~= don't compare elements, "
                   "so use gp.eq or gp.ne; for a flag, pass 1 or 0",
                   k + 1);
    }
  }
}

// Lists the array, or the views of its parts, and gives how many that was.
static int list_parts(gp_lua_arguments *arguments, const gp_array *array, const gp_array **list) {
  if (!gp_dtype_is_complex(array->dtype)) {
    *list = array;
    return 1;
  }
  for (int part = 0; part < 2; part++) {
    arguments->parts[arguments->part_count] = gp_view_part(array, part);
    list[part] = &arguments->parts[arguments->part_count++];
  }
  return 2;
}

// Whether the argument is one of the formula's grids. If so, it is noted, and may still be NULL.
static bool note_if_grid(gp_lua_arguments *arguments, int argument, const gp_array *array) {
  const gp_grid_uses *uses = &arguments->formula->grids;
  bool is_grid = false;
  for (int k = 0; k < uses->count; k++) {
    if (uses->each[k].argument == argument) {
      arguments->grids[k] = array;
      is_grid = true;
    }
  }
  return is_grid;
}

// Gives how many scalars the value is, or 0.
static int read_number(lua_State *L, int index, gp_scalar *scalars, uint8_t *dtype) {
  if (gp_lua_to_scalar(L, index, scalars, dtype)) {
    return 1;
  }
  const double *parts = gp_lua_test_complex(L, index);
  if (parts == NULL) {
    return 0;
  }
  *dtype = GP_C128;
  scalars[0].f64 = parts[0];
  scalars[1].f64 = parts[1];
  return 2;
}

// Gives the place of the first that is neither an array nor a number, from 1, or 0.
static int read_arguments(lua_State *L, int first, gp_lua_arguments *arguments) {
  gp_formula *formula = check_formula_and_captures(L);
  check_argument_count(L, formula, lua_gettop(L) - first + 1);
  begin_arguments(formula, arguments);
  gp_scalar *number = arguments->numbers;
  for (int k = 0; k < formula->argument_count; k++) {
    gp_input_type *type = &arguments->key.inputs[k];
    const gp_array *array = gp_lua_test(L, first + k, &gp_lua_array_class);
    type->is_scalar = array == NULL;
    if (note_if_grid(arguments, k, array)) {
      if (array == NULL) {
        return k + 1;
      }
      *type = (gp_input_type){GP_F64, true}; // To the tape, it is a number that is never used.
      number++->f64 = 0;
    } else if (array == NULL) {
      const int count = read_number(L, first + k, number, &type->dtype);
      if (count == 0) {
        return k + 1;
      }
      number += count;
    } else if (arguments->array_count + gp_dtype_parts(array->dtype) +
                   formula->graph.output_count <=
               GP_MAX_MAP_ARRAYS) {
      type->dtype = (uint8_t)array->dtype;
      arguments->array_count +=
          list_parts(arguments, array, arguments->arrays + arguments->array_count);
    } else {
      gp_lua_raise(L, "a formula can take at most %d arrays, its results included",
                   GP_MAX_MAP_ARRAYS);
    }
  }
  if (arguments->array_count > 0) {
    refuse_booleans(L, arguments);
  }
  return 0;
}

void gp_lua_check_arguments(lua_State *L, int first, gp_lua_arguments *arguments) {
  const int wrong = read_arguments(L, first, arguments);
  if (wrong > 0) {
    refuse_argument(L, first + wrong - 1, wrong);
  }
}

// The Lua layer keeps the seed: `_take_noise` gives it, a stream, and for a part of a distributed
// array its origin and strides.
void gp_lua_take_noise(lua_State *L, gp_lua_arguments *arguments) {
  if (arguments->formula->noise_count == 0) {
    return;
  }
  gp_call_noise *noise = &arguments->noise;
  lua_pushinteger(L, arguments->formula->noise_count);
  lua_getfield(L, 1, "_take_noise");
  lua_insert(L, -2);
  lua_call(L, 1, 4);
  *noise =
      (gp_call_noise){.source = {(uint64_t)lua_tointeger(L, -4), (uint64_t)lua_tointeger(L, -3)},
                      .is_part = lua_istable(L, -1),
                      .origin = lua_tointeger(L, -2)};
  for (int axis = 0; noise->is_part && axis < GP_MAX_AXES; axis++) {
    lua_rawgeti(L, -1, axis + 1);
    noise->strides[axis] = lua_tointeger(L, -1);
    lua_pop(L, 1);
  }
  lua_pop(L, 4);
  gp_lua_check_stack_alive(L);
}

void gp_lua_check_plain(lua_State *L, const gp_formula *formula, const char *action,
                        bool allows_noise) {
  if (formula->grids.count > 0 || (formula->noise_count > 0 && !allows_noise)) {
    gp_lua_raise(L, "%s can't take a formula that uses %s; pass those values in as an argument",
                 action, formula->grids.count > 0 ? "a grid" : "gp.noise");
  }
}

const gp_tape *gp_lua_choose_tape(lua_State *L, gp_lua_arguments *arguments) {
  gp_tape *tape;
  GP_LUA_CALL(L, gp_formula_tape(arguments->formula, &arguments->key, &tape));
  arguments->call.tape = tape;
  return tape;
}

// With no arrays, the program only copies scalars and constants to the outputs.
static gp_status evaluate_on_numbers(const gp_call *call, gp_scalar *results) {
  const gp_program *program = &call->tape->program;
  gp_scalar *scalars;
  GP_TRY(GP_ALLOC(scalars, call->tape->scalar_count));
  const gp_status status = gp_tape_scalars(call->tape, call->arguments, scalars);
  for (int k = 0; k < program->length; k++) {
    const gp_operand source = program->instructions[k].operands[0];
    const bool is_constant = GP_OPERAND_KIND(source) == GP_OPERAND_CONSTANT;
    results[k] = (is_constant ? program->constants : scalars)[GP_OPERAND_NUMBER(source)];
  }
  free(scalars);
  return status;
}

static int call_on_numbers(lua_State *L, gp_lua_arguments *arguments) {
  const int count = arguments->formula->result_count;
  if (arguments->formula->noise_count > 0) {
    gp_lua_raise(L, "a formula that uses gp.noise needs an array, to give it a shape; pass one, or "
                    "write f:into(out, ...)");
  }
  const gp_tape *tape = gp_lua_choose_tape(L, arguments);
  gp_scalar results[GP_MAX_MAP_ARRAYS] = {0};
  GP_LUA_CALL(L, evaluate_on_numbers(&arguments->call, results));
  const gp_scalar *result = results;
  for (int k = 0; k < count; k++) {
    const gp_dtype dtype = gp_tape_output_dtype(tape, k), part = gp_dtype_of_part(dtype);
    if (dtype == GP_BOOL) {
      lua_pushboolean(L, gp_load_bits(result, 0, 1) != 0);
    } else if (dtype != part) {
      gp_lua_push_complex(L, gp_load_real(result, 0, part), gp_load_real(result + 1, 0, part));
    } else {
      gp_lua_push_element(L, dtype, result);
    }
    result += gp_dtype_parts(dtype);
  }
  return count;
}

int gp_lua_call_formula(lua_State *L) {
  gp_lua_arguments arguments;
  const int wrong = read_arguments(L, 2, &arguments);
  if (wrong > 0 && gp_lua_find_handler(L, "call")) {
    return gp_lua_call_handler(L);
  }
  if (wrong > 0) {
    refuse_argument(L, wrong + 1, wrong);
  }
  const int count = arguments.formula->result_count;
  luaL_checkstack(L, count + LUA_MINSTACK, NULL);
  if (arguments.array_count == 0 && arguments.grids[0] == NULL) {
    return call_on_numbers(L, &arguments);
  }

  gp_device *device;
  gp_shape shape = {0};
  if (arguments.array_count > 0) {
    GP_LUA_CALL(L, gp_broadcast_all(arguments.arrays, arguments.array_count, &device, &shape));
  } else {
    device = gp_array_device(arguments.grids[0]);
  }
  gp_lua_take_noise(L, &arguments);
  const gp_tape *tape = gp_lua_choose_tape(L, &arguments);
  const gp_array *outputs[GP_MAX_MAP_ARRAYS];
  for (int k = 0, listed = 0; k < count; k++) {
    const gp_dtype dtype = gp_tape_output_dtype(tape, k);
    gp_array *output = gp_lua_new_array(L);
    GP_LUA_CALL(L, gp_array_create(gp_lua_context(L), device, dtype, shape, output));
    listed += list_parts(&arguments, output, outputs + listed);
  }
  GP_LUA_CALL(L, count > 0 ? gp_map(gp_lua_context(L), &arguments.call, outputs)
                           : gp_map_deposits(gp_lua_context(L), &arguments.call, &shape));
  return count;
}

// Leaves the arrays of a list on the stack, where they are safe from the collector.
static void check_outputs(lua_State *L, int count, const gp_array **outputs) {
  if (!lua_istable(L, 2)) {
    gp_lua_raise_expected(L, 2, "the output", count == 1 ? "an array" : "a list of arrays");
  }
  if (lua_rawlen(L, 2) != (lua_Unsigned)count) {
    gp_lua_raise(L, "the formula has %d result%s, but the list of outputs has %llu", count,
                 count == 1 ? "" : "s", (unsigned long long)lua_rawlen(L, 2));
  }
  luaL_checkstack(L, count + LUA_MINSTACK, NULL);
  for (int k = 0; k < count; k++) {
    lua_rawgeti(L, 2, k + 1);
    outputs[k] = gp_lua_check_any_array(L, -1, "each output");
  }
}

static int into(lua_State *L) {
  gp_lua_arguments arguments;
  const gp_array *outputs[GP_MAX_MAP_ARRAYS];
  const int wrong = read_arguments(L, 3, &arguments);
  const gp_array *only = gp_lua_test(L, 2, &gp_lua_array_class);
  if ((wrong > 0 || (only == NULL && !gp_lua_is_native(L, 2))) && gp_lua_find_handler(L, "into")) {
    return gp_lua_call_handler(L);
  }
  if (wrong > 0) {
    refuse_argument(L, wrong + 2, wrong);
  }
  const int count = arguments.formula->result_count;
  if (count == 0) {
    gp_lua_raise(L, "the formula only deposits, and has no results; call it as f(...)");
  }
  outputs[0] = only;
  if (count > 1 || only == NULL) {
    check_outputs(L, count, outputs);
  }
  for (int k = 0; k < arguments.formula->graph.output_count; k++) {
    arguments.key.outputs[k] = (uint8_t)(k < count ? outputs[k]->dtype : GP_F64);
  }
  if (arguments.formula->noise_count > 0) {
    gp_lua_take_noise(L, &arguments);
  }
  gp_lua_choose_tape(L, &arguments);
  const gp_array *parts[GP_MAX_MAP_ARRAYS];
  for (int k = 0, listed = 0; k < count; k++) {
    listed += list_parts(&arguments, outputs[k], parts + listed);
  }
  GP_LUA_CALL(L, gp_map_or_keep(gp_lua_context(L), &arguments.call, parts));
  lua_pushvalue(L, 2);
  return 1;
}

static int listing(lua_State *L) {
  gp_lua_arguments arguments;
  if (lua_gettop(L) > 1) {
    gp_lua_check_arguments(L, 2, &arguments);
  } else {
    begin_arguments(gp_lua_check_formula(L), &arguments);
    for (int k = 0; k < GP_MAX_ARGUMENTS; k++) {
      arguments.key.inputs[k] = (gp_input_type){GP_F64, false};
    }
  }
  gp_lua_push_listing(L, gp_lua_choose_tape(L, &arguments));
  return 1;
}

static int get_arguments(lua_State *L) {
  lua_pushinteger(L, gp_lua_check_formula(L)->argument_count);
  return 1;
}

static int get_results(lua_State *L) {
  lua_pushinteger(L, gp_lua_check_formula(L)->result_count);
  return 1;
}

// formula_extras(formula) gives whether it uses noise, and whether it uses grids.
static int get_extras(lua_State *L) {
  const gp_formula *formula = gp_lua_check_formula(L);
  lua_pushboolean(L, formula->noise_count > 0);
  lua_pushboolean(L, formula->grids.count > 0);
  return 2;
}

// The `grids` of the graph at index 1, each {argument, axes, is_periodic, deposits}.
static gp_grid_uses check_grid_uses(lua_State *L) {
  gp_grid_uses uses = {0};
  const size_t count = lua_getfield(L, 1, "grids") == LUA_TTABLE ? lua_rawlen(L, -1) : 0;
  if (count > GP_MAX_GRIDS) {
    gp_lua_raise(L, "a formula can interpolate and deposit at most %d times, got %zu", GP_MAX_GRIDS,
                 count);
  }
  for (; (size_t)uses.count < count; uses.count++) {
    luaL_argcheck(L, lua_rawgeti(L, -1, uses.count + 1) == LUA_TTABLE, 1, "bad list of grids");
    for (int item = 1; item <= 4; item++) {
      lua_rawgeti(L, -item, item);
    }
    uses.each[uses.count] = (gp_grid_use){
        (int)gp_lua_check_in_range(L, -4, "a grid's argument", 1, GP_MAX_ARGUMENTS) - 1,
        (int)gp_lua_check_in_range(L, -3, "a grid's axes", 1, GP_MAX_GRID_AXES),
        lua_toboolean(L, -2), lua_toboolean(L, -1)};
    lua_pop(L, 5);
  }
  lua_pop(L, 1);
  return uses;
}

// formula(graph, argument count, its source or nil)
static int create(lua_State *L) {
  const int64_t count = gp_lua_check_integer(L, 2, "the number of arguments");
  lua_settop(L, 3);
  gp_graph *graph = gp_lua_push_graph(L, 1, gp_grid_ops);
  const gp_grid_uses uses = check_grid_uses(L);
  formula_payload *made = gp_lua_new(L, &gp_lua_formula_class);
  made->captures_nothing = !lua_istable(L, 3) || lua_rawlen(L, 3) == 0;
  const int64_t bytes = graph->node_count * (int64_t)sizeof(gp_node);
  GP_LUA_CALL(L, gp_formula_create_with_grids(graph, count == (int)count ? (int)count : -1, &uses,
                                              &made->formula));
  gp_lua_account(L, -1, 2 * bytes); // A tape is about as large again.
  lua_pushvalue(L, 3);
  lua_setiuservalue(L, -2, 1);
  return 1;
}

static gp_status create_derivatives(const gp_formula *formula, const int *inputs, int count,
                                    gp_formula **result) {
  gp_graph graph;
  gp_status status = gp_graph_differentiate(&formula->graph, inputs, count, &graph);
  if (status == GP_OK) {
    status = gp_formula_create(&graph, formula->argument_count, result);
  }
  gp_graph_release(&graph);
  return status;
}

// differentiate(formula, argument numbers...)
static int differentiate(lua_State *L) {
  const gp_formula *formula = gp_lua_check_formula(L);
  gp_lua_check_plain(L, formula, "gradient", true);
  const int count = lua_gettop(L) - 1;
  if (formula->graph.output_count * (count + 1) >= GP_MAX_MAP_ARRAYS) {
    gp_lua_raise(L, "a formula can have at most %d results, but this gradient would have %d",
                 GP_MAX_MAP_ARRAYS - 1, formula->graph.output_count * (count + 1));
  }
  int inputs[GP_MAX_MAP_ARRAYS];
  for (int k = 0; k < count; k++) {
    const int64_t number = gp_lua_check_integer(L, 2 + k, "each argument's number");
    if (number < 1 || number > formula->argument_count) {
      gp_lua_raise(L, "the formula has no argument %lld, only 1 to %d", (long long)number,
                   formula->argument_count);
    }
    inputs[k] = (int)number - 1;
  }
  gp_formula **result = gp_lua_new(L, &gp_lua_formula_class);
  GP_LUA_CALL(L, create_derivatives(formula, inputs, count, result));
  gp_lua_account(L, -1, 2 * (int64_t)sizeof(gp_node) * (*result)->graph.node_count);
  if (lua_getiuservalue(L, 1, 1) == LUA_TTABLE) { // The same captures, but no function.
    lua_getfield(L, -1, "without_body");
    lua_setiuservalue(L, -3, 1);
  }
  lua_pop(L, 1);
  return 1;
}

static void release_formula(void *payload) {
  gp_formula_destroy(*(gp_formula **)payload);
}

const gp_lua_class gp_lua_formula_class = {
    .name = "Formula",
    .description = "a formula",
    .payload_size = sizeof(formula_payload),
    .release = release_formula,
    .methods = (const luaL_Reg[]){{"into", into}, {"listing", listing}, {NULL, NULL}},
    .fields =
        (const luaL_Reg[]){{"arguments", get_arguments}, {"results", get_results}, {NULL, NULL}},
    .metamethods = (const luaL_Reg[]){{"__call", gp_lua_call_formula}, {NULL, NULL}},
};

void gp_lua_open_formulas(lua_State *L) {
  static const luaL_Reg functions[] = {{"formula", create},
                                       {"check_captures", gp_lua_check_captures},
                                       {"check_captured", check_captured},
                                       {"formula_body", get_body},
                                       {"formula_extras", get_extras},
                                       {"differentiate", differentiate},
                                       {NULL, NULL}};
  gp_lua_add_functions(L, functions);
  gp_lua_add_class(L, &gp_lua_formula_class);
  gp_lua_open_reductions(L);
  gp_lua_open_bounds(L);
  gp_lua_open_shortcuts(L);
}
