// Userdata classes: methods, fields, and one path for free, <close> and the finaliser.
#include "bindings/core/binding.h"

#include <stdlib.h>
#include <string.h>

// What an object holds. Lua's allocator and its weak tables are slow for arrays, which come and go
// by the million, so an object that has a finaliser keeps this outside the userdata.
typedef struct gp_lua_record {
  struct gp_lua_record *older, *newer;
  const gp_lua_class *class;
  int64_t host_bytes;
  bool was_freed;
  void *payload[];
} record;

// The userdata. Comparing pointers in it is several times faster than looking up a metatable.
typedef struct object {
  const void *mark;
  const gp_lua_class *class;
  gp_lua_state *state; // That lists the record, or NULL.
  record *held;        // NULL once the object is finalised.
} object;

static const char object_mark;

enum { MAX_SPARE_RECORDS = 4096, UNSEEN_BYTES = 16 << 10 };

enum { STATE = 1, METHODS, FIELDS, INDEX_NUMBER }; // The upvalues of __index.

static object *object_at(lua_State *L, int index) {
  object *found = lua_touserdata(L, index);
  const bool is_ours =
      found != NULL && lua_rawlen(L, index) >= sizeof(object) && found->mark == &object_mark;
  return is_ours ? found : NULL;
}

// What is made during lua_close gets no finaliser, and so may outlast the state's records.
static record *record_of(const object *found) {
  return found->state != NULL && found->state->context == NULL ? NULL : found->held;
}

static bool is_live(const object *found) {
  const record *held = record_of(found);
  return held != NULL && held->payload[0] != NULL;
}

bool gp_lua_is_native(lua_State *L, int index) {
  return object_at(L, index) != NULL;
}

bool gp_lua_is_live(lua_State *L, int index) {
  const object *found = object_at(L, index);
  return found != NULL && is_live(found);
}

static _Noreturn void raise_freed(lua_State *L, const object *freed) {
  gp_lua_raise(L, "%s was used after it was freed", freed->class->description);
}

static inline const object *live_object(lua_State *L, int index, const gp_lua_class *class) {
  const object *found = object_at(L, index);
  if (found == NULL || found->class != class) {
    return NULL;
  }
  if (!is_live(found)) {
    raise_freed(L, found);
  }
  return found;
}

static inline void settle_for(const object *found) {
  if (found->state != NULL) {
    gp_backlog_settle(&found->state->backlog);
  }
}

void *gp_lua_peek(lua_State *L, int index, const gp_lua_class *class) {
  const object *found = live_object(L, index, class);
  return found != NULL ? found->held->payload : NULL;
}

