// Sends and receives that don't block.
#include "mpi/module.h"

static const char request_class[] = "gpuport.mpi.native.Request";

typedef struct request {
  MPI_Request handle;
  gp_message_data data; // Held until the message is done. If that never comes, MPI may yet use it.
  bool receives;
} request;

// Replaces the elements' type with that of the whole view, which saves a copy on each side.
static int describe_gaps(gp_message_data *data) {
  const gp_array_access *array = &data->array;
  int size;
  int code = MPI_Type_size(data->type, &size);
  for (int axis = array->axes - 1; axis >= 0 && code == MPI_SUCCESS; axis--) {
    MPI_Datatype inner = data->type;
    code = MPI_Type_create_hvector((int)array->shape[axis], 1, array->strides[axis] * size, inner,
                                   &data->type);
    if (axis < array->axes - 1) {
      MPI_Type_free(&inner);
    }
  }
  return code == MPI_SUCCESS ? MPI_Type_commit(&data->type) : code;
}

// start(array, rank, tag, receives, is_own)
static int start(lua_State *L) {
  const gp_job *job = gp_job_of(L);
  const int rank = gp_mpi_check_rank(L, 2);
  const int tag = (int)luaL_checkinteger(L, 3);
  const bool receives = lua_toboolean(L, 4);
  MPI_Comm comm = lua_toboolean(L, 5) ? job->own : job->user;
  request *made = lua_newuserdatauv(L, sizeof *made, 0);
  *made = (request){.handle = MPI_REQUEST_NULL, .receives = receives};
  luaL_setmetatable(L, request_class);
  gp_message_data *data = &made->data;
  gp_mpi_get_data(L, 1, GP_MPI_TAKES_GAPS | (receives ? GP_MPI_WRITES : 0), data);
  void *first = data->array.data;
  const int count = data->array.is_contiguous ? data->count : 1;
  int code = data->array.is_contiguous ? MPI_SUCCESS : describe_gaps(data);
  // NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): `finish` waits.
  if (code == MPI_SUCCESS) {
    code = receives ? MPI_Irecv(first, count, data->type, rank, tag, comm, &made->handle)
                    : MPI_Isend(first, count, data->type, rank, tag, comm, &made->handle);
  }
  if (code != MPI_SUCCESS) {
    gp_mpi_release_data(data);
  }
  gp_mpi_check(L, code);
  return 1;
  // NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)
}

// finish(request, waits): whether it is done, and then whether a received message filled the array.
static int finish(lua_State *L) {
  gp_job_of(L);
  request *pending = luaL_checkudata(L, 1, request_class);
  luaL_argcheck(L, pending->handle != MPI_REQUEST_NULL, 1, "it is done already");
  MPI_Status status;
  int is_done = true;
  int code = lua_toboolean(L, 2) ? gp_mpi_wait(MPI_SUCCESS, &pending->handle, &status)
                                 : MPI_Test(&pending->handle, &is_done, &status);
  int count = pending->data.count;
  if (code == MPI_SUCCESS && is_done && pending->receives) {
    code = MPI_Get_elements(&status, pending->data.type, &count);
  }
  if (pending->handle == MPI_REQUEST_NULL) {
    gp_mpi_release_data(&pending->data);
    if (!pending->data.array.is_contiguous) {
      MPI_Type_free(&pending->data.type);
    }
  }
  int class;
  MPI_Error_class(code, &class);
  const bool overflowed = class == MPI_ERR_TRUNCATE;
  gp_mpi_check(L, overflowed ? MPI_SUCCESS : code);
  lua_pushboolean(L, is_done || overflowed);
  lua_pushboolean(L, !overflowed && count == pending->data.count);
  return 2;
}

void gp_mpi_open_messages(lua_State *L) {
  luaL_newmetatable(L, request_class);
  lua_pop(L, 1);
  gp_mpi_add_functions(L, (const luaL_Reg[]){{"start", start}, {"finish", finish}, {NULL, NULL}});
}
