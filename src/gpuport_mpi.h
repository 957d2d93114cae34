// For a program that embeds Lua and has started MPI itself. docs/mpi.md is the manual.
#ifndef GPUPORT_MPI_H
#define GPUPORT_MPI_H

#include <mpi.h>

#ifdef __cplusplus
extern "C" {
#endif
#include <lua.h>
#ifdef __cplusplus
}
#endif

#define GPUPORT_MPI_COMMUNICATOR "gpuport.mpi.communicator" // A key in Lua's registry.

// Makes the state's scripts run on this communicator's ranks. Call it before they first
// `require "gpuport.mpi"`, which duplicates the communicator. Call lua_close before MPI_Finalize.
static inline void gpuport_mpi_use(lua_State *L, MPI_Comm communicator) {
  lua_pushinteger(L, MPI_Comm_c2f(communicator));
  lua_setfield(L, LUA_REGISTRYINDEX, GPUPORT_MPI_COMMUNICATOR);
}

#endif
