// The clock, gpuport's own profile, and the vendors' profilers.
#include "bindings/core/binding.h"
#include "bindings/core/open.h"
#include "platform/clock.h"
#include "runtime/profile.h"

static int read_clock(lua_State *L) {
  gp_backlog_settle(&gp_lua_state_of(L)->backlog);
  lua_pushnumber(L, gp_clock());
  return 1;
}

// The payload is the gp_profile, and the context that it was made for.
typedef struct session {
  gp_profile *profile;
  gp_context *context;
} session;

static void stop_timing(const session *running) {
  if (running->context->profile == running->profile) {
    running->context->profile = NULL;
  }
}

static void release_session(void *payload) {
  const session *running = payload;
  stop_timing(running);
  gp_profile_destroy(running->profile);
}

static const gp_lua_class session_class = {.name = "ProfileSession",
                                           .description = "a profile",
                                           .payload_size = sizeof(session),
                                           .release = release_session};

// Times the state's work until the result is read or freed.
static int start_profile(lua_State *L) {
  session *running = gp_lua_new(L, &session_class);
  running->context = gp_lua_context(L);
  if (running->context->profile != NULL) {
    gp_lua_raise(L, "gp.profile is already running");
  }
  GP_LUA_CALL(L, gp_profile_create(&running->profile));
  running->context->profile = running->profile;
  return 1;
}

// profile_row(session, number) stops the timing, and gives name, device, calls, seconds and bytes.
static int profile_row(lua_State *L) {
  const session *running = gp_lua_check(L, 1, &session_class, "the profile");
  const int64_t number = gp_lua_check_integer(L, 2, "the row");
  stop_timing(running);
  const gp_profile_row *rows;
  int count;
  GP_LUA_CALL(L, gp_profile_rows(running->profile, &rows, &count));
  if (number < 1 || number > count) {
    return 0;
  }
  const gp_profile_row row = rows[number - 1];
  lua_pushstring(L, row.name);
  gp_lua_push_device(L, row.device);
  lua_pushinteger(L, row.calls);
  lua_pushnumber(L, row.seconds);
  lua_pushinteger(L, row.bytes);
  return 5;
}

// set_profiling(device, on)
static int set_profiling(lua_State *L) {
  const gp_device *device = gp_lua_check_device(L, 1);
  if (device->backend->set_profiling != NULL &&
      device->backend->set_profiling(device->native, lua_toboolean(L, 2)) != GP_OK) {
    gp_lua_raise(L, "%s", gp_message());
  }
  return 0;
}

// mark_range(back end, name) opens a range, and without a name closes the innermost one.
static int mark_range(lua_State *L) {
  const gp_backend *backend = gp_backend_named(gp_lua_check_string(L, 1, "the back end"));
  const char *name = lua_isnoneornil(L, 2) ? NULL : gp_lua_check_string(L, 2, "the range's name");
  if (backend == NULL || backend->push_range == NULL) {
    return 0;
  }
  if (name != NULL) {
    backend->push_range(name);
  } else {
    backend->pop_range();
  }
  return 0;
}

void gp_lua_open_profiler(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"clock", read_clock},        {"start_profile", start_profile},
      {"profile_row", profile_row}, {"set_profiling", set_profiling},
      {"mark_range", mark_range},   {NULL, NULL},
  };
  gp_lua_add_functions(L, functions);
  gp_lua_add_class(L, &session_class);
}
