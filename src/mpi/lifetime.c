// Starts and ends MPI for a script. A rank that fails ends the job, since the others may be waiting
// for it.
#include "mpi/module.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

static int world_rank;
static pid_t process;

static bool has_unread_errors(void) {
  struct stat file;
  int bytes;
  return fstat(STDERR_FILENO, &file) == 0 && S_ISFIFO(file.st_mode) &&
         ioctl(STDERR_FILENO, FIONREAD, &bytes) == 0 && bytes > 0;
}

// A launcher drops the output that it hasn't read and passed on when the job is aborted.
static void let_launcher_catch_up(void) {
  enum { PAUSE_MICROSECONDS = 100 * 1000, MOST_PAUSES = 50 };
  for (int pauses = 0; pauses < MOST_PAUSES && has_unread_errors(); pauses++) {
    usleep(PAUSE_MICROSECONDS);
  }
  usleep(PAUSE_MICROSECONDS);
}

static void end_job(int status) {
  fflush(NULL);
  let_launcher_catch_up();
  MPI_Abort(MPI_COMM_WORLD, status);
}

static void finish(int status, void *unused) {
  (void)unused;
  int is_finalised;
  MPI_Finalized(&is_finalised);
  if (is_finalised || getpid() != process) {
    return;
  }
  if (status != 0) {
    fprintf(stderr, "rank %d: exits with status %d, which ends the job\n", world_rank, status);
    end_job(status);
  }
  MPI_Finalize();
}

// Runs before the stack unwinds, since a variable that is closed on the way could wait for others.
static int report_error(lua_State *L) {
  luaL_traceback(L, L, luaL_tolstring(L, 1, NULL), 1);
  fprintf(stderr, "rank %d: %s\n", world_rank, lua_tostring(L, -1));
  end_job(EXIT_FAILURE);
  return 1;
}

// The interpreter lua5.4 keeps its message handler as the last C function in its outermost frame.
// In a program without its table `arg`, errors are that program's to report.
static void replace_handler(lua_State *L) {
  lua_rawgeti(L, LUA_REGISTRYINDEX, LUA_RIDX_MAINTHREAD);
  lua_State *thread = lua_tothread(L, -1);
  lua_Debug frame;
  int depth = 0;
  while (lua_getstack(thread, depth, &frame)) {
    depth++;
  }
  const bool has_arguments = lua_getglobal(L, "arg") == LUA_TTABLE;
  lua_pop(L, 2);
  if (!has_arguments || depth < 2 || !lua_checkstack(thread, 2) ||
      !lua_getstack(thread, depth - 1, &frame) || !lua_getinfo(thread, "S", &frame) ||
      frame.what[0] != 'C') {
    return;
  }
  int handler = 0;
  for (int slot = 1; lua_getlocal(thread, &frame, slot) != NULL; slot++) {
    handler = lua_iscfunction(thread, -1) ? slot : handler;
    lua_pop(thread, 1);
  }
  if (handler != 0) {
    lua_pushcfunction(thread, report_error);
    lua_setlocal(thread, &frame, handler);
  }
}

void gp_mpi_start(lua_State *L) {
  int is_started;
  MPI_Initialized(&is_started);
  if (is_started) {
    return;
  }
  int provided;
  gp_mpi_check(L, MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided));
  MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
  process = getpid();
  on_exit(finish, NULL);
  replace_handler(L);
}
