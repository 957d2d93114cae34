// A Lua module that sends its own process signals from timers.
#include <lauxlib.h>
#include <signal.h>
#include <stddef.h>
#include <sys/time.h>
#include <unistd.h>

static lua_State *sampled;

static void take_sample(lua_State *L, lua_Debug *event) {
  (void)event;
  lua_sethook(L, NULL, 0, 0);
}

static void on_alarm(int number) {
  (void)number;
  lua_sethook(sampled, take_sample, LUA_MASKCOUNT, 1);
}

// sample(is_on) does what a sampling profiler does: each millisecond, a signal sets a hook that
// raises nothing.
static int sample(lua_State *L) {
  const struct timeval period = {.tv_usec = lua_toboolean(L, 1) ? 1000 : 0};
  sampled = L;
  sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm, .sa_flags = SA_RESTART}, NULL);
  setitimer(ITIMER_REAL, &(struct itimerval){period, period}, NULL);
  return 0;
}

static void press_ctrl_c(int number) {
  (void)number;
  kill(getpid(), SIGINT);
}

// interrupt_soon() sends SIGINT after 0.1 s more of processor time, so at the same stage of the
// work however busy the machine is.
static int interrupt_soon(lua_State *L) {
  (void)L;
  sigaction(SIGPROF, &(struct sigaction){.sa_handler = press_ctrl_c, .sa_flags = SA_RESTART}, NULL);
  setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_usec = 100000}, NULL);
  return 0;
}

__attribute__((visibility("default"))) int luaopen_hosts_signals(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"sample", sample}, {"interrupt_soon", interrupt_soon}, {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
