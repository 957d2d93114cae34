#include "mpi/module.h"

#include <limits.h>
#include <math.h>
#include <sched.h>
#include <string.h>

#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

static bool has_ended(void) {
  int is_finalised = 0;
  MPI_Finalized(&is_finalised);
  return is_finalised;
}

gp_job *gp_job_of(lua_State *L) {
  gp_job *job = lua_touserdata(L, lua_upvalueindex(1));
  if (has_ended() || job->own == MPI_COMM_NULL) {
    luaL_error(L, "MPI has been finalised");
  }
  return job;
}

void gp_mpi_check(lua_State *L, int code) {
  if (code != MPI_SUCCESS) {
    char text[MPI_MAX_ERROR_STRING];
    int length;
    MPI_Error_string(code, text, &length);
    luaL_error(L, "MPI failed: %s", text);
  }
}

void gp_mpi_run_with_gpu(const gp_job *job, void (*task)(void *work), void *work) {
  if (job->gpu.run != NULL) {
    job->gpu.run(job->gpu.handle, task, work);
  } else {
    task(work);
  }
}

typedef struct test_call {
  MPI_Request *request;
  MPI_Status *status;
  int is_done, code;
} test_call;

static void make_test_call(void *work) {
  test_call *call = work;
  call->code = MPI_Test(call->request, &call->is_done, call->status);
}

int gp_mpi_test(const gp_job *job, MPI_Request *request, int *is_done, MPI_Status *status) {
  test_call call = {.request = request, .status = status};
  gp_mpi_run_with_gpu(job, make_test_call, &call);
  *is_done = call.is_done;
  return call.code;
}

int gp_mpi_wait(const gp_job *job, int code, MPI_Request *request, MPI_Status *status) {
  for (int is_done = false; code == MPI_SUCCESS && !is_done;) {
    code = gp_mpi_test(job, request, &is_done, status);
    if (!is_done) {
      sched_yield();
    }
  }
  return code;
}

int gp_mpi_check_rank(lua_State *L, int index) {
  const lua_Integer rank = luaL_checkinteger(L, index);
  luaL_argcheck(L, rank >= 0 && rank < gp_job_of(L)->size, index, "no such rank");
  return (int)rank;
}

static bool is_host(const char *backend) {
  return strcmp(backend, "cpu") == 0 || strcmp(backend, "omp") == 0;
}

// Whether MPI can use a back end's memory for messages. The macros, of Open MPI and then of MPICH,
// say only that it can be asked.
static bool is_reached(const char *backend) {
  int is_supported = is_host(backend);
#if defined(OMPI_HAVE_MPI_EXT_CUDA) || defined(MPIX_GPU_SUPPORT_CUDA)
  if (strcmp(backend, "cuda") == 0) {
    is_supported = MPIX_Query_cuda_support();
  }
#endif
#if defined(OMPI_HAVE_MPI_EXT_ROCM)
  if (strcmp(backend, "hip") == 0) {
    is_supported = MPIX_Query_rocm_support();
  }
#elif defined(MPIX_GPU_SUPPORT_HIP)
  if (strcmp(backend, "hip") == 0) {
    MPIX_GPU_query_support(MPIX_GPU_SUPPORT_HIP, &is_supported);
  }
#endif
  return is_supported;
}

// Why MPI can't use the array so, or NULL.
static const char *find_fault(const gp_array_access *array, int use) {
  const bool is_message = use & GP_MPI_IS_MESSAGE;
  if (!array->is_contiguous && !is_message) {
    return "it isn't contiguous";
  }
  if (!(is_message ? is_reached(array->backend) : is_host(array->backend))) {
    return "it is in a GPU's memory";
  }
  if ((use & GP_MPI_WRITES) && array->is_read_only) {
    return "it is read-only";
  }
  return array->size > INT_MAX ? "it has 2^31 elements or more" : NULL;
}

void gp_mpi_get_data(lua_State *L, int index, int use, gp_message_data *data) {
  const MPI_Datatype types[] = {[GPUPORT_F64] = MPI_DOUBLE,
                                [GPUPORT_F32] = MPI_FLOAT,
                                [GPUPORT_I32] = MPI_INT32_T,
                                [GPUPORT_I64] = MPI_INT64_T,
                                [GPUPORT_U8] = MPI_UINT8_T};
  const gp_array_access *array = &data->array;
  lua_getfield(L, LUA_REGISTRYINDEX, GP_ARRAY_ACCESS);
  lua_pushlightuserdata(L, &data->array);
  lua_pushvalue(L, index);
  lua_call(L, 2, 0);
  const char *fault = find_fault(array, use);
  if (fault != NULL) {
    gp_mpi_release_data(data);
    luaL_error(L, "MPI can't use the array: %s", fault);
  }
  if (!is_host(array->backend)) {
    gp_job_of(L)->gpu = array->device;
  }
  data->type = types[array->dtype];
  data->count = (int)array->size;
}

