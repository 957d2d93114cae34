// Does what a sampling profiler does: each millisecond, a signal sets a hook that raises nothing.
#include <lua.h>
#include <signal.h>
#include <stddef.h>
#include <sys/time.h>

static lua_State *sampled;

static void take_sample(lua_State *L, lua_Debug *event) {
  (void)event;
  lua_sethook(L, NULL, 0, 0);
}

static void on_alarm(int number) {
  (void)number;
  lua_sethook(sampled, take_sample, LUA_MASKCOUNT, 1);
}

// sample(is_on)
static int sample(lua_State *L) {
  const struct timeval period = {.tv_usec = lua_toboolean(L, 1) ? 1000 : 0};
  sampled = L;
  sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm, .sa_flags = SA_RESTART}, NULL);
  setitimer(ITIMER_REAL, &(struct itimerval){period, period}, NULL);
  return 0;
}

__attribute__((visibility("default"))) int luaopen_hosts_sampler(lua_State *L) {
  lua_pushcfunction(L, sample);
  return 1;
}
