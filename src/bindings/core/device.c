// Back ends and devices.
#include "bindings/core/binding.h"
#include "bindings/core/open.h"
#include "platform/lock.h"
#include "platform/parallel.h"

#include <malloc.h>
#include <string.h>

static const gp_lua_class device_class;

// The device may be closed, so only its back end, number and label can be read.
static gp_device *check_record(lua_State *L, int index) {
  return gp_lua_check_pointer(L, index, &device_class, "the device");
}

gp_device *gp_lua_check_device(lua_State *L, int index) {
  gp_device *device = check_record(L, index);
  gp_backlog_settle(&gp_lua_state_of(L)->backlog);
  if (gp_context_hold(gp_lua_context(L), device) != GP_OK) {
    gp_lua_raise(L, "can't open %s again: %s", device->label, gp_message());
  }
  return device;
}

// A device has one userdata in each Lua state, so that == works.
void gp_lua_push_device(lua_State *L, gp_device *device) {
  if (lua_rawgetp(L, LUA_REGISTRYINDEX, device) == LUA_TNIL) {
    lua_pop(L, 1);
    *(gp_device **)gp_lua_new(L, &device_class) = device;
    lua_pushvalue(L, -1);
    lua_rawsetp(L, LUA_REGISTRYINDEX, device);
  }
}

static const gp_backend *check_backend(lua_State *L, int index) {
  const gp_backend *backend = gp_backend_named(gp_lua_check_string(L, index, "the back end"));
  if (backend == NULL) {
    gp_lua_raise_expected(L, index, "the back end", "one of gpuport's");
  }
  return backend;
}

static int push_failure(lua_State *L) {
  luaL_pushfail(L);
  lua_pushstring(L, gp_message());
  return 2;
}

static int backend_names(lua_State *L) {
  lua_newtable(L);
  for (int i = 0; gp_backends[i] != NULL; i++) {
    lua_pushstring(L, gp_backends[i]->name);
    lua_rawseti(L, -2, i + 1);
  }
  return 1;
}

static int count_devices(lua_State *L) {
  int count;
  if (check_backend(L, 1)->count_devices(&count) != GP_OK) {
    return push_failure(L);
  }
  lua_pushinteger(L, count);
  return 1;
}

static int open_device(lua_State *L) {
  const gp_backend *backend = check_backend(L, 1);
  const int64_t id = gp_lua_check_integer(L, 2, "the device's number");
  gp_device *device;
  gp_status status = gp_device_get(backend, id == (int)id ? (int)id : -1, &device);
  if (status == GP_OK) {
    status = gp_context_hold(gp_lua_context(L), device);
  }
  // A passing shortage mustn't send "auto" to a slower device for good.
  if (status == GP_ERROR_MEMORY && backend->is_host) {
    gp_lua_raise(L, "%s", gp_message());
  }
  if (status != GP_OK) {
    return push_failure(L);
  }
  gp_lua_push_device(L, device);
  return 1;
}

// is_in_use(back end): whether any Lua state holds one of its devices.
static int is_in_use(lua_State *L) {
  const gp_backend *backend = check_backend(L, 1);
  bool in_use = false;
  gp_lock();
  for (int index = 0; index < gp_devices_opened(); index++) {
    in_use |= gp_device_at(index)->backend == backend && gp_device_at(index)->holders > 0;
  }
  gp_unlock();
  lua_pushboolean(L, in_use);
  return 1;
}

static int finalize(lua_State *L) {
  lua_gc(L, LUA_GCCOLLECT);
  gp_lua_free_all(gp_lua_state_of(L));
  gp_lua_reset_streams(L);
  if (gp_context_reset(gp_lua_context(L)) != GP_OK) {
    gp_lua_raise(L, "%s", gp_message());
  }
  return 0;
}

static int get_backend(lua_State *L) {
  lua_pushstring(L, check_record(L, 1)->backend->name);
  return 1;
}

static int get_id(lua_State *L) {
  lua_pushinteger(L, check_record(L, 1)->id);
  return 1;
}

static int get_name(lua_State *L) {
  lua_pushstring(L, gp_lua_check_device(L, 1)->info.name);
  return 1;
}

static int get_label(lua_State *L) {
  lua_pushstring(L, check_record(L, 1)->label);
  return 1;
}

