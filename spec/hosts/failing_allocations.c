// Lua with gpuport linked in, where any allocation can be made to fail. The linker sends gpuport's
// calls of malloc and the like to the wrappers here: failing_allocations FILE [ARGUMENT...]
#include "script.h"

#include <errno.h>
#include <pthread.h>
#include <search.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

// NOLINTBEGIN(bugprone-reserved-identifier): the linker dictates these names.
void *__real_malloc(size_t bytes);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *block, size_t bytes);
int __real_posix_memalign(void **block, size_t alignment, size_t bytes);
void *__real_aligned_alloc(size_t alignment, size_t bytes);
char *__real_strdup(const char *text);
void __real_free(void *block);
void *__real_mmap(void *address, size_t bytes, int protection, int flags, int file, off_t offset);
int __real_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                          void *(*start)(void *), void *data);
int luaopen_gpuport_core(lua_State *L);

typedef enum failure_mode { ONCE, FROM_THEN_ON, IN_LUA, NEVER } failure_mode;

static _Atomic failure_mode mode = NEVER;
static _Atomic int64_t until_failure;

static bool fails(bool is_lua) {
  if (mode == NEVER || is_lua != (mode == IN_LUA)) {
    return false;
  }
  const int64_t left = --until_failure;
  const bool failing = mode == ONCE ? left == 0 : left <= 0;
  errno = failing ? ENOMEM : errno;
  return failing;
}

// The live blocks. A count alone would be upset by blocks that come from inside libc.
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static void *live_blocks;
static int64_t live_count;

static int compare_addresses(const void *a, const void *b) {
  return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

static void *remember(void *block) {
  if (block != NULL) {
    pthread_mutex_lock(&mutex);
    live_count += tsearch(block, &live_blocks, compare_addresses) != NULL;
    pthread_mutex_unlock(&mutex);
  }
  return block;
}

static void forget(void *block) {
  pthread_mutex_lock(&mutex);
  live_count -= tdelete(block, &live_blocks, compare_addresses) != NULL;
  pthread_mutex_unlock(&mutex);
}

void *__wrap_malloc(size_t bytes) {
  return fails(false) ? NULL : remember(__real_malloc(bytes));
}

void *__wrap_calloc(size_t count, size_t size) {
  return fails(false) ? NULL : remember(__real_calloc(count, size));
}

void *__wrap_realloc(void *block, size_t bytes) {
  if (fails(false)) {
    return NULL;
  }
  forget(block);
  return remember(__real_realloc(block, bytes));
}

int __wrap_posix_memalign(void **block, size_t alignment, size_t bytes) {
  const int error = fails(false) ? ENOMEM : __real_posix_memalign(block, alignment, bytes);
  remember(error == 0 ? *block : NULL);
  return error;
}

void *__wrap_aligned_alloc(size_t alignment, size_t bytes) {
  return fails(false) ? NULL : remember(__real_aligned_alloc(alignment, bytes));
}

char *__wrap_strdup(const char *text) {
  return fails(false) ? NULL : remember(__real_strdup(text));
}

void __wrap_free(void *block) {
  forget(block);
  __real_free(block);
}

void *__wrap_mmap(void *address, size_t bytes, int protection, int flags, int file, off_t offset) {
  return fails(false) ? MAP_FAILED : __real_mmap(address, bytes, protection, flags, file, offset);
}

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                          void *(*start)(void *), void *data) {
  return fails(false) ? EAGAIN : __real_pthread_create(thread, attributes, start, data);
}

static void *allocate_for_lua(void *data, void *block, size_t old_size, size_t size) {
  (void)data;
  if (size == 0) {
    __real_free(block);
    return NULL;
  }
  const bool grows = block == NULL || size > old_size;
  return grows && fails(true) ? NULL : __real_realloc(block, size);
}
// NOLINTEND(bugprone-reserved-identifier)

// call_failing(mode, n, function) makes the nth allocation fail. It gives whether there were that
// many, and then what pcall would.
static int call_failing(lua_State *L) {
  static const char *const modes[] = {"once", "from then on", "in Lua", NULL};
  const failure_mode chosen = (failure_mode)luaL_checkoption(L, 1, NULL, modes);
  until_failure = luaL_checkinteger(L, 2);
  lua_settop(L, 3);
  mode = chosen;
  const int status = lua_pcall(L, 0, 1, 0);
  mode = NEVER;
  lua_pushboolean(L, until_failure <= 0);
  lua_pushboolean(L, status == LUA_OK);
  lua_pushvalue(L, 3);
  return 3;
}

static int count_live_blocks(lua_State *L) {
  pthread_mutex_lock(&mutex);
  const int64_t count = live_count;
  pthread_mutex_unlock(&mutex);
  lua_pushinteger(L, count);
  return 1;
}

int main(int count, char **words) {
  static const luaL_Reg functions[] = {
      {"call_failing", call_failing}, {"live_blocks", count_live_blocks}, {NULL, NULL}};
#if LUA_VERSION_NUM >= 505
  lua_State *L = lua_newstate(allocate_for_lua, NULL, 0);
#else
  lua_State *L = lua_newstate(allocate_for_lua, NULL);
#endif
  luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
  lua_pushcfunction(L, luaopen_gpuport_core);
  lua_setfield(L, -2, "gpuport.core");
  return count > 1 && run_script(L, (const char *const *)words + 1, functions) ? 0 : 1;
}
