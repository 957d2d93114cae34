// The routines on AMD cards, through rocBLAS and rocSOLVER. One handle serves both.
#include "linalg/routines.h"

// From rocblas-types.h and rocsolver-extra-types.h.
enum { NO_TRANSPOSE = 111, FILL_UPPER = 121, DIAGONAL_NON_UNIT = 131 };
enum { SIDE_LEFT = 141, ALL_VECTORS = 191, SINGULAR_VECTORS = 192, NO_VECTORS = 194 };
enum { OUT_OF_PLACE = 201, EIGENVECTORS = 211, NO_EIGENVECTORS = 213 };
enum { ATOMICS_NOT_ALLOWED = 0, OUT_OF_MEMORY = 5, SLOW_FOR_LACK_OF_MEMORY = 7 };
enum { TYPES = GP_DTYPE_COUNT };

typedef struct blas_calls {
  int (*create)(void **handle);
  int (*destroy)(void *handle);
  int (*set_stream)(void *handle, void *stream);
  int (*set_atomics_mode)(void *handle, int mode);
  int (*gemm[TYPES])(void *handle, int op_a, int op_b, int m, int n, int k, const void *alpha,
                     const void *a, int lda, const void *b, int ldb, const void *beta, void *c,
                     int ldc);
  int (*gemm_batch[TYPES])(void *handle, int op_a, int op_b, int m, int n, int k, const void *alpha,
                           const void *a, int lda, int64_t a_step, const void *b, int ldb,
                           int64_t b_step, const void *beta, void *c, int ldc, int64_t c_step,
                           int count);
  int (*trsm[TYPES])(void *handle, int side, int fill, int op, int diagonal, int m, int n,
                     const void *alpha, const void *a, int lda, void *b, int ldb);
} blas_calls;

typedef struct solver_calls {
  int (*getrf[TYPES])(void *handle, int m, int n, void *a, int lda, int *pivots, int *info);
  int (*getrs[TYPES])(void *handle, int op, int n, int columns, void *a, int lda, const int *pivots,
                      void *b, int ldb);
  int (*geqrf[TYPES])(void *handle, int m, int n, void *a, int lda, void *scales);
  int (*ormqr[TYPES])(void *handle, int side, int op, int m, int n, int k, void *a, int lda,
                      void *scales, void *c, int ldc);
  int (*gesvd[TYPES])(void *handle, int job_u, int job_vt, int m, int n, void *a, int lda,
                      void *values, void *u, int ldu, void *vt, int ldvt, void *off_diagonal,
                      int mode, int *info);
  int (*orgqr[TYPES])(void *handle, int m, int n, int k, void *a, int lda, void *scales);
  int (*potrf[TYPES])(void *handle, int fill, int n, void *a, int lda, int *info);
  int (*syevd[TYPES])(void *handle, int job, int fill, int n, void *a, int lda, void *values,
                      void *off_diagonal, int *info);
} solver_calls;

static blas_calls blas;
static solver_calls solver;

#define SYMBOLS(table, field, prefix, name, complex_name)                                          \
  GP_REAL_SYMBOLS(table, field, prefix "s" name, prefix "d" name),                                 \
      GP_COMPLEX_SYMBOLS(table, field, prefix "c" complex_name, prefix "z" complex_name)
