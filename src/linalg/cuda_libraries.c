// The routines on NVIDIA cards, through cuBLAS and cuSOLVER.
#include "linalg/routines.h"

// From cublas_api.h and cusolver_common.h. Operations are numbered as gp_operation_on has them.
enum { SIDE_LEFT = 0, FILL_UPPER = 1, DIAGONAL_NON_UNIT = 0 };
enum { BLAS_OUT_OF_MEMORY = 3, SOLVER_OUT_OF_MEMORY = 2 };
enum { TYPES = GP_DTYPE_COUNT };

typedef struct handle_calls {
  int (*create)(void **handle);
  int (*destroy)(void *handle);
  int (*set_stream)(void *handle, void *stream);
} handle_calls;

typedef struct blas_calls {
  handle_calls handle;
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
  handle_calls handle;
  int (*getrf_size[TYPES])(void *handle, int m, int n, void *a, int lda, int *size);
  int (*geqrf_size[TYPES])(void *handle, int m, int n, void *a, int lda, int *size);
  int (*ormqr_size[TYPES])(void *handle, int side, int op, int m, int n, int k, const void *a,
                           int lda, const void *scales, const void *c, int ldc, int *size);
  int (*gesvd_size[TYPES])(void *handle, int m, int n, int *size);
  int (*orgqr_size[TYPES])(void *handle, int m, int n, int k, const void *a, int lda,
                           const void *scales, int *size);
  int (*potrf_size[TYPES])(void *handle, int fill, int n, void *a, int lda, int *size);
  int (*syevd_size[TYPES])(void *handle, int has_vectors, int fill, int n, const void *a, int lda,
                           const void *values, int *size);
  int (*getrf[TYPES])(void *handle, int m, int n, void *a, int lda, void *work, int *pivots,
                      int *info);
  int (*getrs[TYPES])(void *handle, int op, int n, int columns, const void *a, int lda,
                      const int *pivots, void *b, int ldb, int *info);
  int (*geqrf[TYPES])(void *handle, int m, int n, void *a, int lda, void *scales, void *work,
                      int work_size, int *info);
  int (*ormqr[TYPES])(void *handle, int side, int op, int m, int n, int k, const void *a, int lda,
                      const void *scales, void *c, int ldc, void *work, int work_size, int *info);
  int (*gesvd[TYPES])(void *handle, signed char job_u, signed char job_vt, int m, int n, void *a,
                      int lda, void *values, void *u, int ldu, void *vt, int ldvt, void *work,
                      int work_size, void *unconverged, int *info);
  int (*orgqr[TYPES])(void *handle, int m, int n, int k, void *a, int lda, const void *scales,
                      void *work, int work_size, int *info);
  int (*potrf[TYPES])(void *handle, int fill, int n, void *a, int lda, void *work, int work_size,
                      int *info);
  int (*syevd[TYPES])(void *handle, int has_vectors, int fill, int n, void *a, int lda,
                      void *values, void *work, int work_size, int *info);
} solver_calls;

static blas_calls blas;
static solver_calls solver;

#define SYMBOLS(table, field, prefix, name, complex_name)                                          \
  GP_REAL_SYMBOLS(table, field, prefix "S" name, prefix "D" name),                                 \
      GP_COMPLEX_SYMBOLS(table, field, prefix "C" complex_name, prefix "Z" complex_name)
