// Compiled stencils. lua/gpuport/stencil makes them and calls them.
#include "bindings/formula/stencil.h"

#include "array/view.h"
#include "bindings/array/array.h"
#include "bindings/core/open.h"
#include "bindings/formula/formula.h"
#include "bindings/formula/graph.h"
#include "stencil/boundary.h"

#include <limits.h>
#include <string.h>

static void release_plan(void *payload) {
  gp_stencil_destroy(*(gp_stencil **)payload);
}

static void release_points(void *payload) {
  gp_buffer_release(((gp_stencil_points *)payload)->sorted);
}

static const gp_lua_class plan_class;
static const gp_lua_class points_class = {.name = "StencilPoints",
                                          .description = "a list of a stencil's points",
                                          .payload_size = sizeof(gp_stencil_points),
                                          .release = release_points};

gp_stencil *gp_lua_peek_stencil_plan(lua_State *L, int index) {
  gp_stencil **plan = gp_lua_peek(L, index, &plan_class);
  return plan != NULL ? *plan : gp_lua_check_pointer(L, index, &plan_class, "the plan");
}

static gp_stencil *check_plan(lua_State *L) {
  return gp_lua_check_pointer(L, 1, &plan_class, "the plan");
}

// A flat list of numbers and names, which is read from front to back.
typedef struct number_list {
  lua_State *L;
  int index;
  lua_Integer position;
} number_list;

static number_list check_list(lua_State *L, int index) {
  luaL_checktype(L, index, LUA_TTABLE);
  return (number_list){L, index, 0};
}

static int next_integer(number_list *list, const char *what, int low, int high) {
  lua_rawgeti(list->L, list->index, ++list->position);
  const int value = (int)gp_lua_check_in_range(list->L, -1, what, low, high);
  lua_pop(list->L, 1);
  return value;
}

static double next_number(number_list *list, const char *what) {
  lua_rawgeti(list->L, list->index, ++list->position);
  const double value = gp_lua_check_number(list->L, -1, what);
  lua_pop(list->L, 1);
  return value;
}

static int next_name(number_list *list, const char *const *names) {
  lua_rawgeti(list->L, list->index, ++list->position);
  const int place = luaL_checkoption(list->L, -1, NULL, names);
  lua_pop(list->L, 1);
  return place;
}

static const char *const modes[] = {
    [GP_EDGE_FIXED] = "fixed",       [GP_EDGE_PERIODIC] = "periodic", [GP_EDGE_NEAREST] = "nearest",
    [GP_EDGE_REFLECT] = "reflect",   [GP_EDGE_MIRROR] = "mirror",     [GP_EDGE_ODD] = "odd",
    [GP_EDGE_CONSTANT] = "constant", [GP_EDGE_WALL] = "wall",         NULL};

static const char *const codes[] = {[GP_STENCIL_SET] = "set",
                                    [GP_STENCIL_ADD] = "add",
                                    [GP_STENCIL_MULTIPLY] = "multiply",
                                    [GP_STENCIL_SCALE_ADD] = "scale_add",
                                    [GP_STENCIL_CONSTANT] = "constant",
                                    [GP_STENCIL_OFFSET] = "offset",
                                    [GP_STENCIL_SCALE] = "scale",
                                    [GP_STENCIL_STORE] = "store",
                                    [GP_STENCIL_KEEP] = "keep",
                                    [GP_STENCIL_ADD_TEMPORARY] = "add_temporary",
                                    [GP_STENCIL_MULTIPLY_TEMPORARY] = "multiply_temporary",
                                    NULL};

// For each end of each axis: mode, reach, value.
static void read_ends(number_list list, int axes, gp_stencil_ends ends) {
  for (int axis = 0; axis < axes; axis++) {
    gp_stencil_edge *edges = ends[gp_stencil_place_of(axes, axis)];
    for (int side = GP_LOW; side <= GP_HIGH; side++) {
      edges[side].mode = next_name(&list, modes);
      edges[side].reach = next_integer(&list, "the reach", 0, GP_STENCIL_MAX_REACH);
      edges[side].value = next_number(&list, "a boundary's value");
    }
  }
}