#define BLAS_SYMBOLS(field, name) SYMBOLS(blas_calls, field, "rocblas_", name, name)
#define SOLVER_SYMBOLS(name, complex_name)                                                         \
  SYMBOLS(solver_calls, name, "rocsolver_", #name, #complex_name)

static gp_lazy_library rocblas = {
    .name = "rocBLAS",
    .advice = "install ROCm's rocblas",
    .search = {"GPUPORT_ROCBLAS_LIBRARY",
               (const char *const[]){"librocblas.so.5", "librocblas.so.4", "librocblas.so.3",
                                     "librocblas.so.0", NULL},
               GP_TOOLKIT_ROCM},
    .driver_majors = (const int[]){7, 6, 5, 5},
    .symbols =
        (const gp_symbol[]){{"rocblas_create_handle", offsetof(blas_calls, create)},
                            {"rocblas_destroy_handle", offsetof(blas_calls, destroy)},
                            {"rocblas_set_stream", offsetof(blas_calls, set_stream)},
                            {"rocblas_set_atomics_mode", offsetof(blas_calls, set_atomics_mode)},
                            BLAS_SYMBOLS(gemm, "gemm"),
                            BLAS_SYMBOLS(gemm_batch, "gemm_strided_batched"),
                            BLAS_SYMBOLS(trsm, "trsm"),
                            {NULL, 0}},
    .table = &blas,
};

static gp_lazy_library rocsolver = {
    .name = "rocSOLVER",
    .advice = "install ROCm's rocsolver",
    .search = {"GPUPORT_ROCSOLVER_LIBRARY",
               (const char *const[]){"librocsolver.so.1", "librocsolver.so.0", NULL},
               GP_TOOLKIT_ROCM},
    .driver_majors = (const int[]){7, 5},
    .symbols = (const gp_symbol[]){SOLVER_SYMBOLS(getrf, getrf),
                                   SOLVER_SYMBOLS(getrs, getrs),
                                   SOLVER_SYMBOLS(geqrf, geqrf),
                                   SOLVER_SYMBOLS(ormqr, unmqr),
                                   SOLVER_SYMBOLS(orgqr, ungqr),
                                   SOLVER_SYMBOLS(gesvd, gesvd),
                                   SOLVER_SYMBOLS(potrf, potrf),
                                   SOLVER_SYMBOLS(syevd, heevd),
                                   {NULL, 0}},
    .table = &solver,
};

static gp_status check(const char *action, int result) {
  return gp_vendor_status(&rocblas, action, result == SLOW_FOR_LACK_OF_MEMORY ? 0 : result,
                          OUT_OF_MEMORY);
}

static gp_status prepare(gp_handles *handles, gp_routine routine, void *stream) {
  (void)routine;
  if (handles->blas == NULL) {
    void *created;
    GP_TRY(check("start-up", blas.create(&created)));
    handles->blas = created;
    // Some versions allow atomics by default, and their results vary from run to run.
    GP_TRY(check("start-up", blas.set_atomics_mode(created, ATOMICS_NOT_ALLOWED)));
  }
  return check("change of stream", blas.set_stream(handles->blas, stream));
}

// The handle manages every other workspace.
static gp_status work_size(const gp_handles *handles, const gp_routine_call *call, int *size) {
  (void)handles;
  *size = call->routine == GP_GESVD || call->routine == GP_SYEVD ? call->n : 0;
  return GP_OK;
}

static int multiply(void *handle, const gp_routine_call *call) {
  const gp_matrix a = call->a, b = call->b, c = call->c;
  const gp_dtype dtype = call->dtype;
  const int op_a = NO_TRANSPOSE + a.transposed, op_b = NO_TRANSPOSE + b.transposed;
  if (call->count == 1) {
    return blas.gemm[dtype](handle, op_a, op_b, call->m, call->n, call->k, gp_one(dtype), a.data,
                            a.leading, b.data, b.leading, gp_zero(dtype), c.data, c.leading);
  }
  const int64_t size = (int64_t)gp_dtype_size(dtype);
  return blas.gemm_batch[dtype](handle, op_a, op_b, call->m, call->n, call->k, gp_one(dtype),
                                a.data, a.leading, a.step / size, b.data, b.leading, b.step / size,
                                gp_zero(dtype), c.data, c.leading, c.step / size, (int)call->count);
}

static int dispatch(void *handle, const gp_routine_call *call) {
  const gp_matrix a = call->a, b = call->b, c = call->c;
  const gp_dtype dtype = call->dtype;
  const int m = call->m, n = call->n, op = NO_TRANSPOSE + gp_operation_on(call, a);
  const int job = (const int[]){NO_VECTORS, SINGULAR_VECTORS, ALL_VECTORS}[call->vectors];
  switch (call->routine) {
  case GP_GEMM:
    return multiply(handle, call);
  case GP_TRSM:
    return blas.trsm[dtype](handle, SIDE_LEFT, FILL_UPPER, op, DIAGONAL_NON_UNIT, m, n,
                            gp_one(dtype), a.data, a.leading, b.data, b.leading);
  case GP_GETRF:
    return solver.getrf[dtype](handle, m, m, a.data, a.leading, call->vector, call->info);
  case GP_GETRS:
    return solver.getrs[dtype](handle, op, m, n, a.data, a.leading, call->vector, b.data,
                               b.leading);
  case GP_GEQRF:
    return solver.geqrf[dtype](handle, m, n, a.data, a.leading, call->vector);
  case GP_ORMQR:
    return solver.ormqr[dtype](handle, SIDE_LEFT, op, m, n, call->k, a.data, a.leading,
                               call->vector, b.data, b.leading);
  case GP_ORGQR:
    return solver.orgqr[dtype](handle, m, n, call->k, a.data, a.leading, call->vector);
  case GP_POTRF:
    return solver.potrf[dtype](handle, FILL_UPPER, m, a.data, a.leading, call->info);
  case GP_SYEVD:
    return solver.syevd[dtype](
        handle, call->vectors == GP_NO_VECTORS ? NO_EIGENVECTORS : EIGENVECTORS, FILL_UPPER, m,
        a.data, a.leading, call->vector, call->work, call->info);
  default:
    return solver.gesvd[dtype](handle, job, job, m, n, a.data, a.leading, call->vector, b.data,
                               b.leading, c.data, c.leading, call->work, OUT_OF_PLACE, call->info);
  }
}

static gp_status run(const gp_handles *handles, const gp_routine_call *call) {
  return check(gp_routine_names[call->routine], dispatch(handles->blas, call));
}

static void destroy(const gp_handles *handles) {
  if (handles->blas != NULL) {
    blas.destroy(handles->blas);
  }
}

const gp_vendor_libraries gp_hip_libraries = {&rocblas,  &rocsolver, prepare,
                                              work_size, run,        destroy};
