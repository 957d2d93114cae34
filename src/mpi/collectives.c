// What all the ranks do together.
#include "mpi/module.h"

#include <limits.h>

// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it doesn't see the wait in gp_mpi_wait.
static int complete(const gp_job *job, int code, MPI_Request *request) {
  return gp_mpi_wait(job, code, request, MPI_STATUS_IGNORE);
}

static int barrier(lua_State *L) {
  MPI_Request request;
  const gp_job *job = gp_job_of(L);
  gp_mpi_check(L, complete(job, MPI_Ibarrier(job->own, &request), &request));
  return 0;
}

// broadcast(array, root)
static int broadcast(lua_State *L) {
  MPI_Request request;
  const gp_job *job = gp_job_of(L);
  const int root = gp_mpi_check_rank(L, 2);
  gp_message_data data;
  gp_mpi_get_data(L, 1, job->rank != root ? GP_MPI_WRITES : 0, &data);
  const int code = complete(
      job, MPI_Ibcast(data.array.data, data.count, data.type, root, job->own, &request), &request);
  gp_mpi_release_data(&data);
  gp_mpi_check(L, code);
  return 0;
}

static int check_length(lua_State *L, int64_t length) {
  if (length > INT_MAX) {
    luaL_error(L, "Lua values of 2 GB or more can't be sent; use arrays");
  }
  return (int)length;
}

// broadcast_text(text, root)
static int broadcast_text(lua_State *L) {
  MPI_Request request;
  const gp_job *job = gp_job_of(L);
  const int root = gp_mpi_check_rank(L, 2);
  size_t own_length;
  const char *own = luaL_checklstring(L, 1, &own_length);
  int64_t length = (int64_t)own_length;
  gp_mpi_check(
      L, complete(job, MPI_Ibcast(&length, 1, MPI_INT64_T, root, job->own, &request), &request));
  const int count = check_length(L, length);
  char *text = job->rank == root ? (char *)own : lua_newuserdatauv(L, (size_t)count, 0);
  gp_mpi_check(
      L, complete(job, MPI_Ibcast(text, count, MPI_BYTE, root, job->own, &request), &request));
  lua_pushlstring(L, text, (size_t)count);
  return 1;
}

// gather_text(text, root): on the root, all the ranks' texts joined.
static int gather_text(lua_State *L) {
  MPI_Request request;
  const gp_job *job = gp_job_of(L);
  const int root = gp_mpi_check_rank(L, 2);
  size_t own_length;
  const char *own = luaL_checklstring(L, 1, &own_length);
  const int length = check_length(L, (int64_t)own_length);
  int *lengths = lua_newuserdatauv(L, 2 * (size_t)job->size * sizeof *lengths, 0);
  int *starts = lengths + job->size;
  gp_mpi_check(
      L, complete(job, MPI_Iallgather(&length, 1, MPI_INT, lengths, 1, MPI_INT, job->own, &request),
                  &request));
  int total = 0;
  for (int rank = 0; rank < job->size; rank++) {
    starts[rank] = total;
    total = check_length(L, (int64_t)total + lengths[rank]);
  }
  const size_t kept = job->rank == root ? (size_t)total : 0;
  char *text = lua_newuserdatauv(L, kept, 0);
  gp_mpi_check(L, complete(job,
                           MPI_Igatherv(own, length, MPI_BYTE, text, lengths, starts, MPI_BYTE,
                                        root, job->own, &request),
                           &request));
  lua_pushlstring(L, text, kept);
  return 1;
}

enum { SUM, PRODUCT, MIN, MAX };

static int check_operation(lua_State *L) {
  return luaL_checkoption(L, 2, NULL, (const char *const[]){"sum", "prod", "min", "max", NULL});
}

static int reduce_in_place(const gp_job *job, int operation, void *values, int count,
                           MPI_Datatype type) {
  MPI_Request request;
  const bool is_float = type == MPI_DOUBLE || type == MPI_FLOAT;
  const MPI_Op operations[] = {[SUM] = MPI_SUM,
                               [PRODUCT] = MPI_PROD,
                               [MIN] = is_float ? job->min : MPI_MIN,
                               [MAX] = is_float ? job->max : MPI_MAX};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): MPI_IN_PLACE is such a cast.
  return complete(
      job,
      MPI_Iallreduce(MPI_IN_PLACE, values, count, type, operations[operation], job->own, &request),
      &request);
}

// reduce(array on the host, operation), in place.
static int reduce(lua_State *L) {
  const gp_job *job = gp_job_of(L);
  const int operation = check_operation(L);
  gp_message_data data;
  gp_mpi_get_data(L, 1, GP_MPI_WRITES, &data);
  const int code = data.count > 0
                       ? reduce_in_place(job, operation, data.array.data, data.count, data.type)
                       : MPI_SUCCESS;
  gp_mpi_release_data(&data);
  gp_mpi_check(L, code);
  return 0;
}

