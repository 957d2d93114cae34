// Streams, events, and each coroutine's current streams.
#include "runtime/stream.h"
#include "bindings/core/binding.h"
#include "bindings/core/open.h"

#include <string.h>

static const gp_lua_class stream_class, event_class;

// In the registry: a weak table from coroutines to their gp_stream_choice.
static const char choices_key;

static gp_stream_choice *choice_of_coroutine(lua_State *L) {
  lua_rawgetp(L, LUA_REGISTRYINDEX, &choices_key);
  lua_pushthread(L);
  lua_rawget(L, -2);
  gp_stream_choice *choice = lua_touserdata(L, -1);
  lua_pop(L, 2);
  return choice;
}

gp_context *gp_lua_find_context(lua_State *L) {
  const gp_lua_state *state = gp_lua_state_of(L);
  if (state->context == NULL) {
    gp_lua_raise(L, "gpuport can't be used while its Lua state is closing");
  }
  if (state->streams_chosen) {
    state->context->streams = choice_of_coroutine(L);
  }
  return state->context;
}

static gp_stream *check_stream(lua_State *L, int index) {
  return gp_lua_check_pointer(L, index, &stream_class, "the stream");
}

static gp_event *check_event(lua_State *L, int index) {
  return gp_lua_check_pointer(L, index, &event_class, "the event");
}

// choose_stream(device, stream or nil): where this coroutine's work on the device goes.
static int choose_stream(lua_State *L) {
  gp_stream_choice *choice = choice_of_coroutine(L);
  if (choice == NULL) { // First, since allocating may run a finaliser that frees the stream.
    choice = memset(lua_newuserdatauv(L, sizeof *choice, 0), 0, sizeof *choice);
    lua_rawgetp(L, LUA_REGISTRYINDEX, &choices_key);
    lua_pushthread(L);
    lua_rotate(L, -3, -1);
    lua_rawset(L, -3);
    lua_pop(L, 1);
  }
  const gp_device *device = gp_lua_check_device(L, 1);
  gp_stream *stream = lua_isnoneornil(L, 2) ? NULL : check_stream(L, 2);
  if (stream != NULL && stream->device != device) {
    gp_lua_raise(L, "the stream is on %s, not on %s", stream->device->label, device->label);
  }
  choice->by_device[device->index] = stream;
  gp_lua_state_of(L)->streams_chosen = true;
  return 0;
}

void gp_lua_reset_streams(lua_State *L) {
  lua_rawgetp(L, LUA_REGISTRYINDEX, &choices_key);
  for (lua_pushnil(L); lua_next(L, -2) != 0; lua_pop(L, 1)) {
    memset(lua_touserdata(L, -1), 0, sizeof(gp_stream_choice));
  }
  lua_pop(L, 1);
}

static int new_stream(lua_State *L) {
  gp_device *device = gp_lua_check_device(L, 1);
  gp_stream **stream = gp_lua_new(L, &stream_class);
  GP_LUA_CALL(L, gp_stream_acquire(device, stream));
  return 1;
}

static int default_stream(lua_State *L) {
  gp_device *device = gp_lua_check_device(L, 1);
  gp_stream **stream = gp_lua_new(L, &stream_class);
  GP_LUA_CALL(L, gp_context_hold(gp_lua_context(L), device));
  *stream = gp_stream_share(gp_default_stream(gp_lua_context(L), device));
  return 1;
}

static void release_stream(void *payload) {
  gp_stream_release(*(gp_stream **)payload);
}

static int get_stream_device(lua_State *L) {
  gp_lua_push_device(L, check_stream(L, 1)->device);
  return 1;
}

static int synchronize_stream(lua_State *L) {
  gp_lua_check_no_surplus(L, 0, "synchronize");
  GP_LUA_CALL(L, gp_stream_synchronize(check_stream(L, 1)));
  return 0;
}

static int stream_ready(lua_State *L) {
  gp_lua_check_no_surplus(L, 0, "ready");
  bool ready;
  GP_LUA_CALL(L, gp_stream_ready(check_stream(L, 1), &ready));
  lua_pushboolean(L, ready);
  return 1;
}

static int record(lua_State *L) {
  gp_lua_check_no_surplus(L, 0, "record");
  gp_stream *stream = check_stream(L, 1);
  gp_event **event = gp_lua_new(L, &event_class);
  GP_LUA_CALL(L, gp_event_record(stream, event));
  return 1;
}

static int wait_for_event(lua_State *L) {
  gp_lua_check_no_surplus(L, 1, "wait");
  gp_stream *stream = check_stream(L, 1);
  GP_LUA_CALL(L, gp_stream_wait(stream, check_event(L, 2)));
  return 0;
}

static void release_event(void *payload) {
  gp_event_destroy(*(gp_event **)payload);
}

static int get_event_device(lua_State *L) {
  gp_lua_push_device(L, gp_event_device(check_event(L, 1)));
  return 1;
}

static int synchronize_event(lua_State *L) {
  gp_lua_check_no_surplus(L, 0, "synchronize");
  GP_LUA_CALL(L, gp_event_synchronize(check_event(L, 1)));
  return 0;
}

static int event_ready(lua_State *L) {
  gp_lua_check_no_surplus(L, 0, "ready");
  bool ready;
  GP_LUA_CALL(L, gp_event_ready(check_event(L, 1), &ready));
  lua_pushboolean(L, ready);
  return 1;
}

static int since(lua_State *L) {
  gp_lua_check_no_surplus(L, 1, "since");
  gp_event *later = check_event(L, 1);
  double seconds;
  GP_LUA_CALL(L, gp_event_seconds(check_event(L, 2), later, &seconds));
  lua_pushnumber(L, seconds);
  return 1;
}

static const gp_lua_class stream_class = {
    .name = "Stream",
    .description = "a stream",
    .payload_size = sizeof(gp_stream *),
    .release = release_stream,
    .methods = (const luaL_Reg[]){{"synchronize", synchronize_stream},
                                  {"ready", stream_ready},
                                  {"record", record},
                                  {"wait", wait_for_event},
                                  {NULL, NULL}},
    .fields = (const luaL_Reg[]){{"device", get_stream_device}, {NULL, NULL}},
};

static const gp_lua_class event_class = {
    .name = "Event",
    .description = "an event",
    .payload_size = sizeof(gp_event *),
    .release = release_event,
    .methods = (const luaL_Reg[]){{"synchronize", synchronize_event},
                                  {"ready", event_ready},
                                  {"since", since},
                                  {NULL, NULL}},
    .fields = (const luaL_Reg[]){{"device", get_event_device}, {NULL, NULL}},
};

void gp_lua_open_streams(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"new_stream", new_stream},
      {"default_stream", default_stream},
      {"choose_stream", choose_stream},
      {NULL, NULL},
  };
  gp_lua_add_functions(L, functions);
  gp_lua_add_class(L, &stream_class);
  gp_lua_add_class(L, &event_class);

  gp_lua_push_weak_table(L, "k");
  lua_rawsetp(L, LUA_REGISTRYINDEX, &choices_key);
}
