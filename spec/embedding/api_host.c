// Offers gpuport.h to a script, as the table `host`: api_host FILE CLOSED [ARGUMENT...]
// It fails if the script leaves a signal's action, the locale or the floating-point mode changed.
#include "gpuport.h"

#include <dlfcn.h>
#include <fenv.h>
#include <lauxlib.h>
#include <locale.h>
#include <lualib.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#ifdef HAVE_DLPACK
#include <dlpack/dlpack.h>
#endif

enum { MAX_ARRAYS = 8, MAX_THREADS = 8, ROUNDS = 20 };

static int releases;

static int check(lua_State *L, gpuport_status status, int results) {
  return status == GPUPORT_OK ? results : luaL_error(L, "%s", gpuport_message());
}

static gpuport_array *push_record(lua_State *L) {
  return memset(lua_newuserdatauv(L, sizeof(gpuport_array), 1), 0, sizeof(gpuport_array));
}

static int read_list(lua_State *L, const char *key, int64_t *values) {
  const int count = lua_getfield(L, 1, key) == LUA_TTABLE ? (int)lua_rawlen(L, -1) : 0;
  for (int i = 0; i < count && i < GPUPORT_MAX_AXES; i++) {
    lua_rawgeti(L, -1, i + 1);
    values[i] = lua_tointeger(L, -1);
    lua_pop(L, 1);
  }
  lua_pop(L, 1);
  return count;
}

// describe{data =, bytes = offset, shape =, strides =, device =, stream =, read_only =}: in f64.
static int describe(lua_State *L) {
  gpuport_array *array = push_record(L);
  lua_pushvalue(L, 1);
  lua_setiuservalue(L, 2, 1);
  array->axes = read_list(L, "shape", array->shape);
  read_list(L, "strides", array->strides);
  static const char *const keys[] = {"data", "bytes", "device", "stream", "read_only"};
  for (int i = 0; i < 5; i++) {
    lua_getfield(L, 1, keys[i]);
  }
  array->data = lua_isnil(L, 3) ? NULL : (char *)lua_touserdata(L, 3) + lua_tointeger(L, 4);
  array->device = lua_tostring(L, 5);
  array->stream = lua_touserdata(L, 6);
  array->read_only = lua_toboolean(L, 7);
  lua_settop(L, 2);
  return 1;
}

// The record's data, stream, device and whether it is read-only.
static int inspect(lua_State *L) {
  const gpuport_array *array = lua_touserdata(L, 1);
  lua_pushlightuserdata(L, array->data);
  lua_pushlightuserdata(L, array->stream);
  lua_pushstring(L, array->device);
  lua_pushboolean(L, array->read_only);
  return 4;
}

// doubles(n): the program's memory, holding 1 to n, for as long as the state lives.
static int doubles(lua_State *L) {
  const lua_Integer count = luaL_checkinteger(L, 1);
  double *data = lua_newuserdatauv(L, (size_t)count * sizeof *data, 0);
  for (lua_Integer i = 0; i < count; i++) {
    data[i] = (double)(i + 1);
  }
  lua_pushvalue(L, -1);
  luaL_ref(L, LUA_REGISTRYINDEX);
  return 1;
}

// peek(data, index)
static int peek(lua_State *L) {
  lua_pushnumber(L, ((const double *)lua_touserdata(L, 1))[luaL_checkinteger(L, 2) - 1]);
  return 1;
}

static void count_release(void *counter) {
  ++*(int *)counter;
}

static int get_releases(lua_State *L) {
  lua_pushinteger(L, releases);
  return 1;
}

static int lend(lua_State *L) {
  return check(L, gpuport_lend(L, lua_touserdata(L, 1), count_release, &releases), 1);
}

static int take_back(lua_State *L) {
  return check(L, gpuport_take_back(lua_touserdata(L, 1)), 0);
}

static int get_array(lua_State *L) {
  return check(L, gpuport_get_array(L, 1, push_record(L)), 1);
}

static int synchronize(lua_State *L) {
  return check(L, gpuport_synchronize(lua_touserdata(L, 1)), 0);
}

static int release(lua_State *L) {
  gpuport_release_array(lua_touserdata(L, 1));
  return 0;
}

static int adopt_stream(lua_State *L) {
  return check(L, gpuport_adopt_stream(L, lua_tostring(L, 1), lua_touserdata(L, 2)), 0);
}

