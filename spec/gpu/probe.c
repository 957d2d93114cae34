// A Lua module that calls a GPU back end directly, in ways that the runtime never does. Each
// function takes the back end's name, and leaves its handles and queued work for the process's end.
#include "image.h"

#include "backends/backend.h"

#include <lauxlib.h>

static struct {
  const gp_backend *backend;
  void *devices[2], *streams[2];
  gp_memory memory;
  gp_kernel kernel;
} probe;

static void check(lua_State *L, gp_status status) {
  if (status != GP_OK) {
    luaL_error(L, "%s", gp_message());
  }
}

static void open_devices(lua_State *L) {
  const gp_backend *const *backend = gp_backends;
  while (strcmp((*backend)->name, luaL_checkstring(L, 1)) != 0) {
    backend++;
  }
  if (probe.backend == *backend) {
    return;
  }
  probe.backend = *backend;
  for (int id = 0; id < 2; id++) {
    gp_device_info info;
    check(L, probe.backend->open_device(id, &probe.devices[id], &info));
    check(L, probe.backend->create_stream(probe.devices[id], false, &probe.streams[id]));
  }
  probe.memory = (gp_memory){.bytes = 64, .device = probe.devices[0]};
  check(L, probe.backend->allocate(&probe.memory));
}

static uint32_t option(lua_State *L, const char *name, uint32_t usual) {
  lua_getfield(L, 2, name);
  const uint32_t value = (uint32_t)luaL_optinteger(L, -1, usual);
  lua_pop(L, 1);
  return value;
}

// Queues a kernel that never runs. `extra_bytes` pretends that the host's struct is larger.
static int launch(lua_State *L) {
  static const char args[8192];
  open_devices(L);
  probe.kernel = *first_kernel[0];
  probe.kernel.args_size += option(L, "extra_bytes", 0);
  const gp_launch record = {
      .kernel = &probe.kernel,
      .shape = {{option(L, "grid_x", 1), option(L, "grid_y", 1), 1},
                {option(L, "threads", 32), 1, 1},
                option(L, "shared_bytes", 0)},
      .args = args,
      .args_size = probe.kernel.args_size,
  };
  check(L, probe.backend->launch(probe.streams[0], &record));
  return 0;
}

static int free_while_queued(lua_State *L) {
  open_devices(L);
  check(L, probe.backend->upload(probe.streams[0], (gp_span){&probe.memory, 0}, "data", 4));
  probe.backend->release(&probe.memory);
  return 0;
}

static int free_twice(lua_State *L) {
  open_devices(L);
  probe.backend->release(&probe.memory);
  probe.backend->release(&probe.memory);
  return 0;
}

static int copy_past_end(lua_State *L) {
  open_devices(L);
  check(L, probe.backend->upload(probe.streams[0], (gp_span){&probe.memory, 62}, "data", 4));
  return 0;
}

static int record_across_devices(lua_State *L) {
  static void *event;
  open_devices(L);
  check(L, probe.backend->create_event(probe.devices[0], true, &event));
  check(L, probe.backend->record_event(event, probe.streams[1]));
  return 0;
}

__attribute__((visibility("default"))) int luaopen_gpu_probe(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"launch", launch},
      {"free_while_queued", free_while_queued},
      {"free_twice", free_twice},
      {"copy_past_end", copy_past_end},
      {"record_across_devices", record_across_devices},
      {NULL, NULL},
  };
  luaL_newlib(L, functions);
  return 1;
}
