// What every binding uses: the Lua state's record, errors, argument checks and userdata classes.
#ifndef GP_BINDINGS_CORE_BINDING_H
#define GP_BINDINGS_CORE_BINDING_H

#include "array/array.h"
#include "stencil/fusion/backlog.h"

#include <lauxlib.h>
#include <lua.h>

// One for each Lua state. It is the first upvalue of every function that the module registers.
typedef struct gp_lua_state {
  gp_context *context; // NULL once lua_close has finalised the module.
  bool streams_chosen; // Whether any coroutine has chosen a stream yet.
  uint64_t releases;   // Counts the objects released, to notice what finalisers have done.
  // Whatever reaches an object settles this first. A step that waits counts as a release, since C
  // functions that have let Lua run must look at their objects again for both.
  gp_backlog backlog;
  struct gp_lua_record *newest_record, *spare_records; // See class.c.
  int64_t spare_count, record_bytes;
  int64_t object_bytes; // Host memory that objects hold outside buffers.
  int64_t surviving_object_bytes, surviving_heap_bytes;
  int64_t surviving_bytes[GP_MAX_DEVICES]; // What the last collection left, by device.
  int64_t held_after_step, held_last;      // What its last step left, and what there was just now.
  int64_t step_bytes, step_cost;           // What is still to pay for the next, and the last one's.
  int64_t bytes_seen;        // Of records and objects, when the collector last looked,
  uint64_t buffers_seen;     // and how many buffers had been made by then.
  int array_metatable;       // Its reference in the registry.
  char package_source[1024]; // How the chunk names of gpuport's Lua files begin.
} gp_lua_state;

// A function always gets the same one, and the attribute lets the compiler ask just once.
__attribute__((const)) gp_lua_state *gp_lua_state_of(lua_State *L);

// Pushes a table with weak keys ("k") or values ("v").
void gp_lua_push_weak_table(lua_State *L, const char *mode);

// The context, with the running coroutine's streams. Ask again after running any Lua code.
gp_context *gp_lua_find_context(lua_State *L);
static inline gp_context *gp_lua_context(lua_State *L) {
  const gp_lua_state *state = gp_lua_state_of(L);
  return state->context != NULL && !state->streams_chosen ? state->context : gp_lua_find_context(L);
}

// Errors and arguments

// Raises at the line that called into gpuport. The format is printf's.
__attribute__((format(printf, 2, 3))) _Noreturn void gp_lua_raise(lua_State *L, const char *format,
                                                                  ...);

// Raises "<what> must be <expected>, got <the value at index>".
_Noreturn void gp_lua_raise_expected(lua_State *L, int index, const char *what,
                                     const char *expected);

// These accept no strings for numbers. Whole floats count as integers.
double gp_lua_check_number(lua_State *L, int index, const char *what);
int64_t gp_lua_check_integer(lua_State *L, int index, const char *what);
int64_t gp_lua_check_in_range(lua_State *L, int index, const char *what, int64_t low, int64_t high);
// Refuses an embedded zero, so the result is safe as a path.
const char *gp_lua_check_string(lua_State *L, int index, const char *what);

// Raises for a number or an array after a method's `count` arguments, which would be ignored.
static inline void gp_lua_check_no_surplus(lua_State *L, int count, const char *name) {
  const int type = lua_gettop(L) > count + 1 ? lua_type(L, count + 2) : LUA_TNIL;
  if (type == LUA_TNUMBER || type == LUA_TUSERDATA) {
    gp_lua_raise(L, "%s takes %d argument%s, got more", name, count, count == 1 ? "" : "s");
  }
}

// Collects garbage and empties the host's pools, and raises if a finaliser freed an object on this
// function's stack.
void gp_lua_collect(lua_State *L);
// Does so if the memory that Lua can't see has grown enough.
void gp_lua_collect_if_due(lua_State *L);

// For GP_LUA_CALL. The first gives a mark for the second, which raises unless the call can be
// repeated.
static inline uint64_t gp_lua_begin_call(lua_State *L) {
  gp_context *context = gp_lua_state_of(L)->context;
  if (context == NULL) {
    return 0;
  }
  context->oldest_written = UINT64_MAX;
  return context->buffers_made;
}
void gp_lua_prepare_retry(lua_State *L, gp_status status, uint64_t mark);

