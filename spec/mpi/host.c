// Runs its argument as Lua, with the even ranks as one job and the odd ones as another.
#include "gpuport.h"
#include "gpuport_mpi.h"

#include <lauxlib.h>
#include <lualib.h>
#include <stdio.h>

int main(int count, char **arguments) {
  MPI_Init(&count, &arguments);
  int rank;
  MPI_Comm half;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);

  lua_State *L = luaL_newstate();
  luaL_openlibs(L);
  gpuport_mpi_use(L, half);
  lua_pushinteger(L, rank);
  lua_setglobal(L, "world_rank");
  if (gpuport_open(L, 0) != GPUPORT_OK) {
    fprintf(stderr, "%s\n", gpuport_message());
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  if (count != 2 || luaL_dostring(L, arguments[1]) != LUA_OK) {
    fprintf(stderr, "%s\n", count == 2 ? lua_tostring(L, -1) : "usage: mpi_host CODE");
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  lua_close(L);

  MPI_Comm_free(&half); // MPI is still the program's to use and to end.
  MPI_Finalize();
  return 0;
}
