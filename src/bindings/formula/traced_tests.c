// Watches Lua run a formula that is being traced. No metamethod reports `x == 2`, `if mask` or
// `list[x]`, nor the reading of a captured variable, so a hook looks at each instruction.
// lua/gpuport/tracing/watch.lua judges what it finds, and checks that it works.
#include "bindings/core/binding.h"
#include "bindings/core/dispatch.h"
#include "bindings/core/open.h"

#include <string.h>

// Lua's API has no way to the running instruction or to a function's constants. These opcodes, tags
// and beginnings of structs are from lopcodes.h, lobject.h and lstate.h, the same in 5.4 and 5.5.
enum { GETUPVAL = 9, GETTABUP = 11, GETTABLE, GETI, GETFIELD, SELF = 20, LEN = 52 };
enum { NOT = 51, EQ = 57, EQK = 60, EQI = 61, TEST = 66, TESTSET = 67 };
enum { FALSE_TAG = 1, TRUE_TAG = 17, INTEGER_TAG = 3, FLOAT_TAG = 19, SHORT_STRING_TAG = 68 };

typedef struct call_info {
  void *function, *top, *previous, *next;
  const uint32_t *next_instruction;
} call_info;

typedef struct short_string {
  void *next;
  unsigned char tag, marks, extra, length;
  unsigned hash;
  void *next_in_table;
  char text[];
} short_string;

typedef struct constant {
  union {
    lua_Integer integer;
    lua_Number number;
    const short_string *string;
  };
  unsigned char tag;
} constant;

typedef struct closure {
  void *next;
  unsigned char tag, marks, upvalue_count;
  void *gray_list;
  const struct {
    void *next;
    unsigned char bytes[5];
    int sizes_and_lines[9];
    const constant *constants;
  } * prototype;
} closure;

typedef struct hook {
  lua_Hook function;
  int mask, count;
} hook;

// In the registry, under its key's address. Its user value is the table of reads, or nil.
typedef struct watch {
  int traces;   // That are under way.
  hook chained; // The program's own.
  int until_chained;
  const void *own[61];    // Some prototypes of gpuport's functions, by their addresses.
  const char *own_source; // How the chunk names of gpuport's Lua files begin, if they have any.
} watch;

static const char watch_key;

// Pushes it too.
static watch *push_watch(lua_State *L) {
  lua_rawgetp(L, LUA_REGISTRYINDEX, &watch_key);
  return lua_touserdata(L, -1);
}

static void push_register(lua_State *L, const lua_Debug *frame, unsigned number) {
  if (lua_getlocal(L, frame, (int)number + 1) == NULL) {
    lua_pushnil(L);
  }
}

// A long string comes as nil.
static void push_constant(lua_State *L, lua_Debug *frame, unsigned number) {
  lua_getinfo(L, "f", frame);
  const constant *found = &((const closure *)lua_topointer(L, -1))->prototype->constants[number];
  lua_pop(L, 1);
  if (found->tag == INTEGER_TAG) {
    lua_pushinteger(L, found->integer);
  } else if (found->tag == FLOAT_TAG) {
    lua_pushnumber(L, found->number);
  } else if (found->tag == FALSE_TAG || found->tag == TRUE_TAG) {
    lua_pushboolean(L, found->tag == TRUE_TAG);
  } else if (found->tag == SHORT_STRING_TAG) {
    lua_pushlstring(L, found->string->text, found->string->length);
  } else {
    lua_pushnil(L);
  }
}

// If the register holds a traced value, pushes its handler "judge", `kind` and the value.
static bool push_judge(lua_State *L, const lua_Debug *frame, unsigned number, const char *kind) {
  push_register(L, frame, number);
  if (!lua_istable(L, -1) || !gp_lua_push_handler(L, -1, "judge")) {
    lua_pop(L, 1);
    return false;
  }
  lua_pushstring(L, kind);
  lua_rotate(L, -3, -1);
  return true;
}

typedef struct instruction {
  unsigned opcode, a, b, c;
} instruction;