// For each op: code, slot, and an offset along each axis.
static void read_ops(number_list list, const gp_stencil *stencil, gp_stencil_stage *stage) {
  for (int i = 0; i < stage->op_count; i++) {
    gp_stencil_op *op = &stage->ops[i];
    op->code = (unsigned char)next_name(&list, codes);
    op->slot = (unsigned char)(next_integer(&list, "a slot", 1,
                                            GP_STENCIL_MAX_FIELDS + GP_STENCIL_MAX_VALUES) -
                               1);
    for (int axis = 0; axis < stencil->axis_count; axis++) {
      op->offset[gp_stencil_place_of(stencil->axis_count, axis)] = (signed char)next_integer(
          &list, "an offset", -GP_STENCIL_MAX_REACH, GP_STENCIL_MAX_REACH);
    }
  }
}

// `kinds` has, for each of the graph's inputs, 1 if it is a scalar and else 0.
static void use_graph(lua_State *L, int graph_index, number_list kinds, gp_stencil *stencil) {
  const gp_graph *graph = gp_lua_push_graph(L, graph_index, NULL);
  gp_input_type *inputs = lua_newuserdatauv(L, (size_t)graph->input_count * sizeof *inputs, 0);
  gp_lua_check_stack_alive(L);
  for (int i = 0; i < graph->input_count; i++) {
    const bool is_scalar = next_integer(&kinds, "an input's kind", 0, 1);
    inputs[i] = (gp_input_type){(uint8_t)(is_scalar ? GP_F64 : stencil->dtype), is_scalar};
  }
  GP_LUA_CALL(L, gp_stencil_use_tape(stencil, graph, inputs));
}

// The table on top of the stack is a gpuport.stencil._Program.
static void read_stage(lua_State *L, gp_stencil *stencil) {
  const int program = lua_gettop(L);
  luaL_checktype(L, program, LUA_TTABLE);
  lua_getfield(L, program, "ops");
  lua_getfield(L, program, "margins");
  const number_list ops = check_list(L, program + 1);
  number_list margins = check_list(L, program + 2);
  const int op_count = (int)(lua_rawlen(L, ops.index) % INT_MAX) / (2 + stencil->axis_count);
  GP_LUA_CALL(L, gp_stencil_add_stage(stencil, op_count));
  gp_stencil_stage *stage = &stencil->stages[stencil->stage_count - 1];
  read_ops(ops, stencil, stage);
  for (int i = 0; i < 2 * stencil->axis_count; i++) {
    const int place = gp_stencil_place_of(stencil->axis_count, i / 2);
    stage->margins[place][i % 2] =
        next_integer(&margins, "a margin", 0, gp_stencil_reach(&stencil->axes[place]));
  }
  if (lua_getfield(L, program, "graph") != LUA_TNIL) {
    lua_getfield(L, program, "kinds");
    use_graph(L, program + 3, check_list(L, program + 4), stencil);
  }
}

// stencil_plan(dtype, edges, the edges of each field, copies, stages), where `copies` has, for each
// output, the field that it just copies or else 0.
static int new_plan(lua_State *L) {
  lua_settop(L, 5);
  const gp_dtype dtype = gp_lua_check_dtype(L, 1);
  const number_list edges = check_list(L, 2);
  number_list copies = check_list(L, 4);
  const int axes = (int)(lua_rawlen(L, 2) % INT_MAX) / 6;
  const int fields = (int)(lua_rawlen(L, check_list(L, 3).index) % INT_MAX);
  const int outputs = (int)(lua_rawlen(L, 4) % INT_MAX);

  gp_stencil **made = gp_lua_new(L, &plan_class);
  GP_LUA_CALL(L, gp_stencil_create(dtype, axes, fields, outputs, made));
  gp_stencil *stencil = *made;
  gp_stencil_ends ends = {0};
  read_ends(edges, axes, ends);
  for (int axis = GP_Z; axis <= GP_X; axis++) {
    memcpy(stencil->axes[axis].edges, ends[axis], sizeof ends[axis]);
  }
  for (int field = 0; field < fields; field++, lua_settop(L, 6)) {
    lua_rawgeti(L, 3, field + 1);
    read_ends(check_list(L, 7), axes, stencil->ends[field]);
  }
  for (int k = 0; k < outputs; k++) {
    stencil->copies[k] = next_integer(&copies, "a copied field", 0, fields) - 1;
  }
  for (int i = 1; lua_rawgeti(L, check_list(L, 5).index, i) != LUA_TNIL; i++, lua_settop(L, 6)) {
    read_stage(L, stencil);
  }
  GP_LUA_CALL(L, gp_stencil_complete(stencil));
  lua_settop(L, 6);
  return 1;
}