// Ranks may differ on whether their number is an integer, so both kinds go in one message.
typedef struct number {
  double real;
  uint64_t integer;
  int32_t is_integer, operation;
} number;

static void combine(const number *a, number *b) {
  const bool is_lower = (int64_t)a->integer < (int64_t)b->integer;
  b->is_integer &= a->is_integer;
  if (a->operation == SUM || a->operation == PRODUCT) {
    b->real = a->operation == SUM ? a->real + b->real : a->real * b->real;
    b->integer = a->operation == SUM ? a->integer + b->integer : a->integer * b->integer;
    return;
  }
  const bool takes = a->operation == MIN ? a->real < b->real : a->real > b->real;
  b->real = takes || a->real != a->real ? a->real : b->real;
  b->integer = is_lower == (a->operation == MIN) ? a->integer : b->integer;
}

// NOLINTNEXTLINE(readability-non-const-parameter): MPI sets the signature.
static void combine_numbers(void *in, void *kept, int *count, MPI_Datatype *type) {
  (void)type;
  for (int i = 0; i < *count; i++) {
    combine((const number *)in + i, (number *)kept + i);
  }
}

// reduce_number(number, operation): an integer if all were.
static int reduce_number(lua_State *L) {
  MPI_Request request;
  const gp_job *job = gp_job_of(L);
  const number own = {.real = luaL_checknumber(L, 1),
                      .integer = lua_isinteger(L, 1) ? (uint64_t)lua_tointeger(L, 1) : 0,
                      .is_integer = lua_isinteger(L, 1),
                      .operation = check_operation(L)};
  number all;
  gp_mpi_check(
      L, complete(job,
                  MPI_Iallreduce(&own, &all, 1, job->number_type, job->combine, job->own, &request),
                  &request));
  if (all.is_integer) {
    lua_pushinteger(L, (lua_Integer)all.integer);
  } else {
    lua_pushnumber(L, all.real);
  }
  return 1;
}

// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

static int write_pieces(MPI_File file, MPI_Offset offset, const char *header, int header_length,
                        const gp_message_data *data) {
  const int code = MPI_File_write_at(file, 0, header, header_length, MPI_BYTE, MPI_STATUS_IGNORE);
  MPI_Status status;
  const int data_code =
      MPI_File_write_at(file, offset, data->array.data, data->count, data->type, &status);
  if (code != MPI_SUCCESS || data_code != MPI_SUCCESS || data->count == 0) {
    return code != MPI_SUCCESS ? code : data_code;
  }
  int written; // A full disk may show only here.
  MPI_Get_count(&status, data->type, &written);
  return written == data->count ? MPI_SUCCESS : MPI_ERR_NO_SPACE;
}

// write(array, path, offset, header): nothing, or why it failed. The header starts the file.
static int write_file(lua_State *L) {
  const gp_job *job = gp_job_of(L);
  const char *path = luaL_checkstring(L, 2);
  const MPI_Offset offset = luaL_checkinteger(L, 3);
  size_t header_length;
  const char *header = luaL_checklstring(L, 4, &header_length);
  gp_message_data data;
  gp_mpi_get_data(L, 1, 0, &data);
  MPI_File file;
  int code = MPI_File_open(job->own, path, MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
  if (code == MPI_SUCCESS) {
    code = write_pieces(file, offset, header, (int)header_length, &data);
    const int close_code = MPI_File_close(&file);
    code = code != MPI_SUCCESS ? code : close_code;
  }
  gp_mpi_release_data(&data);
  char text[MPI_MAX_ERROR_STRING];
  int length;
  MPI_Error_string(code, text, &length);
  lua_pushstring(L, code != MPI_SUCCESS ? text : NULL);
  return 1;
}

void gp_mpi_open_collectives(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"barrier", barrier},
      {"broadcast", broadcast},
      {"broadcast_text", broadcast_text},
      {"gather_text", gather_text},
      {"reduce", reduce},
      {"reduce_number", reduce_number},
      {"write", write_file},
      {NULL, NULL},
  };
  gp_job *job = lua_touserdata(L, -1);
  gp_mpi_check(L, MPI_Type_contiguous(sizeof(number), MPI_BYTE, &job->number_type));
  gp_mpi_check(L, MPI_Type_commit(&job->number_type));
  gp_mpi_check(L, MPI_Op_create(combine_numbers, true, &job->combine));
  gp_mpi_add_functions(L, functions);
}