// A list of records and numbers.
static int read_arrays(lua_State *L, int list, gpuport_array *arrays) {
  const int count = (int)lua_rawlen(L, list);
  luaL_argcheck(L, count <= MAX_ARRAYS, list, "too long");
  for (int i = 0; i < count; i++) {
    arrays[i] = lua_rawgeti(L, list, i + 1) == LUA_TNUMBER
                    ? gpuport_number(lua_tonumber(L, -1))
                    : *(gpuport_array *)lua_touserdata(L, -1);
    lua_pop(L, 1);
  }
  return count;
}

static int get_kernel(lua_State *L) {
  gpuport_array inputs[MAX_ARRAYS];
  gpuport_kernel *kernel = NULL;
  check(L, gpuport_get_kernel(L, 1, inputs, read_arrays(L, 2, inputs), &kernel), 0);
  lua_pushlightuserdata(L, kernel);
  return 1;
}

static int release_kernel(lua_State *L) {
  gpuport_release_kernel(lua_touserdata(L, 1));
  return 0;
}

typedef struct job {
  gpuport_kernel *kernel;
  gpuport_array inputs[MAX_ARRAYS], outputs[MAX_ARRAYS];
  int input_count, output_count, rounds;
  char *problem;
} job;

static void *run_job(void *data) {
  job *own = data;
  for (int round = 0; round < own->rounds && own->problem == NULL; round++) {
    if (gpuport_evaluate(own->kernel, own->outputs, own->output_count, own->inputs,
                         own->input_count) != GPUPORT_OK) {
      own->problem = strdup(gpuport_message());
    }
  }
  return NULL;
}

// evaluate(kernel, inputs, outputs...) gives each list of outputs a thread. Several run many times.
static int evaluate(lua_State *L) {
  const int count = lua_gettop(L) - 2;
  luaL_argcheck(L, count <= MAX_THREADS, 3, "too many");
  job jobs[MAX_THREADS] = {0};
  pthread_t threads[MAX_THREADS];
  for (int i = 0; i < count; i++) {
    jobs[i].kernel = lua_touserdata(L, 1);
    jobs[i].input_count = read_arrays(L, 2, jobs[i].inputs);
    jobs[i].output_count = read_arrays(L, 3 + i, jobs[i].outputs);
    jobs[i].rounds = count > 1 ? ROUNDS : 1;
    if (pthread_create(&threads[i], NULL, run_job, &jobs[i]) != 0) {
      abort();
    }
  }
  for (int i = 0; i < count; i++) {
    pthread_join(threads[i], NULL);
    if (jobs[i].problem != NULL) {
      lua_pushstring(L, jobs[i].problem);
      free(jobs[i].problem);
    }
  }
  return lua_gettop(L) > count + 2 ? lua_error(L) : 0;
}

// evaluate_here(kernel, inputs, outputs) starts no thread, so that it can be timed.
static int evaluate_here(lua_State *L) {
  gpuport_array inputs[MAX_ARRAYS], outputs[MAX_ARRAYS];
  const int input_count = read_arrays(L, 2, inputs), output_count = read_arrays(L, 3, outputs);
  return check(
      L, gpuport_evaluate(lua_touserdata(L, 1), outputs, output_count, inputs, input_count), 0);
}

// driver(library, name, arguments...) calls a GPU driver as the program would. "out" stands for the
// address of a result, which is given after the status.
static int driver(lua_State *L) {
  void *library = dlopen(luaL_checkstring(L, 1), RTLD_NOW), *result = NULL;
  int (*function)(void *, void *, void *, void *) = dlsym(library, luaL_checkstring(L, 2));
  luaL_argcheck(L, function != NULL, 2, "no such function");
  void *given[4];
  for (int i = 0; i < 4; i++) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): integers go in the same registers.
    void *number = (void *)(intptr_t)lua_tointeger(L, 3 + i);
    given[i] = lua_type(L, 3 + i) == LUA_TSTRING ? (void *)&result
               : lua_isuserdata(L, 3 + i)        ? lua_touserdata(L, 3 + i)
                                                 : number;
  }
  lua_pushinteger(L, function(given[0], given[1], given[2], given[3]));
  lua_pushlightuserdata(L, result);
  return 2;
}

#ifdef HAVE_DLPACK
static void count_deletion(DLManagedTensor *tensor) {
  count_release(tensor->manager_ctx);
}

// push_tensor(data, bits): the last six of seven floats, as a 2 x 3 tensor.
static int push_tensor(lua_State *L) {
  static int64_t shape[] = {2, 3};
  static DLManagedTensor tensor;
  const DLDataType type = {kDLFloat, (uint8_t)lua_tointeger(L, 2), 1};
  tensor = (DLManagedTensor){
      {lua_touserdata(L, 1), {kDLCPU, 0}, 2, type, shape, NULL, 8}, &releases, count_deletion};
  return check(L, gpuport_push_dlpack(L, &tensor), 1);
}

