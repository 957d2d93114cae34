// The program's devices and streams.
#include "embedding/embedding.h"
#include "runtime/stream.h"

#include <stdio.h>
#include <string.h>

static gp_status fail_on_label(const char *label) {
  return gp_fail(GP_ERROR_ARGUMENT,
                 "a device must be \"cpu\", \"omp\", or a GPU with its number, such as \"cuda:0\", "
                 "got \"%.40s\"",
                 label);
}

// A GPU needs its number, since a guess could be another card than the program's.
gp_status gp_device_labelled(const char *label, gp_device **device) {
  char name[16] = "", digits[4] = "";
  int length = 0;
  const int parts = sscanf(label, "%15[a-z]%n:%3[0-9]%n", name, &length, digits, &length);
  const gp_backend *backend = gp_backend_named(name);
  if (backend == NULL || label[length] != '\0' || (parts < 2 && !backend->is_host)) {
    return fail_on_label(label);
  }
  int id = 0;
  for (const char *digit = digits; *digit != '\0'; digit++) {
    id = 10 * id + *digit - '0';
  }
  return gp_device_get(backend, id, device);
}

gp_device *gp_script_host_device(lua_State *L) {
  gp_push_helper(L, "host_device");
  lua_call(L, 0, 1);
  gp_device *device = gp_lua_check_device(L, -1);
  lua_pop(L, 1);
  return device;
}

typedef struct adoption {
  const char *device;
  void *stream;
} adoption;

static int adopt(lua_State *L) {
  const adoption *request = lua_touserdata(L, 1);
  gp_device *device;
  GP_LUA_CALL(L, gp_device_labelled(request->device != NULL ? request->device : "", &device));
  if (!gp_has_vendor_streams(device)) {
    gp_lua_raise(L, "only cuda and hip devices have streams to adopt, got %s", device->label);
  }
  gp_push_helper(L, "use");
  gp_lua_push_device(L, device);
  lua_call(L, 1, 0);
  gp_stream *stream;
  GP_LUA_CALL(L, gp_stream_borrow(device, request->stream, &stream));
  gp_context_adopt(gp_lua_context(L), device->index, stream);
  return 0;
}

gpuport_status gpuport_adopt_stream(lua_State *L, const char *device, void *stream) {
  return gp_call_binding(L, adopt, &(adoption){device, stream}, 0);
}
