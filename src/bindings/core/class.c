// Userdata classes: methods, fields, and one path for free, <close> and the finaliser.
#include "bindings/core/binding.h"
#include "bindings/core/open.h"

#include <string.h>

// Comparing pointers in the userdata is several times faster than looking up a metatable.
typedef struct object {
  const void *mark;
  const gp_lua_class *class;
  int64_t host_bytes;
  bool was_freed;
  void *payload[];
} object;

static const char object_mark;

// In the registry: a weak list of the objects that hold something.
static const char tracked_key;

enum { MIN_TRACKED = 128 };

enum { STATE = 1, METHODS, FIELDS, INDEX_NUMBER }; // The upvalues of __index.

static object *object_at(lua_State *L, int index) {
  object *found = lua_touserdata(L, index);
  const bool is_ours =
      found != NULL && lua_rawlen(L, index) > sizeof(object) && found->mark == &object_mark;
  return is_ours ? found : NULL;
}

bool gp_lua_is_native(lua_State *L, int index) {
  return object_at(L, index) != NULL;
}

bool gp_lua_is_live(lua_State *L, int index) {
  const object *found = object_at(L, index);
  return found != NULL && found->payload[0] != NULL;
}

static _Noreturn void raise_freed(lua_State *L, const object *freed) {
  gp_lua_raise(L, "%s was used after it was freed", freed->class->description);
}

void *gp_lua_test(lua_State *L, int index, const gp_lua_class *class) {
  object *found = object_at(L, index);
  if (found == NULL || found->class != class) {
    return NULL;
  }
  if (found->payload[0] == NULL) {
    raise_freed(L, found);
  }
  return found->payload;
}

void *gp_lua_check(lua_State *L, int index, const gp_lua_class *class, const char *what) {
  void *payload = gp_lua_test(L, index, class);
  if (payload == NULL) {
    gp_lua_raise_expected(L, index, what, class->description);
  }
  return payload;
}

void gp_lua_check_stack_alive(lua_State *L) {
  luaL_checkstack(L, 1, NULL);
  for (int index = lua_gettop(L); index > 0; index--) {
    // Scratch memory has no metatable, and may still hold the bytes of an object that was there.
    if (lua_type(L, index) != LUA_TUSERDATA || !lua_getmetatable(L, index)) {
      continue;
    }
    lua_pop(L, 1);
    const object *found = object_at(L, index);
    if (found != NULL && found->was_freed) {
      raise_freed(L, found);
    }
  }
}

void gp_lua_push_weak_table(lua_State *L, const char *mode) {
  lua_newtable(L);
  lua_newtable(L);
  lua_pushstring(L, mode);
  lua_setfield(L, -2, "__mode");
  lua_setmetatable(L, -2);
}

// Every step of the collector walks the whole list, so it is made anew, without its gaps.
static void close_gaps(lua_State *L, gp_lua_state *state) {
  lua_createtable(L, state->tracked_limit + MIN_TRACKED, 0); // First, since finalisers may run.
  lua_rawgetp(L, LUA_REGISTRYINDEX, &tracked_key);
  lua_getmetatable(L, -1);
  lua_setmetatable(L, -3);
  int kept = 0;
  for (int i = 1; i <= state->tracked; i++) {
    if (lua_rawgeti(L, -1, i) == LUA_TNIL) {
      lua_pop(L, 1);
    } else {
      lua_rawseti(L, -3, ++kept);
    }
  }
  lua_pop(L, 1);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &tracked_key);
  state->tracked = kept;
  state->tracked_limit = 2 * kept;
}

// Adds the object on top of the stack to the list.
static void track(lua_State *L, gp_lua_state *state) {
  if (state->tracked >= state->tracked_limit + MIN_TRACKED) {
    luaL_checkstack(L, 3, NULL);
    close_gaps(L, state);
  }
  lua_rawgetp(L, LUA_REGISTRYINDEX, &tracked_key);
  lua_pushvalue(L, -2);
  lua_rawseti(L, -2, ++state->tracked);
  lua_pop(L, 1);
}

void *gp_lua_new(lua_State *L, const gp_lua_class *class) {
  gp_lua_state *state = gp_lua_state_of(L);
  gp_lua_context(L); // Raises if the state is closing.
  gp_lua_collect_if_due(L);

  const uint64_t releases = state->releases;
  const size_t size = sizeof(object) + class->payload_size;
  object *made = memset(lua_newuserdatauv(L, size, 1), 0, size);
  made->mark = &object_mark;
  made->class = class;
  lua_rawgetp(L, LUA_REGISTRYINDEX, class);
  lua_setmetatable(L, -2);
  if (class->release != NULL) {
    track(L, state);
  }
  if (state->releases != releases) {
    gp_lua_check_stack_alive(L);
  }
  return made->payload;
}

void gp_lua_account(lua_State *L, int index, int64_t bytes) {
  object_at(L, index)->host_bytes += bytes;
  gp_lua_state_of(L)->object_bytes += bytes;
}

static void mark_freed(gp_lua_state *state, object *found) {
  found->payload[0] = NULL;
  found->was_freed = true;
  state->object_bytes -= found->host_bytes;
  state->releases++;
}

static void release(gp_lua_state *state, object *found) {
  if (found->payload[0] != NULL) {
    found->class->release(found->payload);
    mark_freed(state, found);
  }
}

