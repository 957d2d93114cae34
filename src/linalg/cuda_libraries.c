// The routines on NVIDIA cards, through cuBLAS and cuSOLVER.
#include "linalg/routines.h"

// From cublas_api.h and cusolver_common.h. A transposed operand is 1, and any other 0.
enum { SIDE_LEFT = 0, FILL_UPPER = 1, DIAGONAL_NON_UNIT = 0 };
enum { BLAS_OUT_OF_MEMORY = 3, SOLVER_OUT_OF_MEMORY = 2 };

typedef struct handle_calls {
  int (*create)(void **handle);
  int (*destroy)(void *handle);
  int (*set_stream)(void *handle, void *stream);
} handle_calls;

typedef struct blas_calls {
  handle_calls handle;
  int (*gemm[2])(void *handle, int op_a, int op_b, int m, int n, int k, const void *alpha,
                 const void *a, int lda, const void *b, int ldb, const void *beta, void *c,
                 int ldc);
  int (*trsm[2])(void *handle, int side, int fill, int op, int diagonal, int m, int n,
                 const void *alpha, const void *a, int lda, void *b, int ldb);
} blas_calls;

typedef struct solver_calls {
  handle_calls handle;
  int (*getrf_size[2])(void *handle, int m, int n, void *a, int lda, int *size);
  int (*geqrf_size[2])(void *handle, int m, int n, void *a, int lda, int *size);
  int (*ormqr_size[2])(void *handle, int side, int op, int m, int n, int k, const void *a, int lda,
                       const void *scales, const void *c, int ldc, int *size);
  int (*gesvd_size[2])(void *handle, int m, int n, int *size);
  int (*getrf[2])(void *handle, int m, int n, void *a, int lda, void *work, int *pivots, int *info);
  int (*getrs[2])(void *handle, int op, int n, int columns, const void *a, int lda,
                  const int *pivots, void *b, int ldb, int *info);
  int (*geqrf[2])(void *handle, int m, int n, void *a, int lda, void *scales, void *work,
                  int work_size, int *info);
  int (*ormqr[2])(void *handle, int side, int op, int m, int n, int k, const void *a, int lda,
                  const void *scales, void *c, int ldc, void *work, int work_size, int *info);
  int (*gesvd[2])(void *handle, signed char job_u, signed char job_vt, int m, int n, void *a,
                  int lda, void *values, void *u, int ldu, void *vt, int ldvt, void *work,
                  int work_size, void *unconverged, int *info);
} solver_calls;

static blas_calls blas;
static solver_calls solver;

#define BLAS_SYMBOLS(name)                                                                         \
  GP_REAL_SYMBOLS(blas_calls, name, "cublasS" #name "_v2", "cublasD" #name "_v2")
#define SOLVER_SYMBOLS(name)                                                                       \
  GP_REAL_SYMBOLS(solver_calls, name, "cusolverDnS" #name, "cusolverDnD" #name)
#define SIZE_SYMBOLS(name)                                                                         \
  GP_REAL_SYMBOLS(solver_calls, name##_size, "cusolverDnS" #name "_bufferSize",                    \
                  "cusolverDnD" #name "_bufferSize")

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
                                   BLAS_SYMBOLS(gemm),
                                   BLAS_SYMBOLS(trsm),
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
                            SIZE_SYMBOLS(getrf),
                            SIZE_SYMBOLS(geqrf),
                            SIZE_SYMBOLS(ormqr),
                            SIZE_SYMBOLS(gesvd),
                            SOLVER_SYMBOLS(getrf),
                            SOLVER_SYMBOLS(getrs),
                            SOLVER_SYMBOLS(geqrf),
                            SOLVER_SYMBOLS(ormqr),
                            SOLVER_SYMBOLS(gesvd),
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
    return solver.ormqr_size[call->dtype](handle, SIDE_LEFT, a.transposed, call->m, call->n,
                                          call->k, a.data, a.leading, call->vector, b.data,
                                          b.leading, size);
  case GP_GESVD:
    return solver.gesvd_size[call->dtype](handle, call->m, call->n, size);
  default:
    *size = 0;
    return 0;
  }
}

static gp_status work_size(const gp_handles *handles, const gp_routine_call *call, int *size) {
  return check(call->routine, "query of a workspace", ask_work_size(handles->solver, call, size));
}

static int dispatch(const gp_handles *handles, const gp_routine_call *call) {
  const gp_matrix a = call->a, b = call->b, c = call->c;
  const gp_dtype dtype = call->dtype;
  const int m = call->m, n = call->n;
  switch (call->routine) {
  case GP_GEMM:
    return blas.gemm[dtype](handles->blas, a.transposed, b.transposed, m, n, call->k, gp_one(dtype),
                            a.data, a.leading, b.data, b.leading, gp_zero(dtype), c.data,
                            c.leading);
  case GP_TRSM:
    return blas.trsm[dtype](handles->blas, SIDE_LEFT, FILL_UPPER, a.transposed, DIAGONAL_NON_UNIT,
                            m, n, gp_one(dtype), a.data, a.leading, b.data, b.leading);
  case GP_GETRF:
    return solver.getrf[dtype](handles->solver, m, m, a.data, a.leading, call->work, call->vector,
                               call->info);
  case GP_GETRS:
    return solver.getrs[dtype](handles->solver, a.transposed, m, n, a.data, a.leading, call->vector,
                               b.data, b.leading, call->info);
  case GP_GEQRF:
    return solver.geqrf[dtype](handles->solver, m, n, a.data, a.leading, call->vector, call->work,
                               call->work_size, call->info);
  case GP_ORMQR:
    return solver.ormqr[dtype](handles->solver, SIDE_LEFT, a.transposed, m, n, call->k, a.data,
                               a.leading, call->vector, b.data, b.leading, call->work,
                               call->work_size, call->info);
  default:
    return solver.gesvd[dtype](handles->solver, 'S', 'S', m, n, a.data, a.leading, call->vector,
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