void gp_mpi_release_data(gp_message_data *data) {
  data->array.release(data->array.holder);
}

void gp_mpi_add_functions(lua_State *L, const luaL_Reg *functions) {
  lua_pushvalue(L, -2);
  lua_pushvalue(L, -2);
  luaL_setfuncs(L, functions, 1);
  lua_pop(L, 1);
}

static void keep_extremes(double sign, const void *in, void *kept, int count, MPI_Datatype type) {
  const size_t size = type == MPI_FLOAT ? sizeof(float) : sizeof(double);
  for (int i = 0; i < count; i++) {
    const double a = type == MPI_FLOAT ? ((const float *)in)[i] : ((const double *)in)[i];
    const double b = type == MPI_FLOAT ? ((const float *)kept)[i] : ((const double *)kept)[i];
    if (isnan(a) || sign * a > sign * b) {
      memcpy((char *)kept + i * size, (const char *)in + i * size, size);
    }
  }
}

// NOLINTBEGIN(readability-non-const-parameter): MPI sets the signature.
static void keep_least(void *in, void *kept, int *count, MPI_Datatype *type) {
  keep_extremes(-1, in, kept, *count, *type);
}

static void keep_greatest(void *in, void *kept, int *count, MPI_Datatype *type) {
  keep_extremes(1, in, kept, *count, *type);
}
// NOLINTEND(readability-non-const-parameter)

// reaches(back end)
static int reaches(lua_State *L) {
  lua_pushboolean(L, is_reached(luaL_checkstring(L, 1)));
  return 1;
}

// node_name()
static int node_name(lua_State *L) {
  gp_job_of(L);
  char name[MPI_MAX_PROCESSOR_NAME];
  int length;
  gp_mpi_check(L, MPI_Get_processor_name(name, &length));
  lua_pushlstring(L, name, (size_t)length);
  return 1;
}

static int close_job(lua_State *L) {
  gp_job *job = lua_touserdata(L, 1);
  if (!has_ended()) {
    MPI_Op_free(&job->min);
    MPI_Op_free(&job->max);
    MPI_Op_free(&job->combine);
    MPI_Type_free(&job->number_type);
    MPI_Comm_free(&job->user);
    MPI_Comm_free(&job->own);
  }
  return 0;
}

static gp_job *push_job(lua_State *L) {
  lua_getfield(L, LUA_REGISTRYINDEX, GPUPORT_MPI_COMMUNICATOR);
  MPI_Comm given = lua_isnil(L, -1) ? MPI_COMM_WORLD : MPI_Comm_f2c((MPI_Fint)lua_tointeger(L, -1));
  lua_pop(L, 1);
  gp_job *job = lua_newuserdatauv(L, sizeof *job, 0);
  *job = (gp_job){0};
  gp_mpi_check(L, MPI_Comm_dup(given, &job->own));
  gp_mpi_check(L, MPI_Comm_set_errhandler(job->own, MPI_ERRORS_RETURN));
  gp_mpi_check(L, MPI_Comm_dup(job->own, &job->user));
  gp_mpi_check(L, MPI_Comm_rank(job->own, &job->rank));
  gp_mpi_check(L, MPI_Comm_size(job->own, &job->size));
  gp_mpi_check(L, MPI_Op_create(keep_least, true, &job->min));
  gp_mpi_check(L, MPI_Op_create(keep_greatest, true, &job->max));
  return job;
}

__attribute__((visibility("default"))) int luaopen_gpuport_mpi_native(lua_State *L) {
  if (has_ended()) {
    return luaL_error(L, "MPI has been finalised");
  }
  gp_mpi_start(L);
  lua_newtable(L);
  const gp_job *job = push_job(L);
  gp_mpi_add_functions(
      L, (const luaL_Reg[]){{"reaches", reaches}, {"node_name", node_name}, {NULL, NULL}});
  gp_mpi_open_messages(L);
  gp_mpi_open_collectives(L);
  lua_newtable(L);
  lua_pushcfunction(L, close_job);
  lua_setfield(L, -2, "__gc");
  lua_setmetatable(L, -2);
  lua_pop(L, 1);
  lua_pushinteger(L, job->rank);
  lua_setfield(L, -2, "rank");
  lua_pushinteger(L, job->size);
  lua_setfield(L, -2, "size");
  return 1;
}
