// Repeats a stencil's last step with other arrays and numbers, without the checks in Lua.
#include "bindings/formula/formula.h"
#include "bindings/formula/stencil.h"

#include <math.h>

// The upvalues of a shortcut. The model's user value is the plan.
enum { STATE = 1, MODEL, CAPTURES, REWEIGH, INDICES, UPVALUE_COUNT = INDICES };

typedef struct argument {
  bool is_array;
  double number;
} argument;

// What a call must be like.
typedef struct model {
  const gp_device *device;
  gp_shape grid;
  int64_t most_steps; // That may be taken at once.
  int count;
  argument arguments[];
} model;

static bool suits(const gp_array *array, const model *like, const gp_stencil *stencil) {
  return array != NULL && array->dtype == stencil->dtype && gp_array_device(array) == like->device;
}

static bool has_same_kinds(lua_State *L, const model *like) {
  bool is_same = lua_gettop(L) == 1 + like->count;
  for (int i = 0; is_same && i < like->count; i++) {
    is_same = lua_type(L, 2 + i) == (like->arguments[i].is_array ? LUA_TUSERDATA : LUA_TNUMBER);
  }
  return is_same;
}

static bool has_same_numbers(lua_State *L, const model *like) {
  for (int i = 0; i < like->count; i++) {
    const double last = like->arguments[i].number;
    const double given = like->arguments[i].is_array ? last : lua_tonumber(L, 2 + i);
    if (given != last || signbit(given) != signbit(last)) {
      return false;
    }
  }
  return true;
}

static void note_numbers(lua_State *L, int first, model *like) {
  for (int i = 0; i < like->count; i++) {
    like->arguments[i] =
        (argument){lua_type(L, first + i) != LUA_TNUMBER, lua_tonumber(L, first + i)};
  }
}

// Both may run any Lua code.
static void check_and_reweigh(lua_State *L, model *like) {
  luaL_checkstack(L, like->count + 2 * GP_STENCIL_MAX_FIELDS + LUA_MINSTACK, NULL);
  gp_lua_check_captured(L, lua_upvalueindex(CAPTURES));
  if (!has_same_numbers(L, like)) {
    for (int i = 0; i <= like->count; i++) {
      lua_pushvalue(L, i == 0 ? lua_upvalueindex(REWEIGH) : 1 + i);
    }
    lua_call(L, like->count, 1);
    lua_setiuservalue(L, lua_upvalueindex(MODEL), 1);
    note_numbers(L, 2, like);
  }
}

// The arrays stay on the stack, which lets the collector see if one is freed.
static bool read_fields(lua_State *L, const model *like, const gp_stencil *stencil,
                        gp_array *fields) {
  int count = 0;
  for (int i = 0; i < like->count; i++) {
    if (like->arguments[i].is_array) {
      const gp_array *array = gp_lua_peek(L, 2 + i, &gp_lua_array_class);
      if (!suits(array, like, stencil)) {
        return false;
      }
      fields[count++] = *array;
    }
  }
  int whole = 0; // The arrays with the grid's shape.
  for (int i = 0; i < count; i++) {
    whole += gp_shape_equal(&fields[i].shape, &like->grid);
  }
  if (whole == 0 || whole == stencil->field_count) {
    return whole > 0;
  }
  for (int i = 1; count < stencil->field_count; i++) {
    lua_rawgeti(L, lua_upvalueindex(INDICES), i);
    const gp_array *index = gp_lua_peek(L, -1, &gp_lua_array_class);
    fields[count++] = *(index != NULL ? index : gp_lua_check_array(L, -1, "an index"));
  }
  gp_shape grid;
  return gp_stencil_grid(stencil, fields, &grid) == GP_OK && gp_shape_equal(&grid, &like->grid);
}

static bool read_outputs(lua_State *L, const model *like, const gp_stencil *stencil,
                         gp_array *outputs) {
  const bool is_list = lua_istable(L, 1);
  if ((is_list ? lua_rawlen(L, 1) : 1) != (lua_Unsigned)stencil->output_count) {
    return false;
  }
  for (int k = 0; k < stencil->output_count; k++) {
    is_list ? (void)lua_rawgeti(L, 1, k + 1) : lua_pushvalue(L, 1);
    const gp_array *array = gp_lua_peek(L, -1, &gp_lua_array_class);
    if (!suits(array, like, stencil)) {
      return false;
    }
    outputs[k] = *array;
  }
  return true;
}

