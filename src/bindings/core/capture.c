// Recorded work.
#include "bindings/core/binding.h"
#include "bindings/core/interrupt.h"
#include "bindings/core/open.h"
#include "stencil/fusion/replay.h"

static const gp_lua_class capture_class;

static gp_replayer *check_replayer(lua_State *L) {
  return gp_lua_check(L, 1, &capture_class, "the method's object");
}

static gp_capture *check_capture(lua_State *L) {
  return check_replayer(L)->capture;
}

// (device, action, ...)
static int record(lua_State *L, bool run_counts) {
  gp_lua_check_device(L, 1);
  if (lua_type(L, 2) != LUA_TFUNCTION) {
    gp_lua_raise_expected(L, 2, "what a capture records", "a function");
  }
  gp_replayer *made = gp_lua_new(L, &capture_class);
  lua_insert(L, 2);
  GP_LUA_CALL(L, gp_capture_begin(gp_lua_context(L), gp_lua_check_device(L, 1), run_counts));
  if (lua_pcall(L, lua_gettop(L) - 3, LUA_MULTRET, 0) != LUA_OK) {
    gp_capture_end(gp_lua_context(L), NULL);
    return lua_error(L);
  }
  lua_checkstack(L, LUA_MINSTACK);
  if (gp_capture_end(gp_lua_context(L), &made->capture) != GP_OK) {
    gp_lua_raise(L, "%s", gp_message());
  }
  return lua_gettop(L) - 1;
}

// A GPU needn't store the temporaries that no script can see any more.
static int capture(lua_State *L) {
  const int results = record(L, false);
  if (!gp_device_is_host(gp_lua_check_device(L, 1))) {
    gp_lua_collect(L);
  }
  return results;
}

static int run_and_capture(lua_State *L) {
  return record(L, true);
}

// No replay is tried again for memory, since a part of it may have run.
static int replay(lua_State *L) {
  gp_lua_check_no_surplus(L, 1, "replay");
  check_capture(L);
  int64_t times = lua_isnoneornil(L, 2) ? 1 : gp_lua_check_integer(L, 2, "the count");
  if (times < 0) {
    gp_lua_raise_expected(L, 2, "the count", "0 or more");
  }
  gp_lua_watch watch;
  gp_lua_prepare_watch(L, &watch);
  for (int64_t taken; times > 0; times -= taken) {
    if (watch.interrupt.has_come(&watch.interrupt)) {
      gp_lua_prepare_watch(L, &watch); // Runs the hook, which raises for Ctrl-C.
    }
    if (gp_replay(gp_lua_context(L), check_replayer(L), times, &taken) != GP_OK) {
      gp_lua_raise(L, "%s", gp_message());
    }
  }
  lua_settop(L, 1);
  return 1;
}

static int get_device(lua_State *L) {
  gp_lua_push_device(L, gp_capture_describe(check_capture(L)).device);
  return 1;
}

static int get_operations(lua_State *L) {
  lua_pushinteger(L, gp_capture_describe(check_capture(L)).operations);
  return 1;
}

static int get_is_graph(lua_State *L) {
  lua_pushboolean(L, gp_capture_describe(check_capture(L)).is_graph);
  return 1;
}

static int get_is_fused(lua_State *L) {
  lua_pushboolean(L, gp_replayer_fuses(check_replayer(L)));
  return 1;
}

static void release_capture(void *payload) {
  gp_replayer_release(payload);
}

static const gp_lua_class capture_class = {
    .name = "Capture",
    .description = "a capture",
    .payload_size = sizeof(gp_replayer),
    .release = release_capture,
    .methods = (const luaL_Reg[]){{"replay", replay}, {NULL, NULL}},
    .fields = (const luaL_Reg[]){{"device", get_device},
                                 {"operations", get_operations},
                                 {"is_graph", get_is_graph},
                                 {"is_fused", get_is_fused},
                                 {NULL, NULL}},
};

void gp_lua_open_captures(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"capture", capture}, {"run_and_capture", run_and_capture}, {NULL, NULL}};
  gp_lua_add_functions(L, functions);
  gp_lua_add_class(L, &capture_class);
}
