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
typedef int64_t rocblas_stride;
typedef float _Complex rocblas_float_complex;
typedef double _Complex rocblas_double_complex;
typedef enum { rocblas_atomics_not_allowed = 0 } rocblas_atomics_mode;
typedef enum {
  rocblas_operation_none = 111,
  rocblas_operation_transpose = 112,
  rocblas_operation_conjugate_transpose = 113
} rocblas_operation;
typedef enum { rocblas_fill_upper = 121 } rocblas_fill;
typedef enum { rocblas_diagonal_non_unit = 131 } rocblas_diagonal;
typedef enum { rocblas_side_left = 141 } rocblas_side;
typedef enum {
  rocblas_svect_all = 191,
  rocblas_svect_singular = 192,
  rocblas_svect_none = 194
} rocblas_svect;
typedef enum { rocblas_evect_original = 211, rocblas_evect_none = 213 } rocblas_evect;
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

#define PLAIN(data, leading) standin_matrix(data, leading, 0, 0)
#define ADJOINT(data, leading, op)                                                                 \
  standin_matrix(data, leading, (op)-rocblas_operation_none, gp_dtype_parts(DTYPE))

#define NUMBER float
#define REAL float
#define DTYPE GP_F32
#define BLAS(name) rocblas_s##name
#define SOLVER(name) rocsolver_s##name
#define EITHER(real, complex) SOLVER(real)
#include "standin_libraries/hip.inc"

#define NUMBER double
#define REAL double
#define DTYPE GP_F64
#define BLAS(name) rocblas_d##name
#define SOLVER(name) rocsolver_d##name
#define EITHER(real, complex) SOLVER(real)
#include "standin_libraries/hip.inc"

#define NUMBER rocblas_float_complex
#define REAL float
#define DTYPE GP_C64
#define BLAS(name) rocblas_c##name
#define SOLVER(name) rocsolver_c##name
#define EITHER(real, complex) SOLVER(complex)
#include "standin_libraries/hip.inc"

#define NUMBER rocblas_double_complex
#define REAL double
#define DTYPE GP_C128
#define BLAS(name) rocblas_z##name
#define SOLVER(name) rocsolver_z##name
#define EITHER(real, complex) SOLVER(complex)
#include "standin_libraries/hip.inc"

#pragma GCC visibility pop