// plan:set_weights(list). Steps that wait keep the old ones.
static int set_weights(lua_State *L) {
  const int count = gp_stencil_weight_count(gp_lua_peek_stencil_plan(L, 1));
  number_list list = check_list(L, 2);
  double *weights = lua_newuserdatauv(L, (size_t)count * sizeof *weights, 0);
  for (int i = 0; i < count; i++) {
    weights[i] = next_number(&list, "a weight");
  }
  gp_stencil *stencil = gp_lua_peek_stencil_plan(L, 1);
  GP_LUA_CALL(L, gp_stencil_set_weights(stencil, weights));
  return 0;
}

// Pushes the items of a list, and gives the index of the first.
static int push_items(lua_State *L, int list, int count) {
  luaL_checktype(L, list, LUA_TTABLE);
  luaL_checkstack(L, count + LUA_MINSTACK, NULL);
  for (int i = 1; i <= count; i++) {
    lua_rawgeti(L, list, i);
  }
  return lua_gettop(L) - count + 1;
}

// The arrays stay on the stack, which keeps them alive and lets the collector see if one is freed.
static void check_array_list(lua_State *L, int list, int count, const char *what,
                             gp_array *arrays) {
  const int first = push_items(L, list, count);
  for (int i = 0; i < count; i++) {
    arrays[i] = *gp_lua_check_array(L, first + i, what);
  }
}

// plan:into(outputs, fields)
static int into(lua_State *L) {
  gp_stencil *stencil = check_plan(L);
  gp_array outputs[GP_STENCIL_MAX_FIELDS];
  gp_array fields[GP_STENCIL_MAX_FIELDS];
  check_array_list(L, 3, stencil->field_count, "a field", fields);
  check_array_list(L, 2, stencil->output_count, "the output", outputs);
  GP_LUA_CALL(L, gp_stencil_apply(gp_lua_context(L), stencil, outputs, fields));
  return 0;
}

int gp_lua_apply_stencil(lua_State *L, gp_stencil *stencil, const gp_array *fields) {
  gp_array outputs[GP_STENCIL_MAX_FIELDS];
  gp_shape grid;
  GP_LUA_CALL(L, gp_stencil_grid(stencil, fields, &grid));
  luaL_checkstack(L, stencil->output_count + LUA_MINSTACK, NULL);
  for (int k = 0; k < stencil->output_count; k++) {
    gp_array *output = gp_lua_new_array(L);
    GP_LUA_CALL(L, gp_array_create(gp_lua_context(L), gp_array_device(fields), stencil->dtype, grid,
                                   output));
    outputs[k] = *output;
  }
  GP_LUA_CALL(L, gp_stencil_apply(gp_lua_context(L), stencil, outputs, fields));
  return stencil->output_count;
}

// plan:apply(fields) gives new arrays.
static int apply(lua_State *L) {
  gp_lua_collect_if_due(L);
  gp_stencil *stencil = check_plan(L);
  gp_array fields[GP_STENCIL_MAX_FIELDS];
  check_array_list(L, 2, stencil->field_count, "a field", fields);
  return gp_lua_apply_stencil(L, stencil, fields);
}

// stencil_points(cells, field)
static int new_points(lua_State *L) {
  const gp_array *cells = gp_lua_check_array(L, 1, "the points");
  const gp_array *field = gp_lua_check_array(L, 2, "the field");
  gp_stencil_points *points = gp_lua_new(L, &points_class);
  GP_LUA_CALL(L, gp_stencil_points_create(gp_lua_context(L), cells, field, points));
  return 1;
}

// Nil, or the list {points or false for the whole output, output, table}.
static gp_stencil_probe check_probe(lua_State *L, int index) {
  if (lua_isnil(L, index)) {
    return (gp_stencil_probe){0};
  }
  const int first = push_items(L, index, 3);
  return (gp_stencil_probe){
      lua_toboolean(L, first) ? gp_lua_check(L, first, &points_class, "the points") : NULL,
      (int)gp_lua_check_in_range(L, first + 1, "the field", 1, GP_STENCIL_MAX_FIELDS) - 1,
      *gp_lua_check_array(L, first + 2, "the table of values")};
}