void *gp_lua_test(lua_State *L, int index, const gp_lua_class *class) {
  const object *found = live_object(L, index, class);
  if (found == NULL) {
    return NULL;
  }
  settle_for(found);
  return found->held->payload;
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
    if (found != NULL && (record_of(found) == NULL || found->held->was_freed)) {
      raise_freed(L, found);
    }
    if (found != NULL) {
      settle_for(found);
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

static size_t record_size(const gp_lua_class *class) {
  return sizeof(record) + class->payload_size;
}

// Records come from the Lua state's allocator, so that a program's limit on that counts them.
static void *resize_record(lua_State *L, record *held, size_t new_size) {
  void *data;
  const lua_Alloc allocate = lua_getallocf(L, &data);
  return allocate(data, held, held != NULL ? record_size(held->class) : 0, new_size);
}

static inline gp_status add_record(lua_State *L, const gp_lua_class *class, record **result) {
  gp_lua_state *state = gp_lua_state_of(L);
  record *made = class == &gp_lua_array_class ? state->spare_records : NULL;
  if (made != NULL) {
    state->spare_records = made->older;
    state->spare_count--;
  } else if ((made = resize_record(L, NULL, record_size(class))) == NULL) {
    gp_set_message("out of host memory for %s", class->description);
    return GP_ERROR_MEMORY;
  }
  memset(made, 0, record_size(class));
  made->class = class;
  made->older = state->newest_record;
  if (made->older != NULL) {
    made->older->newer = made;
  }
  state->newest_record = *result = made;
  state->record_bytes += (int64_t)record_size(class);
  return GP_OK;
}

static inline void remove_record(lua_State *L, gp_lua_state *state, record *held) {
  *(held->newer != NULL ? &held->newer->older : &state->newest_record) = held->older;
  if (held->older != NULL) {
    held->older->newer = held->newer;
  }
  state->record_bytes -= (int64_t)record_size(held->class);
  if (held->class != &gp_lua_array_class || state->spare_count == MAX_SPARE_RECORDS) {
    resize_record(L, held, 0);
    return;
  }
  held->older = state->spare_records;
  state->spare_records = held;
  state->spare_count++;
}

// Views add so little that the collector needn't look at each.
static bool has_grown(gp_lua_state *state) {
  const int64_t bytes = state->object_bytes + state->record_bytes;
  if (state->context->buffers_made == state->buffers_seen &&
      llabs(bytes - state->bytes_seen) < UNSEEN_BYTES) {
    return false;
  }
  state->buffers_seen = state->context->buffers_made;
  state->bytes_seen = bytes;
  return true;
}

void *gp_lua_new(lua_State *L, const gp_lua_class *class) {
  gp_lua_state *state = gp_lua_state_of(L);
  gp_lua_context(L); // Raises if the state is closing.
  if (has_grown(state)) {
    gp_lua_collect_if_due(L);
  }

  const uint64_t releases = state->releases;
  const size_t inline_size = class->release == NULL ? record_size(class) : 0;
  object *made = lua_newuserdatauv(L, sizeof *made + inline_size, class != &gp_lua_array_class);
  if (state->releases != releases) {
    gp_lua_check_stack_alive(L);
  }
  *made = (object){.mark = &object_mark, .class = class};
  if (inline_size > 0) {
    made->held = memset(made + 1, 0, inline_size);
  } else {
    GP_LUA_CALL(L, add_record(L, class, &made->held));
    made->state = state;
  }
  if (class == &gp_lua_array_class) {
    lua_rawgeti(L, LUA_REGISTRYINDEX, state->array_metatable);
  } else {
    lua_rawgetp(L, LUA_REGISTRYINDEX, class);
  }
  lua_setmetatable(L, -2);
  return made->held->payload;
}

void gp_lua_account(lua_State *L, int index, int64_t bytes) {
  object_at(L, index)->held->host_bytes += bytes;
  gp_lua_state_of(L)->object_bytes += bytes;
}

static void mark_freed(gp_lua_state *state, record *held) {
  held->payload[0] = NULL;
  held->was_freed = true;
  state->object_bytes -= held->host_bytes;
  state->releases++;
}

static void release(gp_lua_state *state, record *held) {
  if (held->payload[0] != NULL) {
    held->class->release(held->payload);
    mark_freed(state, held);
  }
}

void *gp_lua_take(lua_State *L, int index, const char *class_name) {
  const object *found = object_at(L, index);
  if (found == NULL || strcmp(found->class->name, class_name) != 0 || !is_live(found)) {
    gp_lua_raise_expected(L, index, "what is taken", class_name);
  }
  void *pointer = found->held->payload[0];
  mark_freed(gp_lua_state_of(L), found->held);
  return pointer;
}

static inline object *release_first_argument(lua_State *L) {
  object *found = object_at(L, 1);
  if (found == NULL || found->class->release == NULL) {
    gp_lua_raise_expected(L, 1, "what free releases", "an object that holds memory");
  }
  if (record_of(found) != NULL) {
    release(found->state, found->held);
  }
  return found;
}

static int close_object(lua_State *L) {
  settle_for(release_first_argument(L));
  return 0;
}

static int free_method(lua_State *L) {
  gp_lua_check_no_surplus(L, 0, "free");
  return close_object(L);
}

static int finalize_object(lua_State *L) {
  object *found = release_first_argument(L);
  if (record_of(found) != NULL) {
    remove_record(L, found->state, found->held);
  }
  found->state = NULL;
  found->held = NULL;
  return 0;
}

void gp_lua_free_all(gp_lua_state *state) {
  gp_backlog_release(&state->backlog);
  for (record *held = state->newest_record; held != NULL; held = held->older) {
    release(state, held);
  }
}

static void free_records(lua_State *L, record *newest) {
  for (record *older; newest != NULL; newest = older) {
    older = newest->older;
    resize_record(L, newest, 0);
  }
}

void gp_lua_close_records(lua_State *L, gp_lua_state *state) {
  gp_lua_free_all(state);
  free_records(L, state->newest_record);
  free_records(L, state->spare_records);
  state->newest_record = state->spare_records = NULL;
}

static int is_freed(lua_State *L) {
  const object *found = object_at(L, 1);
  lua_pushboolean(L, found != NULL && !is_live(found));
  return 1;
}

static int index_object(lua_State *L) {
  if (lua_type(L, 2) != LUA_TSTRING) {
    const lua_CFunction index_number = lua_tocfunction(L, lua_upvalueindex(INDEX_NUMBER));
    if (index_number != NULL) {
      return index_number(L);
    }
  }
  lua_pushvalue(L, 2);
  if (lua_rawget(L, lua_upvalueindex(METHODS)) != LUA_TNIL) {
    return 1;
  }
  lua_settop(L, 2);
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
      {"__gc", finalize_object}, {"__close", close_object}, {NULL, NULL}};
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

  if (class == &gp_lua_array_class) {
    ((gp_lua_state *)lua_touserdata(L, 2))->array_metatable = luaL_ref(L, LUA_REGISTRYINDEX);
  } else {
    lua_rawsetp(L, LUA_REGISTRYINDEX, class);
  }
  lua_settop(L, top);
}