static int synchronize(lua_State *L) {
  gp_lua_check_no_surplus(L, 0, "synchronize");
  GP_LUA_CALL(L, gp_device_synchronize(gp_lua_check_device(L, 1)));
  return 0;
}

static void set_integer(lua_State *L, const char *name, int64_t value) {
  lua_pushinteger(L, value);
  lua_setfield(L, -2, name);
}

static void set_text(lua_State *L, const char *name, const char *text) {
  if (text[0] != '\0') {
    lua_pushstring(L, text);
    lua_setfield(L, -2, name);
  }
}

static void set_flag(lua_State *L, const char *name, bool value) {
  lua_pushboolean(L, value);
  lua_setfield(L, -2, name);
}

static void set_triple(lua_State *L, const char *name, const int values[3]) {
  lua_createtable(L, 3, 0);
  for (int axis = 0; axis < 3; axis++) {
    lua_pushinteger(L, values[axis]);
    lua_rawseti(L, -2, axis + 1);
  }
  lua_setfield(L, -2, name);
}

static int memory(lua_State *L) {
  gp_lua_check_no_surplus(L, 0, "memory");
  gp_device *device = gp_lua_check_device(L, 1);
  gp_pool_release_retired(device);
  size_t free_bytes;
  GP_LUA_CALL(L, device->backend->free_memory(gp_lua_check_device(L, 1)->native, &free_bytes));
  const gp_memory_usage usage = gp_pool_usage(device);
  lua_createtable(L, 0, 5);
  set_integer(L, "total", (int64_t)device->info.total_memory);
  set_integer(L, "free", (int64_t)free_bytes);
  set_integer(L, "in_use", (int64_t)usage.in_use);
  set_integer(L, "pooled", (int64_t)usage.pooled);
  set_integer(L, "pinned", (int64_t)usage.pinned);
  return 1;
}

static int empty_pool(lua_State *L) {
  gp_lua_check_no_surplus(L, 0, "empty_pool");
  gp_pool_empty(gp_lua_check_device(L, 1));
#ifdef __GLIBC__
  malloc_trim(0); // Or else the C library keeps the host's smaller blocks.
#endif
  return 0;
}

static int device_properties(lua_State *L) {
  const gp_device *device = gp_lua_check_device(L, 1);
  const gp_device_info *info = &device->info;
  const bool is_threaded = strcmp(device->backend->name, "omp") == 0; // Its threads can change.
  lua_newtable(L);
  set_text(L, "vendor", info->vendor[0] != '\0' ? info->vendor : "unknown");
  set_text(L, "architecture", info->architecture);
  set_text(L, "driver", info->driver);
  set_text(L, "bus_id", info->bus_id);
  set_integer(L, "multiprocessors", is_threaded ? gp_thread_count() : info->multiprocessors);
  set_integer(L, "warp_size", info->warp_size);
  set_integer(L, "shared_memory_per_block", info->shared_memory_per_block);
  set_integer(L, "max_threads_per_block", info->max_threads_per_block);
  set_integer(L, "max_threads_per_multiprocessor", info->max_threads_per_multiprocessor);
  set_triple(L, "max_block", info->max_block);
  set_triple(L, "max_grid", info->max_grid);
  set_flag(L, "memory_pools", info->memory_pools);
  set_flag(L, "managed_memory", info->managed_memory);
  return 1;
}

static const gp_lua_class device_class = {
    .name = "Device",
    .description = "a device",
    .payload_size = sizeof(gp_device *),
    .methods = (const luaL_Reg[]){{"synchronize", synchronize},
                                  {"memory", memory},
                                  {"empty_pool", empty_pool},
                                  {NULL, NULL}},
    .fields = (const luaL_Reg[]){{"backend", get_backend},
                                 {"id", get_id},
                                 {"name", get_name},
                                 {"label", get_label},
                                 {NULL, NULL}},
};

void gp_lua_open_devices(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"backend_names", backend_names},
      {"count_devices", count_devices},
      {"open_device", open_device},
      {"device_properties", device_properties},
      {"is_in_use", is_in_use},
      {"finalize", finalize},
      {NULL, NULL},
  };
  gp_lua_add_functions(L, functions);
  gp_lua_add_class(L, &device_class);
}
