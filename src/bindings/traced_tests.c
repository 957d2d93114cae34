// Sees Lua test a traced value. No metamethod reports `x == 2`, `if mask` or `list[x]`, so while a
// formula is traced a hook looks at each instruction. lua/gpuport/tracing/tests.lua judges them.
#include "bindings/binding.h"
#include "bindings/open.h"

#include <string.h>

// From lopcodes.h. Like the struct below, they are the same in every release of Lua 5.4.
enum { GETTABLE = 12, NOT = 51, EQ = 57, EQK = 60, EQI = 61, TEST = 66, TESTSET = 67 };

// How lstate.h's CallInfo begins. Lua's API has no other way to the running instruction.
typedef struct call_info {
  void *function, *top, *previous, *next;
  const uint32_t *next_instruction;
} call_info;

// In the registry, under its key's address.
typedef struct watch {
  int threads;       // That are being watched.
  char own_source[]; // How the chunk names of gpuport's Lua files begin.
} watch;

static const char watch_key;

static watch *watch_of(lua_State *L) {
  lua_rawgetp(L, LUA_REGISTRYINDEX, &watch_key);
  watch *found = lua_touserdata(L, -1);
  lua_pop(L, 1);
  return found;
}

static void push_register(lua_State *L, const lua_Debug *frame, unsigned number) {
  if (lua_getlocal(L, frame, (int)number + 1) == NULL) {
    lua_pushnil(L);
  }
}

// If the register holds a traced value, pushes its metatable's `_judge`, `kind` and the value.
static bool push_judge(lua_State *L, const lua_Debug *frame, unsigned number, const char *kind) {
  push_register(L, frame, number);
  if (!lua_istable(L, -1) || luaL_getmetafield(L, -1, "_judge") == LUA_TNIL) {
    lua_pop(L, 1);
    return false;
  }
  lua_pushstring(L, kind);
  lua_rotate(L, -3, -1);
  return true;
}

// If the instruction tests a traced value, pushes the judge and its three arguments.
static bool push_test(lua_State *L, lua_Debug *frame, uint32_t instruction) {
  const unsigned opcode = instruction & 0x7f;
  const unsigned a = instruction >> 7 & 0xff, b = instruction >> 16 & 0xff, c = instruction >> 24;
  if ((opcode == EQ && push_judge(L, frame, a, "equal")) ||
      (opcode == GETTABLE && push_judge(L, frame, c, "key"))) {
    push_register(L, frame, b);
  } else if (opcode == EQ && push_judge(L, frame, b, "equal")) {
    push_register(L, frame, a);
  } else if (opcode == EQI && push_judge(L, frame, a, "equal")) {
    lua_pushinteger(L, (int)b - 127);
  } else if (opcode == EQK && push_judge(L, frame, a, "equal to constant")) {
    lua_pushinteger(L, b);
  } else if ((opcode == TEST && push_judge(L, frame, a, "truth")) ||
             ((opcode == TESTSET || opcode == NOT) && push_judge(L, frame, b, "truth"))) {
    lua_pushnil(L);
  } else {
    return false;
  }
  return true;
}

static void before_instruction(lua_State *L, lua_Debug *frame) {
  const uint32_t instruction = ((const call_info *)frame->i_ci)->next_instruction[-1];
  if ((instruction & 0x7f) == TEST && watch_of(L)->threads == 0) {
    lua_sethook(L, NULL, 0, 0); // A coroutine that a formula made has inherited the hook.
  } else if (push_test(L, frame, instruction)) {
    const char *own_source = watch_of(L)->own_source;
    lua_getinfo(L, "Sf", frame);
    if (strncmp(frame->source, own_source, strlen(own_source)) != 0) {
      lua_call(L, 4, 0);
    }
  }
}

// watch_tests(own source) gives false if the coroutine has a hook already, and leaves that alone.
static int watch_tests(lua_State *L) {
  const char *own_source = gp_lua_check_string(L, 1, "the source");
  if (watch_of(L) == NULL) {
    const size_t size = strlen(own_source) + 1;
    watch *made = lua_newuserdatauv(L, sizeof *made + size, 0);
    made->threads = 0;
    memcpy(made->own_source, own_source, size);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &watch_key);
  }
  const bool is_free = lua_gethook(L) == NULL;
  if (is_free) {
    watch_of(L)->threads++;
    lua_sethook(L, before_instruction, LUA_MASKCOUNT, 1);
  }
  lua_pushboolean(L, is_free);
  return 1;
}

// Undoes a watch_tests that gave true.
static int stop_watching(lua_State *L) {
  watch *running = watch_of(L);
  if (running != NULL && running->threads > 0) {
    running->threads--;
  }
  if (lua_gethook(L) == before_instruction) {
    lua_sethook(L, NULL, 0, 0);
  }
  return 0;
}

void gp_lua_open_traced_tests(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"watch_tests", watch_tests}, {"stop_watching", stop_watching}, {NULL, NULL}};
  gp_lua_add_functions(L, functions);
}