static void judge_test(lua_State *L, lua_Debug *frame, instruction now) {
  if ((now.opcode == EQ && push_judge(L, frame, now.a, "equal")) ||
      (now.opcode == GETTABLE && push_judge(L, frame, now.c, "key"))) {
    push_register(L, frame, now.b);
  } else if (now.opcode == EQ && push_judge(L, frame, now.b, "equal")) {
    push_register(L, frame, now.a);
  } else if (now.opcode == EQI && push_judge(L, frame, now.a, "equal")) {
    lua_pushinteger(L, (int)now.b - 127);
  } else if (now.opcode == EQK && push_judge(L, frame, now.a, "equal")) {
    push_constant(L, frame, now.b);
  } else if ((now.opcode == TEST && push_judge(L, frame, now.a, "truth")) ||
             ((now.opcode == TESTSET || now.opcode == NOT) &&
              push_judge(L, frame, now.b, "truth"))) {
    lua_pushnil(L);
  } else {
    return;
  }
  lua_call(L, 3, 0);
}

// Pushes a function and the number of its upvalue, or a value and its key, which is ":" for any
// method and "#" for the length.
static void push_place(lua_State *L, lua_Debug *frame, instruction now) {
  if (now.opcode == GETUPVAL || now.opcode == GETTABUP) {
    lua_getinfo(L, "f", frame);
  } else {
    push_register(L, frame, now.b);
  }
  if (now.opcode == GETTABUP) {
    lua_getupvalue(L, -1, (int)now.b + 1);
    lua_remove(L, -2);
  }
  if (now.opcode == GETUPVAL || now.opcode == GETI) {
    lua_pushinteger(L, now.opcode == GETI ? now.c : now.b + 1);
  } else if (now.opcode == SELF || now.opcode == LEN) {
    lua_pushstring(L, now.opcode == SELF ? ":" : "#");
  } else if (now.opcode == GETTABLE) {
    push_register(L, frame, now.c);
  } else {
    push_constant(L, frame, now.c);
  }
}

// Sets reads[holder][key], for the two values on top of the stack.
static void note_read(lua_State *L, int reads) {
  if (!lua_istable(L, -2) && !lua_isfunction(L, -2) && !lua_isuserdata(L, -2)) {
    return;
  }
  if (!lua_isinteger(L, -1) && lua_type(L, -1) != LUA_TSTRING) { // Only that it was indexed.
    lua_pushstring(L, ":");
    lua_replace(L, -2);
  }
  lua_pushvalue(L, -2);
  if (lua_rawget(L, reads) == LUA_TNIL) {
    lua_newtable(L);
    lua_replace(L, -2);
    lua_pushvalue(L, -3);
    lua_pushvalue(L, -2);
    lua_rawset(L, reads);
  }
  lua_insert(L, -2);
  lua_pushboolean(L, true);
  lua_rawset(L, -3);
}

static bool is_own(lua_State *L, lua_Debug *frame, watch *running) {
  lua_getinfo(L, "f", frame);
  const void *prototype = ((const closure *)lua_topointer(L, -1))->prototype;
  lua_pop(L, 1);
  const void **known = &running->own[(uintptr_t)prototype / 16 % 61];
  if (*known != prototype && running->own_source[0] != '\0' && lua_getinfo(L, "S", frame) &&
      strncmp(frame->source, running->own_source, strlen(running->own_source)) == 0) {
    *known = prototype;
  }
  return *known == prototype;
}

// The watch is on top of the stack.
static void note_reads(lua_State *L, lua_Debug *frame, instruction now, watch *running) {
  if (is_own(L, frame, running) || lua_getiuservalue(L, -1, 1) != LUA_TTABLE) {
    return;
  }
  const int reads = lua_gettop(L);
  push_place(L, frame, now);
  note_read(L, reads);
  if (now.opcode == GETTABUP) { // The table is an upvalue too.
    push_place(L, frame, (instruction){.opcode = GETUPVAL, .b = now.b});
    note_read(L, reads);
  }
}

static instruction instruction_of(const lua_Debug *frame) {
  const uint32_t bits = ((const call_info *)frame->i_ci)->next_instruction[-1];
  return (instruction){bits & 0x7f, bits >> 7 & 0xff, bits >> 16 & 0xff, bits >> 24};
}

