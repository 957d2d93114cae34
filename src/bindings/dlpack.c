// DLPack for scripts. A capsule is a userdata with the metatable "dltensor" that holds a pointer to
// a DLManagedTensor. Whoever takes the tensor sets that to NULL.
#include "array/dlpack.h"

#include "bindings/array.h"
#include "bindings/closed.h"
#include "bindings/open.h"
#include "runtime/capture.h"

static const char capsule_name[] = "dltensor";

typedef struct DLManagedTensor *capsule;

static int close_capsule(lua_State *L) {
  capsule *held = luaL_checkudata(L, 1, capsule_name);
  if (*held != NULL) {
    gp_dlpack_delete(*held);
    *held = NULL;
  }
  return 0;
}

static int to_dlpack(lua_State *L) {
  gp_lua_check_open(L, GP_LUA_POINTERS);
  GP_LUA_CALL(L, gp_check_host_may_read(gp_lua_context(L)));
  lua_settop(L, 1);
  capsule *made = lua_newuserdatauv(L, sizeof(capsule), 0);
  *made = NULL;
  luaL_setmetatable(L, capsule_name);
  GP_LUA_CALL(L, gp_array_to_dlpack(gp_lua_array_self(L), made));
  return 1;
}

// from_dlpack(capsule, the device for host memory)
static int from_dlpack(lua_State *L) {
  gp_lua_check_open(L, GP_LUA_POINTERS);
  capsule *held = luaL_testudata(L, 1, capsule_name);
  if (held == NULL) {
    gp_lua_raise_expected(L, 1, "the tensor", "a DLPack capsule");
  }
  gp_device *host = gp_lua_check_device(L, 2);
  gp_array *array = gp_lua_new_array(L);
  if (*held == NULL) {
    gp_lua_raise(L, "the capsule's tensor has already been taken");
  }
  if (gp_array_from_dlpack(gp_lua_context(L), host, *held, array) != GP_OK) {
    gp_lua_raise(L, "%s", gp_message());
  }
  *held = NULL;
  return 1;
}

void gp_lua_open_dlpack(lua_State *L) {
  if (luaL_newmetatable(L, capsule_name)) {
    lua_pushcfunction(L, close_capsule);
    lua_setfield(L, -2, "__gc");
    lua_pushstring(L, capsule_name);
    lua_setfield(L, -2, "__metatable");
  }
  lua_pop(L, 1);
  gp_lua_add_functions(L, (const luaL_Reg[]){{"from_dlpack", from_dlpack}, {NULL, NULL}});
  gp_lua_extend_class(L, &gp_lua_array_class, "methods",
                      (const luaL_Reg[]){{"to_dlpack", to_dlpack}, {NULL, NULL}});
}
