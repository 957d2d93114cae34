// gpuport.mpi.native: MPI's calls on arrays and strings. It is a module of its own, and
// links nothing of the core. lua/gpuport/mpi checks the arguments for users.
#ifndef GP_MPI_MODULE_H
#define GP_MPI_MODULE_H

#include "array_access.h"
#include "gpuport_mpi.h"

#include <lauxlib.h>

// The first upvalue of every function.
typedef struct gp_job {
  MPI_Comm user, own; // For scripts' messages, and for everything else.
  int rank, size;
  MPI_Op min, max;          // For floats. They pass NaN on, which MPI's need not.
  MPI_Datatype number_type; // A Lua number, which `combine` reduces.
  MPI_Op combine;
  gp_access_device gpu; // The last one whose memory MPI was given, or all zeros.
} gp_job;

// Raises if MPI has been finalised.
gp_job *gp_job_of(lua_State *L);
// Raises with MPI's message unless the code is MPI_SUCCESS.
void gp_mpi_check(lua_State *L, int code);
// Waits for a request, if `code`, from the call that made it, is MPI_SUCCESS. Unlike MPI's own
// waits, which may spin, it lets other ranks on the same core run. Gives the code of the two.
int gp_mpi_wait(const gp_job *job, int code, MPI_Request *request, MPI_Status *status);
int gp_mpi_test(const gp_job *job, MPI_Request *request, int *is_done, MPI_Status *status);
// Runs a task that may move messages on. MPI needs their GPU to be current for that.
void gp_mpi_run_with_gpu(const gp_job *job, void (*task)(void *work), void *work);
int gp_mpi_check_rank(lua_State *L, int index);

typedef struct gp_message_data {
  gp_array_access array;
  MPI_Datatype type;
  int count;
} gp_message_data;

// Only a message between two ranks may have gaps, or be in a GPU's memory.
enum { GP_MPI_WRITES = 1, GP_MPI_IS_MESSAGE = 2 };

// Raises, holding nothing, unless MPI can take the array as it is. `use` is made of those flags.
void gp_mpi_get_data(lua_State *L, int index, int use, gp_message_data *data);
void gp_mpi_release_data(gp_message_data *data);

// Starts MPI unless the program has. If it does, it also ends MPI when the process exits.
void gp_mpi_start(lua_State *L);

// These add functions to the table below the job, which is on top of the stack.
void gp_mpi_open_messages(lua_State *L);
void gp_mpi_open_collectives(lua_State *L);
void gp_mpi_add_functions(lua_State *L, const luaL_Reg *functions);

#endif
