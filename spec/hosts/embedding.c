// A program that embeds Lua and loads gpuport as users' programs do: embedding FILE [ARGUMENT...]
#include "script.h"

#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_THREADS = 16, MAX_WORDS = 8, SECONDS_FOR_CHILD = 60 };

static int run_states(lua_State *L);
static int run_in_child(lua_State *L);

static const luaL_Reg functions[] = {
    {"run_states", run_states}, {"run_in_child", run_in_child}, {NULL, NULL}};

static void *run_new_state(void *words) {
  return run_script(luaL_newstate(), words, functions) ? words : NULL;
}

// run_states(count, file, ...) runs the file in that many new states at once, each on a thread of
// its own. Gives whether all succeeded.
static int run_states(lua_State *L) {
  const lua_Integer count = luaL_checkinteger(L, 1);
  luaL_argcheck(L, count <= MAX_THREADS && lua_gettop(L) <= MAX_WORDS, 1, "too many");
  const char *words[MAX_WORDS] = {luaL_checkstring(L, 2)};
  for (int index = 3; index <= lua_gettop(L); index++) {
    words[index - 2] = luaL_checkstring(L, index);
  }

  pthread_t threads[MAX_THREADS];
  int started = 0;
  while (started < count &&
         pthread_create(&threads[started], NULL, run_new_state, (void *)words) == 0) {
    started++;
  }
  bool succeeded = started == count;
  for (int i = 0; i < started; i++) {
    void *result;
    pthread_join(threads[i], &result);
    succeeded &= result != NULL;
  }
  lua_pushboolean(L, succeeded);
  return 1;
}

// run_in_child(function) calls it in a forked child, and gives whether that succeeded.
static int run_in_child(lua_State *L) {
  lua_settop(L, 1);
  fflush(NULL);
  const pid_t child = fork();
  if (child == 0) {
    alarm(SECONDS_FOR_CHILD); // A hang becomes a failure.
    const int status = lua_pcall(L, 0, 0, 0);
    if (status != LUA_OK) {
      fprintf(stderr, "%s\n", lua_tostring(L, -1));
    }
    lua_close(L);
    fflush(NULL);
    _exit(status);
  }
  int status = 0;
  lua_pushboolean(L, child > 0 && waitpid(child, &status, 0) == child && status == 0);
  return 1;
}

int main(int count, char **words) {
  return count > 1 && run_new_state((void *)(words + 1)) != NULL ? 0 : 1;
}
