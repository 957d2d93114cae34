// The BLAS and LAPACK routines that are used, as one record for the host's and the GPUs' libraries.
// Matrices are column-major, as the libraries have them.
#ifndef GP_LINALG_ROUTINES_H
#define GP_LINALG_ROUTINES_H

#include "array/dtype.h"
#include "platform/library.h"
#include "runtime/buffer.h"

// op(x) is x, or its transpose, which all but the product also conjugate. Only the product is in
// the BLAS library alone. The names are the real routines', and stand for the complex ones too.
typedef enum gp_routine {
  GP_GEMM,  // c = op(a) op(b), where c is m x n and k is the inner extent.
  GP_GETRF, // a, m x m, becomes its LU factors, and `vector` the pivots.
  GP_GETRS, // b, m x n, becomes the solution of op(a) x = b, from those factors.
  GP_GEQRF, // a, m x n, becomes its QR factors, and `vector` the reflectors' scales.
  GP_ORMQR, // b, m x n, becomes op(Q) b, from the k reflectors in a.
  GP_ORGQR, // a, m x n, becomes the first columns of Q, from the k reflectors in it.
  GP_TRSM,  // b, m x n, becomes the solution of op(R) x = b, for the upper triangle of a.
  GP_GESVD, // a, m x n with m >= n, is destroyed to give b diag(`vector`) c.
  GP_POTRF, // The upper triangle of a, m x m, becomes its Cholesky factor.
  GP_SYEVD, // a, m x m, becomes the eigenvectors of its upper triangle, and `vector` the values.
  GP_GEEV,  // a, m x m, is destroyed to give complex eigenvalues in `vector`, and vectors in b.
  GP_ROUTINE_COUNT
} gp_routine;

extern const char *const gp_routine_names[GP_ROUTINE_COUNT + 1]; // The last is NULL.

// Which vectors a decomposition gives. Thin ones of a tall matrix are as many as its columns.
typedef enum gp_vectors { GP_NO_VECTORS, GP_THIN_VECTORS, GP_ALL_VECTORS } gp_vectors;

typedef struct gp_matrix {
  void *data;
  int leading; // The distance between columns.
  bool transposed;
  int64_t step; // In bytes, to the next matrix of the batch.
} gp_matrix;

typedef struct gp_routine_call {
  gp_routine routine;
  gp_dtype dtype;
  int m, n, k; // None that the routine uses is 0.
  gp_matrix a, b, c;
  void *vector;
  int *info;  // On the device: LAPACK's for each matrix, for the routines that factor.
  void *work; // gp_run_routine sets these two.
  int work_size;
  gp_vectors vectors;
  int64_t count, vector_step; // The matrices in the batch, and the bytes between their vectors.
} gp_routine_call;

enum { GP_ROUTINE_ACCESSES = 5 };

// The name of the library that runs a routine on a device. Fails with what to install,
// or with why it can't start.
gp_status gp_routine_library(gp_device *device, gp_routine routine, const char **name);
// Queues the call on the device's current stream.
gp_status gp_run_routine(gp_context *context, gp_device *device, const gp_routine_call *call,
                         const gp_access accesses[GP_ROUTINE_ACCESSES]);

// What follows is for the files that wrap a library.

// gp_lazy_library_open for a library of the host's that is a BLAS, or loads one.
gp_status gp_open_with_blas(gp_lazy_library *library);
// OpenBLAS has threads of its own. Sets their number, if the library has it, and gives the old one.
int gp_set_blas_threads(const gp_lazy_library *library, int threads);
// The status for a vendor's result, which is 0 on success.
gp_status gp_vendor_status(const gp_lazy_library *library, const char *action, int result,
                           int out_of_memory);

// A routine's symbols, for a field that is indexed by dtype.
#define GP_TYPED_SYMBOL(table, field, dtype, name)                                                 \
  { name, offsetof(table, field[dtype]) }
#define GP_REAL_SYMBOLS(table, field, f32_name, f64_name)                                          \
  GP_TYPED_SYMBOL(table, field, GP_F32, f32_name), GP_TYPED_SYMBOL(table, field, GP_F64, f64_name)
#define GP_COMPLEX_SYMBOLS(table, field, c64_name, c128_name)                                      \
  GP_TYPED_SYMBOL(table, field, GP_C64, c64_name), GP_TYPED_SYMBOL(table, field, GP_C128, c128_name)

// The call on the matrices of a batch from `first` on, of which it takes `count`.
gp_routine_call gp_part_of_batch(const gp_routine_call *call, int64_t first, int64_t count);

// 0 to leave a matrix as it is, 1 to transpose it, and 2 to conjugate it as well.
static inline int gp_operation_on(const gp_routine_call *call, gp_matrix matrix) {
  return !matrix.transposed                                             ? 0
         : call->routine != GP_GEMM && gp_dtype_is_complex(call->dtype) ? 2
                                                                        : 1;
}

// The number 1 in a dtype, on the host, and likewise 0.
const void *gp_one(gp_dtype dtype);
const void *gp_zero(gp_dtype dtype);

extern gp_lazy_library gp_host_blas, gp_host_lapack;
// A host kernel, whose arguments are a gp_routine_call. Its libraries must be open.
gp_status gp_run_routine_on_host(const void *call, int threads);

// The libraries' handles for one stream. They are made when they are first needed.
typedef struct gp_handles {
  void *blas, *solver;
} gp_handles;

// A GPU vendor's libraries. Each function is called with the device current.
typedef struct gp_vendor_libraries {
  gp_lazy_library *blas, *solver;
  // Makes the handles that a routine needs, and ties them to the stream.
  gp_status (*prepare)(gp_handles *handles, gp_routine routine, void *stream);
  // The elements of workspace that a call needs.
  gp_status (*work_size)(const gp_handles *handles, const gp_routine_call *call, int *size);
  // Only a product comes as a batch, of at most INT_MAX. GP_GEEV never comes.
  gp_status (*run)(const gp_handles *handles, const gp_routine_call *call);
  void (*destroy)(const gp_handles *handles);
} gp_vendor_libraries;

extern const gp_vendor_libraries gp_cuda_libraries, gp_hip_libraries;

#endif