// Describes the tensor of a matrix, and gives its element at {1, 0}.
static int read_tensor(lua_State *L) {
  DLManagedTensor *owned = NULL;
  check(L, gpuport_get_dlpack(L, 1, &owned), 0);
  luaL_callmeta(L, 1, "__close"); // The tensor outlives the script's array.
  const DLTensor *t = &owned->dl_tensor;
  lua_pushfstring(L, "device %d, code %d, %d bits, %dx%d by %d,%d", (int)t->device.device_type,
                  t->dtype.code, t->dtype.bits, (int)t->shape[0], (int)t->shape[1],
                  (int)t->strides[0], (int)t->strides[1]);
  lua_pushnumber(L, ((const double *)t->data)[t->strides[0]]);
  owned->deleter(owned);
  return 2;
}

// DLManagedTensorVersioned as the standard lays it out, for which the header may be too old.
typedef struct versioned_tensor {
  uint32_t major, minor;
  void *manager;
  void (*deleter)(struct versioned_tensor *tensor);
  uint64_t flags;
  DLTensor tensor;
} versioned_tensor;

// pass_versioned(x, flags, major): exports x, sets those two and imports it. Also gives what they
// were.
static int pass_versioned(lua_State *L) {
  struct DLManagedTensorVersioned *owned = NULL;
  check(L, gpuport_get_dlpack_versioned(L, 1, &owned), 0);
  versioned_tensor *seen = (versioned_tensor *)owned;
  lua_pushfstring(L, "version %d, flags %d, %d axes", (int)seen->major, (int)seen->flags,
                  seen->tensor.ndim);
  seen->flags = (uint64_t)lua_tointeger(L, 2);
  seen->major = (uint32_t)lua_tointeger(L, 3);
  const gpuport_status status = gpuport_push_dlpack_versioned(L, owned);
  if (status != GPUPORT_OK) {
    seen->deleter(seen);
  }
  return check(L, status, 2);
}
#endif

static const luaL_Reg functions[] = {
    {"describe", describe},
    {"inspect", inspect},
    {"doubles", doubles},
    {"peek", peek},
    {"releases", get_releases},
    {"lend", lend},
    {"take_back", take_back},
    {"get_array", get_array},
    {"synchronize", synchronize},
    {"release", release},
    {"adopt_stream", adopt_stream},
    {"get_kernel", get_kernel},
    {"release_kernel", release_kernel},
    {"evaluate", evaluate},
    {"evaluate_here", evaluate_here},
    {"driver", driver},
#ifdef HAVE_DLPACK
    {"push_tensor", push_tensor},
    {"read_tensor", read_tensor},
    {"pass_versioned", pass_versioned},
#endif
    {NULL, NULL},
};

typedef struct process_state {
  uintptr_t handlers[32], locale;
  intptr_t rounding, keeps_subnormals;
} process_state;

static process_state read_process_state(void) {
  volatile double tiny = 0x1p-1022;
  process_state state = {.locale = (uintptr_t)uselocale(NULL) + strlen(setlocale(LC_ALL, NULL)),
                         .rounding = fegetround(),
                         .keeps_subnormals = tiny / 2 != 0};
  for (int number = 1; number < 32; number++) {
    struct sigaction action = {0};
    sigaction(number, NULL, &action);
    state.handlers[number] = (uintptr_t)action.sa_handler;
  }
  return state;
}

static int run(lua_State *L) {
  char **words = lua_touserdata(L, 1);
  luaL_openlibs(L);
  check(L, gpuport_open(L, (unsigned)strtoul(words[2], NULL, 10)), 0);
  lua_setglobal(L, "gp");
  luaL_newlib(L, functions);
  lua_setglobal(L, "host");
  if (luaL_loadfile(L, words[1]) != LUA_OK) {
    return lua_error(L);
  }
  for (words += 3; *words != NULL; words++) {
    lua_pushstring(L, *words);
  }
  lua_call(L, lua_gettop(L) - 2, 0);
  return 0;
}

int main(int count, char **words) {
  if (count < 3) {
    return EXIT_FAILURE;
  }
  const process_state before = read_process_state();
  lua_State *L = luaL_newstate();
  lua_pushcfunction(L, run);
  lua_pushlightuserdata(L, (void *)words);
  const int status = lua_pcall(L, 1, 0, 0);
  if (status != LUA_OK) {
    puts(luaL_tolstring(L, -1, NULL));
  }
  const process_state after = read_process_state();
  lua_close(L);
  if (memcmp(&before, &after, sizeof before) != 0) {
    puts("the process's state has changed");
    return EXIT_FAILURE;
  }
  return status;
}
