// rocBLAS and rocSOLVER. Their headers come only with all of ROCm, so what is needed of them is
// declared here. Define STANDIN_ROCM_HEADERS to compile against the real ones instead.
#include "standin_libraries/handles.h"

#pragma GCC visibility push(default)
#ifdef STANDIN_ROCM_HEADERS
#include <rocsolver/rocsolver.h>
#else
typedef struct rocblas_handle_contents *rocblas_handle;
typedef struct hip_stream_contents *hipStream_t;
typedef int rocblas_status;
typedef enum { rocblas_atomics_not_allowed = 0 } rocblas_atomics_mode;
typedef enum { rocblas_operation_none = 111, rocblas_operation_transpose = 112 } rocblas_operation;
typedef enum { rocblas_fill_upper = 121 } rocblas_fill;
typedef enum { rocblas_diagonal_non_unit = 131 } rocblas_diagonal;
typedef enum { rocblas_side_left = 141 } rocblas_side;
typedef enum { rocblas_svect_singular = 192 } rocblas_svect;
typedef enum { rocblas_outofplace = 201 } rocblas_workmode;
#endif

static const char blas[] = "rocBLAS";

rocblas_status rocblas_create_handle(rocblas_handle *handle) {
  return standin_create_handle(blas, (void **)handle);
}

rocblas_status rocblas_destroy_handle(rocblas_handle handle) {
  return standin_destroy_handle(blas, handle);
}

rocblas_status rocblas_set_stream(rocblas_handle handle, hipStream_t stream) {
  return standin_set_stream(blas, handle, stream);
}

rocblas_status rocblas_set_atomics_mode(rocblas_handle handle, rocblas_atomics_mode mode) {
  standin_require(handle != NULL && mode == rocblas_atomics_not_allowed, "atomics were allowed");
  return 0;
}

static gp_matrix matrix(const void *data, int leading, rocblas_operation op) {
  standin_require(op == rocblas_operation_none || op == rocblas_operation_transpose,
                  "the operation is unknown");
  return (gp_matrix){(void *)data, leading, op == rocblas_operation_transpose};
}

#define REAL float
#define DTYPE GP_F32
#define BLAS(name) rocblas_s##name
#define SOLVER(name) rocsolver_s##name
#include "standin_libraries/hip.inc"
#undef REAL
#undef DTYPE
#undef BLAS
#undef SOLVER

#define REAL double
#define DTYPE GP_F64
#define BLAS(name) rocblas_d##name
#define SOLVER(name) rocsolver_d##name
#include "standin_libraries/hip.inc"

#pragma GCC visibility pop