// Runs `call`, which gives a gp_status, and raises if it fails. When memory runs out it collects
// garbage and runs `call` again, unless that has already written to a buffer that it didn't make.
// So a call should allocate first, and must do so before it changes anything outside buffers.
#define GP_LUA_CALL(L, call)                                                                       \
  do {                                                                                             \
    const uint64_t gp_mark = gp_lua_begin_call(L);                                                 \
    const gp_status gp_called = (call);                                                            \
    if (gp_called != GP_OK) {                                                                      \
      gp_lua_prepare_retry(L, gp_called, gp_mark);                                                 \
      if ((call) != GP_OK) {                                                                       \
        gp_lua_raise(L, "%s", gp_message());                                                       \
      }                                                                                            \
    }                                                                                              \
  } while (0)

// Classes

// A payload begins with a pointer, which is NULL until the object is acquired and once it is freed.
typedef struct gp_lua_class {
  const char *name;        // "Array"
  const char *description; // "an array"
  size_t payload_size;
  void (*release)(void *payload); // With one, the class has :free(), <close> and a finaliser.
  const luaL_Reg *methods;
  const luaL_Reg *fields; // Getters: `x.size` calls `size(x)`.
  const luaL_Reg *metamethods;
  lua_CFunction index_number; // For `x[1]`, or NULL.
} gp_lua_class;

// Registers the class. The Lua layer adds to it through core.classes[name], which holds the tables
// `methods`, `fields` and `meta`. The stack is as in gp_lua_add_functions.
void gp_lua_add_class(lua_State *L, const gp_lua_class *class);
// Adds to one of those three tables from another file.
void gp_lua_extend_class(lua_State *L, const gp_lua_class *class, const char *part,
                         const luaL_Reg *functions);
// Adds functions to the module. It is at index 1, and the state at index 2.
void gp_lua_add_functions(lua_State *L, const luaL_Reg *functions);

// Pushes an object that holds nothing yet and gives its zeroed payload. It has one user value,
// unless it is an array. Any other call that allocates Lua memory may run a finaliser that frees an
// argument, so check objects after those; this one raises if that happens to an object on the
// stack.
void *gp_lua_new(lua_State *L, const gp_lua_class *class);
// Tells the collector that the object at `index` holds host memory outside buffers.
void gp_lua_account(lua_State *L, int index, int64_t bytes);

// Whether the value is an object of any of these classes.
bool gp_lua_is_native(lua_State *L, int index);
// Whether it is one that hasn't been freed.
bool gp_lua_is_live(lua_State *L, int index);
// The payload, or NULL if the value is of another type. Raises if the object was freed.
void *gp_lua_test(lua_State *L, int index, const gp_lua_class *class);
// The same, for those who see to the backlog themselves.
void *gp_lua_peek(lua_State *L, int index, const gp_lua_class *class);
void *gp_lua_check(lua_State *L, int index, const gp_lua_class *class, const char *what);
// For classes whose payload is just the pointer.
static inline void *gp_lua_check_pointer(lua_State *L, int index, const gp_lua_class *class,
                                         const char *what) {
  return *(void **)gp_lua_check(L, index, class, what);
}
// Moves the pointer out of a live object of the class with that name, which then counts as freed.
void *gp_lua_take(lua_State *L, int index, const char *class_name);
// Raises if an object on this function's stack has been freed.
void gp_lua_check_stack_alive(lua_State *L);

// Frees every object of the Lua state. The second is for lua_close, and leaves nothing behind.
void gp_lua_free_all(gp_lua_state *state);
void gp_lua_close_records(lua_State *L, gp_lua_state *state);

// The types that other bindings use

// The device stays open until gp.finalize().
gp_device *gp_lua_check_device(lua_State *L, int index);
void gp_lua_push_device(lua_State *L, gp_device *device);

// Sends every coroutine's work to the default streams again.
void gp_lua_reset_streams(lua_State *L);

extern const gp_lua_class gp_lua_array_class;

static inline gp_array *gp_lua_check_any_array(lua_State *L, int index, const char *what) {
  return gp_lua_check(L, index, &gp_lua_array_class, what);
}

// Refuses a complex array, which most kernels can't take.
static inline gp_array *gp_lua_check_array(lua_State *L, int index, const char *what) {
  gp_array *array = gp_lua_check_any_array(L, index, what);
  if (gp_dtype_is_complex(array->dtype)) {
    gp_lua_raise(L, "%s must be real, got an array of %s; take z:real(), z:imag() or gp.abs(z)",
                 what, gp_dtype_name(array->dtype));
  }
  return array;
}

static inline gp_array *gp_lua_new_array(lua_State *L) {
  return gp_lua_new(L, &gp_lua_array_class);
}

#endif