// The table at `list` has, for some fields, the array with a row for each step whose first they
// are.
static void read_series(lua_State *L, int list, const gp_stencil *stencil, const gp_array *fields,
                        gp_stencil_run *run) {
  const int count = stencil->field_count;
  const int first = push_items(L, list, count);
  for (int i = 0; i < count; i++) {
    if (!lua_isnil(L, first + i)) {
      const gp_array *whole = gp_lua_check_array(L, first + i, "an argument in per_step");
      luaL_argcheck(L,
                    whole->shape.axes > 0 &&
                        whole->shape.extents[0] >= run->first_step + run->steps &&
                        whole->buffer == fields[i].buffer,
                    list, "too few rows");
      for (int k = 0; k < stencil->output_count && k < count; k++) {
        if (gp_arrays_overlap(whole, &fields[k])) {
          gp_lua_raise(L, "an argument in per_step shares memory with one that iterate updates");
        }
      }
      if (run->record.table.buffer != NULL && gp_arrays_overlap(whole, &run->record.table)) {
        gp_lua_raise(L, "an argument in per_step shares memory with record.out");
      }
      run->step_strides[i] = whole->strides[0];
    }
  }
}

enum { PROGRESS = 4, LOOP = 8 }; // Arguments of plan:iterate.

static void take_steps(lua_State *L, gp_stencil *stencil, const gp_array *fields,
                       gp_stencil_run *run) {
  GP_LUA_CALL(L, gp_stencil_iterate(gp_lua_context(L), stencil, fields, run));
  run->first_step += run->steps;
  lua_pushinteger(L, run->first_step);
  lua_rawseti(L, PROGRESS, 1);
}

// Gives whether the callback has ended the run.
static int after_callback(lua_State *L, int status, lua_KContext context) {
  (void)status, (void)context;
  lua_pushboolean(L, lua_isboolean(L, -1) && !lua_toboolean(L, -1));
  return 1;
}

static bool has_rows(const gp_stencil_probe *probe, int64_t steps) {
  return probe->table.buffer == NULL || probe->table.shape.extents[0] >= steps;
}

// The loop is the list {callback, last step, captures, the arrays that are updated...}. This leaves
// the rest to Lua if the callback yields, or gives the stencil other numbers.
static int call_between(lua_State *L, gp_stencil *stencil, const gp_array *fields,
                        gp_stencil_run *run) {
  const int count = stencil->output_count, callback = push_items(L, LOOP, 3 + count);
  const int64_t last = gp_lua_check_integer(L, callback + 1, "the last step");
  luaL_argcheck(L, has_rows(&run->inject, last) && has_rows(&run->record, last), LOOP,
                "too few rows");
  luaL_checkstack(L, count + LUA_MINSTACK, NULL);
  const uint64_t weighings = stencil->weighings;
  for (run->is_checked = true;; take_steps(L, stencil, fields, run)) {
    const uint64_t releases = gp_lua_state_of(L)->releases;
    lua_pushvalue(L, callback);
    lua_pushinteger(L, run->first_step);
    for (int k = 0; k < count; k++) {
      lua_pushvalue(L, callback + 3 + k);
    }
    lua_callk(L, 1 + count, 1, 0, after_callback);
    if ((lua_isboolean(L, -1) && !lua_toboolean(L, -1)) || last - run->first_step < run->steps) {
      return after_callback(L, LUA_OK, 0);
    }
    if (lua_istable(L, callback + 2)) {
      gp_lua_check_captured(L, callback + 2);
    }
    if (gp_lua_state_of(L)->releases != releases) {
      gp_lua_check_stack_alive(L);
    }
    if (stencil->weighings != weighings) {
      return after_callback(L, LUA_OK, 0);
    }
    lua_pop(L, 1);
  }
}