static gp_stencil *push_plan(lua_State *L) {
  lua_getiuservalue(L, lua_upvalueindex(MODEL), 1);
  return gp_lua_peek_stencil_plan(L, -1);
}

// shortcut(out or the shortcut itself, arguments...) gives `out` or new arrays. It gives nothing
// if the call isn't like its model.
static int take_shortcut(lua_State *L) {
  model *like = lua_touserdata(L, lua_upvalueindex(MODEL));
  if (!has_same_kinds(L, like)) {
    return 0;
  }
  check_and_reweigh(L, like);
  const bool makes_arrays = lua_tocfunction(L, 1) == take_shortcut;
  gp_lua_state *state = gp_lua_state_of(L);
  if (makes_arrays) {
    gp_backlog_settle(&state->backlog);
    gp_lua_collect_if_due(L);
  }
  gp_stencil *stencil = push_plan(L);
  gp_array fields[GP_STENCIL_MAX_FIELDS], outputs[GP_STENCIL_MAX_FIELDS];
  if (!read_fields(L, like, stencil, fields)) {
    return 0;
  }
  if (makes_arrays) {
    return gp_lua_apply_stencil(L, stencil, fields);
  }
  if (!read_outputs(L, like, stencil, outputs)) {
    return 0;
  }
  GP_LUA_CALL(L, gp_backlog_apply(gp_lua_context(L), &state->backlog, stencil, outputs, fields));
  state->releases += state->backlog.is_open;
  lua_pushvalue(L, 1);
  return 1;
}

// iterate(steps, arguments...) gives the arrays that it has updated, or likewise nothing.
static int iterate(lua_State *L) {
  model *like = lua_touserdata(L, lua_upvalueindex(MODEL));
  const gp_stencil_run run = {.steps = lua_isinteger(L, 1) ? lua_tointeger(L, 1) : 0};
  if (run.steps < 1 || run.steps > like->most_steps || !has_same_kinds(L, like)) {
    return 0;
  }
  check_and_reweigh(L, like);
  gp_backlog_settle(&gp_lua_state_of(L)->backlog);
  gp_stencil *stencil = push_plan(L);
  for (int k = 0; k < stencil->output_count; k++) {
    if (k >= like->count || !like->arguments[k].is_array) {
      return 0;
    }
  }
  gp_array fields[GP_STENCIL_MAX_FIELDS];
  if (!read_fields(L, like, stencil, fields)) {
    return 0;
  }
  GP_LUA_CALL(L, gp_stencil_iterate(gp_lua_context(L), stencil, fields, &run));
  lua_settop(L, 1 + stencil->output_count);
  return stencil->output_count;
}

// stencil_shortcut(plan, captures, reweigh, indices, most steps, grid, arguments...) gives those
// two functions. The plan has the weights for the arguments, and reweigh(arguments...) gives the
// plan with those for others.
int gp_lua_new_stencil_shortcut(lua_State *L) {
  enum { MOST_STEPS = 5, GRID };
  const int count = lua_gettop(L) - GRID;
  luaL_checktype(L, 2, LUA_TTABLE);
  luaL_checktype(L, 4, LUA_TTABLE);
  const gp_array grid = *gp_lua_check_array(L, GRID, "the grid");
  const gp_device *device = gp_array_device(&grid);
  const int64_t most_steps = gp_lua_check_integer(L, MOST_STEPS, "the most steps");
  model *like = lua_newuserdatauv(L, sizeof *like + (size_t)count * sizeof(argument), 1);
  *like = (model){device, grid.shape, most_steps, count};
  note_numbers(L, GRID + 1, like);
  lua_pushvalue(L, 1);
  lua_setiuservalue(L, -2, 1);
  lua_replace(L, 1);
  for (int function = 0; function < 2; function++) {
    lua_pushvalue(L, lua_upvalueindex(STATE));
    for (int i = 1; i < MOST_STEPS; i++) {
      lua_pushvalue(L, i);
    }
    lua_pushcclosure(L, function == 0 ? take_shortcut : iterate, UPVALUE_COUNT);
  }
  return 2;
}
