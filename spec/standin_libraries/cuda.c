// cuBLAS and cuSOLVER, defined against NVIDIA's own declarations.
#include "standin_libraries/handles.h"

#pragma GCC visibility push(default)
#include <cublas_v2.h>
#include <cusolverDn.h>
#pragma GCC visibility pop

static const char blas[] = "cuBLAS";
static const char solver[] = "cuSOLVER";

cublasStatus_t cublasCreate(cublasHandle_t *handle) {
  return standin_create_handle(blas, (void **)handle);
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  return standin_destroy_handle(blas, handle);
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
  return standin_set_stream(blas, handle, stream);
}

cusolverStatus_t cusolverDnCreate(cusolverDnHandle_t *handle) {
  return standin_create_handle(solver, (void **)handle);
}

cusolverStatus_t cusolverDnDestroy(cusolverDnHandle_t handle) {
  return standin_destroy_handle(solver, handle);
}

cusolverStatus_t cusolverDnSetStream(cusolverDnHandle_t handle, cudaStream_t stream) {
  return standin_set_stream(solver, handle, stream);
}

static gp_matrix matrix(const void *data, int leading, cublasOperation_t op) {
  standin_require(op == CUBLAS_OP_N || op == CUBLAS_OP_T, "the operation is unknown");
  return (gp_matrix){(void *)data, leading, op == CUBLAS_OP_T};
}

// It differs between routines, so that asking the wrong one shows.
static int work_size(gp_routine routine, int m, int n) {
  return (int)routine + m + 2 * n;
}

static cusolverStatus_t run_with_work(cusolverDnHandle_t handle, gp_routine_call call, void *work,
                                      int size, int *info) {
  standin_require(work != NULL && size >= work_size(call.routine, call.m, call.n),
                  "the workspace is too small");
  standin_require(info != NULL, "devInfo is NULL");
  call.work = work;
  call.work_size = size;
  call.info = info;
  return standin_run(solver, handle, call);
}

#define REAL float
#define DTYPE GP_F32
#define BLAS(name) cublasS##name##_v2
#define SOLVER(name) cusolverDnS##name
#include "standin_libraries/cuda.inc"
#undef REAL
#undef DTYPE
#undef BLAS
#undef SOLVER

#define REAL double
#define DTYPE GP_F64
#define BLAS(name) cublasD##name##_v2
#define SOLVER(name) cusolverDnD##name
#include "standin_libraries/cuda.inc"
