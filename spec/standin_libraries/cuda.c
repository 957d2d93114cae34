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

#define PLAIN(data, leading) standin_matrix(data, leading, 0, 0)
#define ADJOINT(data, leading, op)                                                                 \
  standin_matrix(data, leading, op, gp_dtype_is_complex(DTYPE) ? CUBLAS_OP_C : CUBLAS_OP_T)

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

#define NUMBER float
#define REAL float
#define DTYPE GP_F32
#define BLAS(name) cublasS##name
#define SOLVER(name) cusolverDnS##name
#define EITHER(real, complex) SOLVER(real)
#include "standin_libraries/cuda.inc"

#define NUMBER double
#define REAL double
#define DTYPE GP_F64
#define BLAS(name) cublasD##name
#define SOLVER(name) cusolverDnD##name
#define EITHER(real, complex) SOLVER(real)
#include "standin_libraries/cuda.inc"

#define NUMBER cuComplex
#define REAL float
#define DTYPE GP_C64
#define BLAS(name) cublasC##name
#define SOLVER(name) cusolverDnC##name
#define EITHER(real, complex) SOLVER(complex)
#include "standin_libraries/cuda.inc"

#define NUMBER cuDoubleComplex
#define REAL double
#define DTYPE GP_C128
#define BLAS(name) cublasZ##name
#define SOLVER(name) cusolverDnZ##name
#define EITHER(real, complex) SOLVER(complex)
#include "standin_libraries/cuda.inc"
