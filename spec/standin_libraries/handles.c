#include "standin_libraries/handles.h"

#include "standin/enqueue.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct standin_handle {
  const char *library;
  void *stream;
} standin_handle;

static _Atomic int live_handles;

void standin_require(bool condition, const char *rule) {
  if (!condition) {
    fprintf(stderr, "stand-in library: %s\n", rule);
    abort();
  }
}

__attribute__((destructor)) static void report_leaks(void) {
  if (live_handles > 0 && getenv("STANDIN_LIBRARY_LEAKS") != NULL) {
    fprintf(stderr, "stand-in library: %d handles were never destroyed\n", live_handles);
  }
}

static standin_handle *check_handle(const char *library, void *handle) {
  standin_handle *found = handle;
  standin_require(found != NULL && strcmp(found->library, library) == 0,
                  "the handle isn't this library's");
  return found;
}

int standin_create_handle(const char *library, void **result) {
  if (getenv("STANDIN_LIBRARY_CANT_START") != NULL) {
    return 1;
  }
  standin_handle *handle = calloc(1, sizeof *handle);
  if (handle == NULL) {
    abort();
  }
  handle->library = library;
  live_handles++;
  *result = handle;
  return 0;
}

int standin_destroy_handle(const char *library, void *handle) {
  free(check_handle(library, handle));
  live_handles--;
  return 0;
}

int standin_set_stream(const char *library, void *handle, void *stream) {
  standin_handle *found = check_handle(library, handle);
  standin_require(found->stream == NULL || found->stream == stream,
                  "a handle moved to another stream, which may overwrite its workspace");
  found->stream = stream;
  return 0;
}

gp_matrix standin_matrix(const void *data, int leading, int operation, int transposition) {
  standin_require(operation == 0 || operation == transposition,
                  "the operation is unknown, or of another type");
  return (gp_matrix){.data = (void *)data, .leading = leading, .transposed = operation != 0};
}

void standin_require_scalar(const void *scalar, const void *expected, gp_dtype dtype) {
  standin_require(memcmp(scalar, expected, gp_dtype_size(dtype)) == 0,
                  "only an alpha of 1 and a beta of 0 are stood in for");
}

static void check_sizes(const gp_routine_call *call) {
  const gp_routine routine = call->routine;
  const bool is_product = routine == GP_GEMM;
  const int a_rows = is_product && call->a.transposed ? call->k : call->m;
  const int b_rows = !is_product ? call->m : call->b.transposed ? call->n : call->k;
  standin_require(call->m >= 0 && call->n >= 0 && call->k >= 0, "a size is negative");
  standin_require(call->a.leading >= a_rows, "lda is too small");
  standin_require(call->b.data == NULL || call->b.leading >= b_rows, "ldb is too small");
  standin_require(!is_product || call->c.leading >= call->m, "ldc is too small");
  standin_require(routine != GP_ORMQR || call->k <= call->m, "there are too many reflectors");
  standin_require(routine != GP_ORGQR || (call->m >= call->n && call->n >= call->k),
                  "Q would be wide, or too narrow");
  standin_require(routine != GP_GESVD || (call->m >= call->n && call->b.leading >= call->m &&
                                          call->c.leading >= call->n),
                  "the matrix is wide, or ldu or ldvt is too small");
  standin_require(call->a.step >= 0 && call->b.step >= 0 &&
                      (call->count == 1 || call->c.step >= (int64_t)call->m * call->n *
                                                               (int64_t)gp_dtype_size(call->dtype)),
                  "a stride is negative, or the products overlap");
}

static void run_on_host(const void *args) {
  gp_routine_call call = *(const gp_routine_call *)args;
  int unwanted_info;
  call.info = call.info != NULL ? call.info : &unwanted_info;
  standin_require(
      gp_lazy_library_open(call.routine == GP_GEMM ? &gp_host_blas : &gp_host_lapack, 0) == GP_OK &&
          gp_run_routine_on_host(&call, 1) == GP_OK,
      gp_message());
  if (call.work_size > 0) {
    memset(call.work, 0xff, (size_t)call.work_size * gp_dtype_size(call.dtype));
  }
}

static int planned_failure(gp_routine routine) {
  const char *plan = getenv(STANDIN_FAILURE_VARIABLE);
  const size_t length = strlen(gp_routine_names[routine]);
  const bool applies = plan != NULL && strncmp(plan, gp_routine_names[routine], length) == 0;
  return applies && plan[length] == '=' ? (int)strtol(plan + length + 1, NULL, 10) : 0;
}

int standin_run(const char *library, void *handle, gp_routine_call call) {
  void *stream = check_handle(library, handle)->stream;
  standin_require(stream != NULL, "the call would run on the legacy stream");
  call.count = call.count > 0 ? call.count : 1;
  check_sizes(&call);
  if (planned_failure(call.routine) != 0) {
    return planned_failure(call.routine);
  }
  return gp_standin_enqueue(stream, run_on_host, &call, sizeof call);
}