#define BLAS_SYMBOLS(field, name) SYMBOLS(blas_calls, field, "cublas", name, name)
#define SOLVER_SYMBOLS(name, complex_name)                                                         \
  SYMBOLS(solver_calls, name, "cusolverDn", #name, #complex_name)
#define SIZED_SYMBOLS(name, complex_name)                                                          \
  SOLVER_SYMBOLS(name, complex_name), SYMBOLS(solver_calls, name##_size, "cusolverDn",             \
                                              #name "_bufferSize", #complex_name "_bufferSize")

static gp_lazy_library cublas = {
    .name = "cuBLAS",
    .advice = "install libcublas from a CUDA toolkit no newer than the driver",
    .search = {"GPUPORT_CUBLAS_LIBRARY",
               (const char *const[]){"libcublas.so.13", "libcublas.so.12", "libcublas.so.11", NULL},
               GP_TOOLKIT_CUDA},
    .driver_majors = (const int[]){13, 12, 11},
    .symbols = (const gp_symbol[]){{"cublasCreate_v2", offsetof(blas_calls, handle.create)},
                                   {"cublasDestroy_v2", offsetof(blas_calls, handle.destroy)},
                                   {"cublasSetStream_v2", offsetof(blas_calls, handle.set_stream)},
                                   BLAS_SYMBOLS(gemm, "gemm_v2"),
                                   BLAS_SYMBOLS(gemm_batch, "gemmStridedBatched"),
                                   BLAS_SYMBOLS(trsm, "trsm_v2"),
                                   {NULL, 0}},
    .table = &blas,
};

static gp_lazy_library cusolver = {
    .name = "cuSOLVER",
    .advice = "install libcusolver from a CUDA toolkit no newer than the driver",
    .search = {"GPUPORT_CUSOLVER_LIBRARY",
               (const char *const[]){"libcusolver.so.12", "libcusolver.so.11", NULL},
               GP_TOOLKIT_CUDA},
    .driver_majors = (const int[]){13, 11},
    .symbols =
        (const gp_symbol[]){{"cusolverDnCreate", offsetof(solver_calls, handle.create)},
                            {"cusolverDnDestroy", offsetof(solver_calls, handle.destroy)},
                            {"cusolverDnSetStream", offsetof(solver_calls, handle.set_stream)},
                            SIZED_SYMBOLS(getrf, getrf),
                            SOLVER_SYMBOLS(getrs, getrs),
                            SIZED_SYMBOLS(geqrf, geqrf),
                            SIZED_SYMBOLS(ormqr, unmqr),
                            SIZED_SYMBOLS(orgqr, ungqr),
                            SIZED_SYMBOLS(gesvd, gesvd),
                            SIZED_SYMBOLS(potrf, potrf),
                            SIZED_SYMBOLS(syevd, heevd),
                            {NULL, 0}},
    .table = &solver,
};

static bool is_in_blas(gp_routine routine) {
  return routine == GP_GEMM || routine == GP_TRSM;
}

static gp_status check(gp_routine routine, const char *action, int result) {
  return is_in_blas(routine) ? gp_vendor_status(&cublas, action, result, BLAS_OUT_OF_MEMORY)
                             : gp_vendor_status(&cusolver, action, result, SOLVER_OUT_OF_MEMORY);
}

static gp_status prepare(gp_handles *handles, gp_routine routine, void *stream) {
  const handle_calls *calls = is_in_blas(routine) ? &blas.handle : &solver.handle;
  void **handle = is_in_blas(routine) ? &handles->blas : &handles->solver;
  if (*handle == NULL) {
    void *created;
    GP_TRY(check(routine, "start-up", calls->create(&created)));
    *handle = created;
  }
  return check(routine, "change of stream", calls->set_stream(*handle, stream));
}

static int ask_work_size(void *handle, const gp_routine_call *call, int *size) {
  const gp_matrix a = call->a, b = call->b;
  switch (call->routine) {
  case GP_GETRF:
    return solver.getrf_size[call->dtype](handle, call->m, call->m, a.data, a.leading, size);
  case GP_GEQRF:
    return solver.geqrf_size[call->dtype](handle, call->m, call->n, a.data, a.leading, size);
  case GP_ORMQR:
    return solver.ormqr_size[call->dtype](handle, SIDE_LEFT, gp_operation_on(call, a), call->m,
                                          call->n, call->k, a.data, a.leading, call->vector, b.data,
                                          b.leading, size);
  case GP_GESVD:
    return solver.gesvd_size[call->dtype](handle, call->m, call->n, size);
  case GP_ORGQR:
    return solver.orgqr_size[call->dtype](handle, call->m, call->n, call->k, a.data, a.leading,
                                          call->vector, size);
  case GP_POTRF:
    return solver.potrf_size[call->dtype](handle, FILL_UPPER, call->m, a.data, a.leading, size);
  case GP_SYEVD:
    return solver.syevd_size[call->dtype](handle, call->vectors != GP_NO_VECTORS, FILL_UPPER,
                                          call->m, a.data, a.leading, call->vector, size);
  default:
    *size = 0;
    return 0;
  }
}

static gp_status work_size(const gp_handles *handles, const gp_routine_call *call, int *size) {
  return check(call->routine, "query of a workspace", ask_work_size(handles->solver, call, size));
}

static int multiply(void *handle, const gp_routine_call *call) {
  const gp_matrix a = call->a, b = call->b, c = call->c;
  const gp_dtype dtype = call->dtype;
  const int op_a = a.transposed, op_b = b.transposed;
  if (call->count == 1) {
    return blas.gemm[dtype](handle, op_a, op_b, call->m, call->n, call->k, gp_one(dtype), a.data,
                            a.leading, b.data, b.leading, gp_zero(dtype), c.data, c.leading);
  }
  const int64_t size = (int64_t)gp_dtype_size(dtype);
  return blas.gemm_batch[dtype](handle, op_a, op_b, call->m, call->n, call->k, gp_one(dtype),
                                a.data, a.leading, a.step / size, b.data, b.leading, b.step / size,
                                gp_zero(dtype), c.data, c.leading, c.step / size, (int)call->count);
}

static int dispatch(const gp_handles *handles, const gp_routine_call *call) {
  const gp_matrix a = call->a, b = call->b, c = call->c;
  const gp_dtype dtype = call->dtype;
  const int m = call->m, n = call->n, op = gp_operation_on(call, a);
  const signed char job = "NSA"[call->vectors];
  switch (call->routine) {
  case GP_GEMM:
    return multiply(handles->blas, call);
  case GP_TRSM:
    return blas.trsm[dtype](handles->blas, SIDE_LEFT, FILL_UPPER, op, DIAGONAL_NON_UNIT, m, n,
                            gp_one(dtype), a.data, a.leading, b.data, b.leading);
  case GP_GETRF:
    return solver.getrf[dtype](handles->solver, m, m, a.data, a.leading, call->work, call->vector,
                               call->info);
  case GP_GETRS:
    return solver.getrs[dtype](handles->solver, op, m, n, a.data, a.leading, call->vector, b.data,
                               b.leading, call->info);
  case GP_GEQRF:
    return solver.geqrf[dtype](handles->solver, m, n, a.data, a.leading, call->vector, call->work,
                               call->work_size, call->info);
  case GP_ORMQR:
    return solver.ormqr[dtype](handles->solver, SIDE_LEFT, op, m, n, call->k, a.data, a.leading,
                               call->vector, b.data, b.leading, call->work, call->work_size,
                               call->info);
  case GP_ORGQR:
    return solver.orgqr[dtype](handles->solver, m, n, call->k, a.data, a.leading, call->vector,
                               call->work, call->work_size, call->info);
  case GP_POTRF:
    return solver.potrf[dtype](handles->solver, FILL_UPPER, m, a.data, a.leading, call->work,
                               call->work_size, call->info);
  case GP_SYEVD:
    return solver.syevd[dtype](handles->solver, call->vectors != GP_NO_VECTORS, FILL_UPPER, m,
                               a.data, a.leading, call->vector, call->work, call->work_size,
                               call->info);
  default:
    return solver.gesvd[dtype](handles->solver, job, job, m, n, a.data, a.leading, call->vector,
                               b.data, b.leading, c.data, c.leading, call->work, call->work_size,
                               NULL, call->info);
  }
}

static gp_status run(const gp_handles *handles, const gp_routine_call *call) {
  return check(call->routine, gp_routine_names[call->routine], dispatch(handles, call));
}

static void destroy(const gp_handles *handles) {
  if (handles->solver != NULL) {
    solver.handle.destroy(handles->solver);
  }
  if (handles->blas != NULL) {
    blas.handle.destroy(handles->blas);
  }
}

const gp_vendor_libraries gp_cuda_libraries = {&cublas,   &cusolver, prepare,
                                               work_size, run,       destroy};