// plan:iterate(fields, steps, progress, inject, record, series, loop) adds the steps to
// progress[1]. An interrupt arrives as this returns or calls back, so that is the only count that
// is sure to match the arrays. With a loop, which excludes series, it calls back and goes on with
// as many steps again.
static int iterate(lua_State *L) {
  lua_settop(L, LOOP);
  gp_stencil *stencil = check_plan(L);
  gp_stencil_run run = {.steps =
                            (int)gp_lua_check_in_range(L, 3, "the number of steps", 0, INT_MAX)};
  run.first_step = gp_lua_check_integer(L, push_items(L, PROGRESS, 1), "the steps taken");
  luaL_argcheck(L, run.first_step >= 0 && run.first_step <= INT64_MAX - run.steps, PROGRESS,
                "bad step");
  run.inject = check_probe(L, 5);
  run.record = check_probe(L, 6);
  gp_array fields[GP_STENCIL_MAX_FIELDS];
  check_array_list(L, 2, stencil->field_count, "a field", fields);
  if (!lua_isnil(L, 7)) {
    read_series(L, 7, stencil, fields, &run);
  }
  take_steps(L, stencil, fields, &run);
  return lua_isnil(L, 7) && !lua_isnil(L, LOOP) ? call_between(L, stencil, fields, &run) : 0;
}

// plan:advance(outputs, corner, fields, steps, steps before, inject, record)
static int advance(lua_State *L) {
  lua_settop(L, 8);
  gp_stencil *stencil = check_plan(L);
  number_list list = check_list(L, 3);
  int64_t corner[3] = {0};
  for (int axis = 0; axis < stencil->axis_count; axis++) {
    corner[axis] = next_integer(&list, "the corner", 0, INT_MAX);
  }
  gp_stencil_run run = {.steps =
                            (int)gp_lua_check_in_range(L, 5, "the number of steps", 1, INT_MAX),
                        .first_step = gp_lua_check_integer(L, 6, "the steps taken")};
  luaL_argcheck(L, run.first_step >= 0 && run.first_step <= INT64_MAX - run.steps, 6, "bad step");
  run.inject = check_probe(L, 7);
  run.record = check_probe(L, 8);
  gp_array outputs[GP_STENCIL_MAX_FIELDS];
  gp_array fields[GP_STENCIL_MAX_FIELDS];
  check_array_list(L, 4, stencil->field_count, "a field", fields);
  check_array_list(L, 2, stencil->output_count, "the output", outputs);
  GP_LUA_CALL(L, gp_stencil_advance(gp_lua_context(L), stencil, outputs, corner, fields, &run));
  return 0;
}

// plan:best_depth(fields)
static int best_depth(lua_State *L) {
  gp_stencil *stencil = check_plan(L);
  gp_array fields[GP_STENCIL_MAX_FIELDS];
  check_array_list(L, 2, stencil->field_count, "a field", fields);
  int depth;
  GP_LUA_CALL(L, gp_stencil_best_depth(gp_lua_context(L), stencil, fields, &depth));
  lua_pushinteger(L, depth);
  return 1;
}

static const luaL_Reg plan_methods[] = {
    {"set_weights", set_weights},
    {"into", into},
    {"apply", apply},
    {"iterate", iterate},
    {"advance", advance},
    {"best_depth", best_depth},
    {NULL, NULL},
};

static const gp_lua_class plan_class = {.name = "StencilPlan",
                                        .description = "a compiled stencil",
                                        .payload_size = sizeof(gp_stencil *),
                                        .release = release_plan,
                                        .methods = plan_methods};

void gp_lua_open_stencils(lua_State *L) {
  static const luaL_Reg functions[] = {{"stencil_plan", new_plan},
                                       {"stencil_points", new_points},
                                       {"stencil_shortcut", gp_lua_new_stencil_shortcut},
                                       {NULL, NULL}};
  gp_lua_add_class(L, &plan_class);
  gp_lua_add_class(L, &points_class);
  gp_lua_add_functions(L, functions);
  lua_newtable(L);
  lua_pushinteger(L, GP_STENCIL_MAX_REACH);
  lua_setfield(L, -2, "reach");
  lua_pushinteger(L, GP_STENCIL_MAX_FIELDS);
  lua_setfield(L, -2, "arrays");
  lua_pushinteger(L, GP_STENCIL_TEMPORARIES);
  lua_setfield(L, -2, "temporaries");
  lua_pushinteger(L, GP_STENCIL_MAX_STAGES);
  lua_setfield(L, -2, "stages");
  lua_pushinteger(L, GP_STENCIL_MAX_VALUES);
  lua_setfield(L, -2, "values");
  lua_setfield(L, 1, "stencil_limits");
}