void *gp_lua_take(lua_State *L, int index, const char *class_name) {
  object *found = object_at(L, index);
  if (found == NULL || strcmp(found->class->name, class_name) != 0 || found->payload[0] == NULL) {
    gp_lua_raise_expected(L, index, "what is taken", class_name);
  }
  void *pointer = found->payload[0];
  mark_freed(gp_lua_state_of(L), found);
  return pointer;
}

static int free_object(lua_State *L) {
  object *found = object_at(L, 1);
  if (found == NULL || found->class->release == NULL) {
    gp_lua_raise_expected(L, 1, "what free releases", "an object that holds memory");
  }
  release(gp_lua_state_of(L), found);
  return 0;
}

static int free_method(lua_State *L) {
  gp_lua_check_no_surplus(L, 0, "free");
  return free_object(L);
}

void gp_lua_free_all(lua_State *L, gp_lua_state *state) {
  lua_rawgetp(L, LUA_REGISTRYINDEX, &tracked_key);
  for (int i = state->tracked; i > 0; i--) {
    if (lua_rawgeti(L, -1, i) != LUA_TNIL) {
      release(state, lua_touserdata(L, -1));
    }
    lua_pop(L, 1);
  }
  lua_pop(L, 1);
}

void gp_lua_open_classes(lua_State *L) {
  gp_lua_push_weak_table(L, "v");
  lua_rawsetp(L, LUA_REGISTRYINDEX, &tracked_key);
}

static int is_freed(lua_State *L) {
  const object *found = object_at(L, 1);
  lua_pushboolean(L, found != NULL && found->payload[0] == NULL);
  return 1;
}

static int index_object(lua_State *L) {
  lua_pushvalue(L, 2);
  if (lua_rawget(L, lua_upvalueindex(METHODS)) != LUA_TNIL) {
    return 1;
  }
  lua_settop(L, 2);
  const lua_CFunction index_number = lua_tocfunction(L, lua_upvalueindex(INDEX_NUMBER));
  if (index_number != NULL && lua_type(L, 2) != LUA_TSTRING) {
    return index_number(L);
  }
  if (lua_gettable(L, lua_upvalueindex(FIELDS)) == LUA_TNIL) {
    return 1;
  }
  // The core's getters have only the state as an upvalue, and so can run in this frame.
  const lua_CFunction getter = lua_tocfunction(L, 2);
  if (getter != NULL && lua_getupvalue(L, 2, STATE + 1) == NULL) {
    lua_settop(L, 1);
    return getter(L);
  }
  lua_settop(L, 2);
  lua_pushvalue(L, 1);
  lua_call(L, 1, 1);
  return 1;
}

// Adds functions to the table on top of the stack.
static void set_functions(lua_State *L, const luaL_Reg *functions) {
  if (functions != NULL) {
    lua_pushvalue(L, 2);
    luaL_setfuncs(L, functions, 1);
  }
}

void gp_lua_extend_class(lua_State *L, const gp_lua_class *class, const char *part,
                         const luaL_Reg *functions) {
  lua_getfield(L, 1, "classes");
  lua_getfield(L, -1, class->name);
  lua_getfield(L, -1, part);
  set_functions(L, functions);
  lua_pop(L, 3);
}

// Pushes a new table of functions, which also becomes a field of the table at `owner`.
static int push_part(lua_State *L, int owner, const char *name, const luaL_Reg *functions) {
  lua_newtable(L);
  set_functions(L, functions);
  lua_pushvalue(L, -1);
  lua_setfield(L, owner, name);
  return lua_gettop(L);
}

void gp_lua_add_class(lua_State *L, const gp_lua_class *class) {
  static const luaL_Reg free_methods[] = {{"free", free_method}, {NULL, NULL}};
  static const luaL_Reg free_fields[] = {{"freed", is_freed}, {NULL, NULL}};
  static const luaL_Reg free_meta[] = {
      {"__gc", free_object}, {"__close", free_object}, {NULL, NULL}};
  const bool frees = class->release != NULL;
  const int top = lua_gettop(L);

  luaL_getsubtable(L, 1, "classes");
  const int parts = push_part(L, top + 1, class->name, NULL);
  const int methods = push_part(L, parts, "methods", class->methods);
  set_functions(L, frees ? free_methods : NULL);
  const int fields = push_part(L, parts, "fields", class->fields);
  set_functions(L, frees ? free_fields : NULL);
  const int meta = push_part(L, parts, "meta", class->metamethods);
  set_functions(L, frees ? free_meta : NULL);

  lua_pushfstring(L, "gpuport.%s", class->name);
  lua_pushvalue(L, -1);
  lua_setfield(L, meta, "__name");
  lua_setfield(L, meta, "__metatable");

  lua_pushvalue(L, 2);
  lua_pushvalue(L, methods);
  lua_pushvalue(L, fields);
  if (class->index_number != NULL) {
    lua_pushcfunction(L, class->index_number);
  } else {
    lua_pushnil(L);
  }
  lua_pushcclosure(L, index_object, INDEX_NUMBER);
  lua_setfield(L, meta, "__index");

  lua_rawsetp(L, LUA_REGISTRYINDEX, class);
  lua_settop(L, top);
}
