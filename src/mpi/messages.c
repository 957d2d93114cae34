// Sends and receives that don't block.
#include "mpi/module.h"

static const char request_class[] = "gpuport.mpi.native.Request";

typedef struct request {
  MPI_Request handle;
  gp_message_data data; // Held until the message is done. If that never comes, MPI may yet use it.
  bool receives;
  int rank, tag;
  MPI_Comm comm;
  int code; // Of the call that starts it.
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

static void post(void *work) {
  request *made = work;
  const gp_message_data *data = &made->data;
  void *first = data->array.data;
  const int count = data->array.is_contiguous ? data->count : 1;
  // NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): `finish` waits.
  made->code =
      made->receives
          ? MPI_Irecv(first, count, data->type, made->rank, made->tag, made->comm, &made->handle)
          : MPI_Isend(first, count, data->type, made->rank, made->tag, made->comm, &made->handle);
}
// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

// start(array, rank, tag, receives, is_own)
static int start(lua_State *L) {
  const gp_job *job = gp_job_of(L);
  lua_settop(L, 5);
  request *made = lua_newuserdatauv(L, sizeof *made, 0);
  *made = (request){.handle = MPI_REQUEST_NULL,
                    .rank = gp_mpi_check_rank(L, 2),
                    .tag = (int)luaL_checkinteger(L, 3),
                    .receives = lua_toboolean(L, 4),
                    .comm = lua_toboolean(L, 5) ? job->own : job->user};
  luaL_setmetatable(L, request_class);
  gp_message_data *data = &made->data;
  gp_mpi_get_data(L, 1, GP_MPI_IS_MESSAGE | (made->receives ? GP_MPI_WRITES : 0), data);
  made->code = data->array.is_contiguous ? MPI_SUCCESS : describe_gaps(data);
  if (made->code == MPI_SUCCESS) {
    gp_mpi_run_with_gpu(job, post, made);
  }
  if (made->code != MPI_SUCCESS) {
    gp_mpi_release_data(data);
  }
  gp_mpi_check(L, made->code);
  return 1;
}

// finish(request, waits): whether it is done, and then whether a received message filled the array.
static int finish(lua_State *L) {
  const gp_job *job = gp_job_of(L);
  request *pending = luaL_checkudata(L, 1, request_class);
  luaL_argcheck(L, pending->handle != MPI_REQUEST_NULL, 1, "it is done already");
  MPI_Status status;
  int is_done = true;
  int code = lua_toboolean(L, 2) ? gp_mpi_wait(job, MPI_SUCCESS, &pending->handle, &status)
                                 : gp_mpi_test(job, &pending->handle, &is_done, &status);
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
