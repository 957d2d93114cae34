// Lets a single-threaded spec steer a stand-in, and act as the program that hosts Lua. The driver's
// own file is the Lua module: package.loadlib(path, "luaopen_standin")().
#include "standin.h"

#include <lauxlib.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

// fail_call(n, result): the nth driver call from now on gives `result`.
static int fail_call(lua_State *L) {
  standin.calls_until_failure = (int)luaL_checkinteger(L, 1);
  standin.failure = (int)luaL_optinteger(L, 2, STANDIN_UNKNOWN);
  standin.failed_call = NULL;
  return 0;
}

// Withdraws fail_call, and gives the name of the call that failed, if one did.
static int stop_failing(lua_State *L) {
  standin.calls_until_failure = 0;
  lua_pushstring(L, standin.failed_call);
  return 1;
}

static int fault_next_kernel(lua_State *L) {
  (void)L;
  standin.faults_next_kernel = true;
  return 0;
}

// How many of each kind of handle exist.
static int live(lua_State *L) {
  static const char *const names[] = {"allocations", "streams",   "events",
                                      "modules",     "functions", "graphs"};
  lua_newtable(L);
  for (int kind = 0; kind < STANDIN_KINDS; kind++) {
    lua_pushinteger(L, standin.live[kind]);
    lua_setfield(L, -2, names[kind]);
  }
  lua_pushinteger(L, standin.devices[0].references + standin.devices[1].references);
  lua_setfield(L, -2, "contexts");
  return 1;
}

// Since the last call.
static int take_counts(lua_State *L) {
  static const char *const names[] = {"launches",     "graph_launches",   "copies_to_host",
                                      "instructions", "copies_on_device", "global_bytes"};
  const standin_counts *of = &standin.counts;
  const int64_t counts[] = {of->launches,     of->graph_launches,   of->copies_to_host,
                            of->instructions, of->copies_on_device, of->global_bytes};
  lua_newtable(L);
  for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) {
    lua_pushinteger(L, counts[i]);
    lua_setfield(L, -2, names[i]);
  }
  standin.counts = (standin_counts){0};
  return 1;
}

static int check_device(lua_State *L) {
  return standin_check_device((int)luaL_checkinteger(L, 1));
}

// occupy(id, bytes): another process takes, or with a negative number returns, a device's memory.
static int occupy(lua_State *L) {
  standin.devices[check_device(L)].occupied += (size_t)luaL_checkinteger(L, 2);
  return 0;
}

static int select_device(lua_State *L) {
  standin_this_vendor.select_device(check_device(L));
  return 0;
}

static int current_device(lua_State *L) {
  lua_pushinteger(L, standin_this_vendor.current_device());
  return 1;
}

static int take_log(lua_State *L) {
  lua_pushstring(L, standin.log);
  standin.log[0] = '\0';
  return 1;
}

// Runs a function in a forked child, which then closes its Lua state. Gives whether all went well.
static int in_child(lua_State *L) {
  fflush(NULL);
  const pid_t child = fork();
  if (child == 0) {
    const bool failed = lua_pcall(L, 0, 0, 0) != LUA_OK;
    if (failed) {
      fprintf(stderr, "%s\n", lua_tostring(L, -1));
    }
    lua_close(L);
    fflush(NULL);
    _exit(failed);
  }
  int status;
  lua_pushboolean(L, child > 0 && waitpid(child, &status, 0) == child && status == 0);
  return 1;
}

static lua_State *state_to_close;

static void close_state(void) {
  lua_close(state_to_close);
}

// Closes the Lua state from an exit handler, as a C++ host's static object would.
static int close_at_exit(lua_State *L) {
  state_to_close = L;
  atexit(close_state);
  return 0;
}

__attribute__((visibility("default"))) int luaopen_standin(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"fail_call", fail_call},
      {"stop_failing", stop_failing},
      {"fault_next_kernel", fault_next_kernel},
      {"live", live},
      {"occupy", occupy},
      {"select_device", select_device},
      {"current_device", current_device},
      {"take_counts", take_counts},
      {"take_log", take_log},
      {"in_child", in_child},
      {"close_at_exit", close_at_exit},
      {NULL, NULL},
  };
  luaL_newlib(L, functions);
  return 1;
}