static bool is_read(instruction now) {
  return now.opcode == GETUPVAL || now.opcode == SELF || now.opcode == LEN ||
         (now.opcode >= GETTABUP && now.opcode <= GETFIELD);
}

static void on_event(lua_State *L, lua_Debug *frame) {
  const int top = lua_gettop(L);
  watch *running = push_watch(L);
  const hook chained = running->chained;
  bool is_chained = frame->event != LUA_HOOKCOUNT;
  if (running->traces == 0) { // A coroutine that a formula made has inherited this hook.
    lua_sethook(L, chained.function, chained.mask, chained.count);
  } else if (frame->event == LUA_HOOKCOUNT) {
    const instruction now = instruction_of(frame);
    judge_test(L, frame, now);
    if (is_read(now)) {
      note_reads(L, frame, now, running);
    }
    is_chained = (chained.mask & LUA_MASKCOUNT) != 0 && --running->until_chained <= 0;
    running->until_chained = is_chained ? chained.count : running->until_chained;
  }
  lua_settop(L, top);
  if (is_chained && chained.function != NULL) {
    chained.function(L, frame);
  }
}

// The quicker hook, where there is none to chain to.
static void on_instruction(lua_State *L, lua_Debug *frame) {
  const instruction now = instruction_of(frame);
  if (is_read(now) || (now.opcode >= NOT && now.opcode <= TESTSET)) {
    on_event(L, frame);
  }
}

static bool is_ours(lua_Hook function) {
  return function == on_event || function == on_instruction;
}

// The upvalues are the hook and the table of reads from before.
static int stop_watching(lua_State *L) {
  const hook *before = lua_touserdata(L, lua_upvalueindex(1));
  push_watch(L)->traces--;
  lua_pushvalue(L, lua_upvalueindex(2));
  lua_setiuservalue(L, -2, 1);
  if (is_ours(lua_gethook(L))) {
    lua_sethook(L, before->function, before->mask, before->count);
  }
  return 0;
}

// watch_trace(reads) gives the function that ends it. A hook of the program's goes on being called.
static int watch_trace(lua_State *L) {
  lua_settop(L, 1);
  watch *running = push_watch(L);
  hook *before = lua_newuserdatauv(L, sizeof *before, 0);
  *before = (hook){lua_gethook(L), lua_gethookmask(L), lua_gethookcount(L)};
  lua_getiuservalue(L, 2, 1);
  lua_pushcclosure(L, stop_watching, 2);
  lua_pushvalue(L, 1);
  lua_setiuservalue(L, 2, 1);
  if (!is_ours(before->function)) {
    running->chained = *before;
    running->until_chained = before->count;
  }
  running->own_source = gp_lua_state_of(L)->package_source;
  memset(running->own, 0, sizeof running->own);
  running->traces++;
  lua_sethook(L, running->chained.function != NULL ? on_event : on_instruction,
              running->chained.mask | LUA_MASKCOUNT, 1);
  return 1;
}

// These two need no debug library.

// upvalue(function, number) gives its name and value.
static int upvalue(lua_State *L) {
  lua_pushstring(L, lua_getupvalue(L, 1, (int)luaL_checkinteger(L, 2)));
  lua_insert(L, -2);
  return 2;
}

// parameters(function) gives how many it names, and whether it takes more.
static int parameters(lua_State *L) {
  lua_Debug facts;
  luaL_checktype(L, 1, LUA_TFUNCTION);
  lua_settop(L, 1);
  lua_getinfo(L, ">u", &facts);
  lua_pushinteger(L, facts.nparams);
  lua_pushboolean(L, facts.isvararg);
  return 2;
}

void gp_lua_open_traced_tests(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"watch_trace", watch_trace}, {"upvalue", upvalue}, {"parameters", parameters}, {NULL, NULL}};
  gp_lua_add_functions(L, functions);
  if (lua_rawgetp(L, LUA_REGISTRYINDEX, &watch_key) == LUA_TNIL) {
    *(watch *)lua_newuserdatauv(L, sizeof(watch), 1) = (watch){0};
    lua_rawsetp(L, LUA_REGISTRYINDEX, &watch_key);
  }
  lua_pop(L, 1);
}
