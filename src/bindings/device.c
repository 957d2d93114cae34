// Back ends, devices and settings.
#include "bindings/binding.h"
#include "bindings/open.h"
#include "runtime/clock.h"
#include "runtime/settings.h"

#include <string.h>

static const gp_lua_class device_class;

gp_device *gp_lua_check_device(lua_State *L, int index) {
  return gp_lua_check_pointer(L, index, &device_class, "the device");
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
  if (gp_device_get(backend, id == (int)id ? (int)id : -1, &device) != GP_OK) {
    return push_failure(L);
  }
  gp_lua_push_device(L, device);
  return 1;
}

static int change_setting(lua_State *L) {
  static const struct {
    const char *name;
    _Atomic int64_t *value;
  } settings[] = {
      {"threads", &gp_settings.threads},           {"pool_limit", &gp_settings.pool_limit},
      {"block_size", &gp_settings.block_size},     {"debug_order", &gp_settings.debug_order},
      {"debug_memory", &gp_settings.debug_memory},
  };
  const char *name = gp_lua_check_string(L, 1, "the setting");
  for (size_t i = 0; i < sizeof settings / sizeof settings[0]; i++) {
    if (strcmp(settings[i].name, name) == 0) {
      lua_pushinteger(L, atomic_exchange(settings[i].value, gp_lua_check_integer(L, 2, name)));
      return 1;
    }
  }
  gp_lua_raise(L, "there is no setting \"%s\"", name);
}

static int read_clock(lua_State *L) {
  lua_pushnumber(L, gp_clock());
  return 1;
}

static int get_backend(lua_State *L) {
  lua_pushstring(L, gp_lua_check_device(L, 1)->backend->name);
  return 1;
}

static int get_id(lua_State *L) {
  lua_pushinteger(L, gp_lua_check_device(L, 1)->id);
  return 1;
}

static int get_name(lua_State *L) {
  lua_pushstring(L, gp_lua_check_device(L, 1)->info.name);
  return 1;
}

static int get_label(lua_State *L) {
  lua_pushstring(L, gp_lua_check_device(L, 1)->label);
  return 1;
}

static int synchronize(lua_State *L) {
  GP_LUA_CALL(L, gp_device_synchronize(gp_lua_check_device(L, 1)));
  return 0;
}

static void set_size(lua_State *L, const char *name, size_t value) {
  lua_pushinteger(L, (lua_Integer)value);
  lua_setfield(L, -2, name);
}

static int memory(lua_State *L) {
  gp_device *device = gp_lua_check_device(L, 1);
  size_t free_bytes, in_use, pooled;
  GP_LUA_CALL(L, device->backend->free_memory(device->native, &free_bytes));
  gp_pool_usage(device, &in_use, &pooled);
  lua_createtable(L, 0, 4);
  set_size(L, "total", device->info.total_memory);
  set_size(L, "free", free_bytes);
  set_size(L, "in_use", in_use);
  set_size(L, "pooled", pooled);
  return 1;
}

static const gp_lua_class device_class = {
    .name = "Device",
    .description = "a device",
    .payload_size = sizeof(gp_device *),
    .methods = (const luaL_Reg[]){{"synchronize", synchronize}, {"memory", memory}, {NULL, NULL}},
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
      {"change_setting", change_setting},
      {"clock", read_clock},
      {NULL, NULL},
  };
  gp_lua_add_functions(L, functions);
  gp_lua_add_class(L, &device_class);
}
