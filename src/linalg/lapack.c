// The routines on the host, through CBLAS and Fortran's LAPACK with 32-bit integers.
#include "array/kernels/element.h"
#include "base/alloc.h"
#include "base/integer.h"
#include "linalg/lu_in_panels.h"
#include "platform/interrupt.h"
#include "platform/parallel.h"

#include <limits.h>
#include <stdlib.h>

enum { COLUMN_MAJOR = 102, NO_TRANSPOSE = 111 }; // From cblas.h.
enum { TYPES = GP_DTYPE_COUNT };
enum { CALL_COST = 256, THREAD_GRAIN = 1 << 16 }; // In multiply-adds.
// Below these, the library's threads lose more to waking, and to OpenMP's spinning, than they gain.
enum { SHARED_PRODUCT = 1 << 19, SHARED_THIN_PRODUCT = 1 << 22, SHARED_FACTORS = 1 << 28 };
enum { LEAST_PANELLED = 192, MOST_PANELLED = 4096 }; // Rows of LU factors for our own threads.
enum { SHARED_COLUMNS = 128 }; // Of right-hand sides, which our own threads then share.

typedef struct blas_calls {
  void (*sgemm)(int order, int op_a, int op_b, int m, int n, int k, float alpha, const void *a,
                int lda, const void *b, int ldb, float beta, void *c, int ldc);
  void (*dgemm)(int order, int op_a, int op_b, int m, int n, int k, double alpha, const void *a,
                int lda, const void *b, int ldb, double beta, void *c, int ldc);
  void (*complex_gemm[TYPES])(int order, int op_a, int op_b, int m, int n, int k, const void *alpha,
                              const void *a, int lda, const void *b, int ldb, const void *beta,
                              void *c, int ldc);
} blas_calls;

static blas_calls blas;
gp_lapack_calls gp_lapack;

// Not libblas.so.3, which may be the reference one. The portable kernel is much faster than that.
gp_lazy_library gp_host_blas = {
    .name = "CBLAS",
    .advice = "install libopenblas0-pthread",
    .search = {"GPUPORT_BLAS_LIBRARY",
               (const char *const[]){"libopenblas.so.0", "libflexiblas.so.3", "libmkl_rt.so.2",
                                     NULL},
               GP_TOOLKIT_NONE},
    .symbols = (const gp_symbol[]){{"cblas_sgemm", offsetof(blas_calls, sgemm)},
                                   {"cblas_dgemm", offsetof(blas_calls, dgemm)},
                                   GP_COMPLEX_SYMBOLS(blas_calls, complex_gemm, "cblas_cgemm",
                                                      "cblas_zgemm"),
                                   {NULL, 0}},
    .table = &blas,
};

#define REAL_SYMBOLS(name) GP_REAL_SYMBOLS(gp_lapack_calls, name, "s" #name "_", "d" #name "_")
#define COMPLEX_SYMBOLS(field, name)                                                               \
  GP_COMPLEX_SYMBOLS(gp_lapack_calls, field, "c" #name "_", "z" #name "_")
#define SYMBOLS(name, complex_name) REAL_SYMBOLS(name), COMPLEX_SYMBOLS(name, complex_name)

gp_lazy_library gp_host_lapack = {
    .name = "LAPACK",
    .advice = "install libopenblas0-pthread",
    .search = {"GPUPORT_LAPACK_LIBRARY",
               (const char *const[]){"libopenblas.so.0", "libflexiblas.so.3", "libmkl_rt.so.2",
                                     "liblapack.so.3", NULL},
               GP_TOOLKIT_NONE},
    .symbols = (const gp_symbol[]){SYMBOLS(getrf, getrf),
                                   SYMBOLS(getrs, getrs),
                                   SYMBOLS(geqrf, geqrf),
                                   SYMBOLS(ormqr, unmqr),
                                   SYMBOLS(orgqr, ungqr),
                                   SYMBOLS(trsm, trsm),
                                   SYMBOLS(laswp, laswp),
                                   SYMBOLS(gemm, gemm),
                                   SYMBOLS(potrf, potrf),
                                   REAL_SYMBOLS(gesdd),
                                   COMPLEX_SYMBOLS(complex_gesdd, gesdd),
                                   REAL_SYMBOLS(syevd),
                                   COMPLEX_SYMBOLS(heevd, heevd),
                                   REAL_SYMBOLS(geev),
                                   COMPLEX_SYMBOLS(complex_geev, geev),
                                   {NULL, 0}},
    .table = &gp_lapack,
};

static void multiply(const gp_routine_call *call) {
  const gp_matrix a = call->a, b = call->b, c = call->c;
  const int op_a = NO_TRANSPOSE + a.transposed, op_b = NO_TRANSPOSE + b.transposed;
  const gp_dtype dtype = call->dtype;
  if (dtype == GP_F32) {
    blas.sgemm(COLUMN_MAJOR, op_a, op_b, call->m, call->n, call->k, 1, a.data, a.leading, b.data,
               b.leading, 0, c.data, c.leading);
  } else if (dtype == GP_F64) {
    blas.dgemm(COLUMN_MAJOR, op_a, op_b, call->m, call->n, call->k, 1, a.data, a.leading, b.data,
               b.leading, 0, c.data, c.leading);
  } else {
    blas.complex_gemm[dtype](COLUMN_MAJOR, op_a, op_b, call->m, call->n, call->k, gp_one(dtype),
                             a.data, a.leading, b.data, b.leading, gp_zero(dtype), c.data,
                             c.leading);
  }
}

// With a `size` of -1, a routine only writes the size that it wants to `work`.
typedef struct workspace {
  void *work, *reals;
  int *integers;
  int size, real_count, integer_count;
} workspace;

static void find_singular_values(const gp_routine_call *call, const workspace *space) {
  const gp_matrix a = call->a, b = call->b, c = call->c;
  const letter job = &"NSA"[call->vectors];
  if (gp_dtype_is_complex(call->dtype)) {
    gp_lapack.complex_gesdd[call->dtype](
        job, &call->m, &call->n, a.data, &a.leading, call->vector, b.data, &b.leading, c.data,
        &c.leading, space->work, &space->size, space->reals, space->integers, call->info, 1);
  } else {
    gp_lapack.gesdd[call->dtype](job, &call->m, &call->n, a.data, &a.leading, call->vector, b.data,
                                 &b.leading, c.data, &c.leading, space->work, &space->size,
                                 space->integers, call->info, 1);
  }
}

static void diagonalize_symmetric(const gp_routine_call *call, const workspace *space) {
  const gp_matrix a = call->a;
  const letter job = call->vectors == GP_NO_VECTORS ? "N" : "V";
  if (gp_dtype_is_complex(call->dtype)) {
    gp_lapack.heevd[call->dtype](job, "U", &call->m, a.data, &a.leading, call->vector, space->work,
                                 &space->size, space->reals, &space->real_count, space->integers,
                                 &space->integer_count, call->info, 1, 1);
  } else {
    gp_lapack.syevd[call->dtype](job, "U", &call->m, a.data, &a.leading, call->vector, space->work,
                                 &space->size, space->integers, &space->integer_count, call->info,
                                 1, 1);
  }
}

// `parts` has the columns of the values' real and imaginary parts, and then the vectors. Those of a
// conjugate pair are the real and the imaginary part of its first.
static void join_parts(const gp_routine_call *call, const void *parts) {
  const gp_dtype real = call->dtype;
  const int64_t n = call->m, rows = call->vectors == GP_NO_VECTORS ? 0 : n;
  for (int64_t j = 0; j < n; j++) {
    const double imaginary = gp_load_real(parts, n + j, real);
    gp_store_real(call->vector, 2 * j, real, gp_load_real(parts, j, real));
    gp_store_real(call->vector, 2 * j + 1, real, imaginary);
    const int64_t first = (2 + j - (imaginary < 0)) * n;
    for (int64_t i = 0; i < rows; i++) {
      const double other = imaginary != 0 ? gp_load_real(parts, first + n + i, real) : 0;
      gp_store_real(call->b.data, 2 * (j * n + i), real, gp_load_real(parts, first + i, real));
      gp_store_real(call->b.data, 2 * (j * n + i) + 1, real, imaginary < 0 ? -other : other);
    }
  }
}

static void diagonalize(const gp_routine_call *call, const workspace *space) {
  const gp_matrix a = call->a;
  const letter job = call->vectors == GP_NO_VECTORS ? "N" : "V";
  const integer n = &call->m;
  if (gp_dtype_is_complex(call->dtype)) {
    gp_lapack.complex_geev[call->dtype]("N", job, n, a.data, &a.leading, call->vector, NULL, n,
                                        call->b.data, n, space->work, &space->size, space->reals,
                                        call->info, 1, 1);
    return;
  }
  char *parts = space->reals;
  const size_t column = space->size < 0 ? 0 : (size_t)*n * gp_dtype_size(call->dtype);
  gp_lapack.geev[call->dtype]("N", job, n, a.data, &a.leading, parts, parts + column, NULL, n,
                              parts + 2 * column, n, space->work, &space->size, call->info, 1, 1);
  if (space->size >= 0 && *call->info == 0) {
    join_parts(call, parts);
  }
}

static void call_library(const gp_routine_call *call, const workspace *space) {
  const gp_matrix a = call->a, b = call->b;
  const gp_dtype dtype = call->dtype;
  const letter op = &"NTC"[gp_operation_on(call, a)];
  switch (call->routine) {
  case GP_GEMM:
    multiply(call);
    break;
  case GP_GETRF:
    gp_lapack.getrf[dtype](&call->m, &call->m, a.data, &a.leading, call->vector, call->info);
    break;
  case GP_GETRS:
    gp_lapack.getrs[dtype](op, &call->m, &call->n, a.data, &a.leading, call->vector, b.data,
                           &b.leading, call->info, 1);
    break;
  case GP_GEQRF:
    gp_lapack.geqrf[dtype](&call->m, &call->n, a.data, &a.leading, call->vector, space->work,
                           &space->size, call->info);
    break;
  case GP_ORMQR:
    gp_lapack.ormqr[dtype]("L", op, &call->m, &call->n, &call->k, a.data, &a.leading, call->vector,
                           b.data, &b.leading, space->work, &space->size, call->info, 1, 1);
    break;
  case GP_ORGQR:
    gp_lapack.orgqr[dtype](&call->m, &call->n, &call->k, a.data, &a.leading, call->vector,
                           space->work, &space->size, call->info);
    break;
  case GP_TRSM:
    gp_lapack.trsm[dtype]("L", "U", op, "N", &call->m, &call->n, gp_one(dtype), a.data, &a.leading,
                          b.data, &b.leading, 1, 1, 1, 1);
    break;
  case GP_POTRF:
    gp_lapack.potrf[dtype]("U", &call->m, a.data, &a.leading, call->info, 1);
    break;
  case GP_GESVD:
    find_singular_values(call, space);
    break;
  case GP_SYEVD:
    diagonalize_symmetric(call, space);
    break;
  default:
    diagonalize(call, space);
  }
}

// As LAPACK's manual has them. That of a real syevd is what its other workspace must hold.
static double reals_needed(const gp_routine_call *call) {
  const double m = call->m, n = call->n;
  const bool is_complex = gp_dtype_is_complex(call->dtype),
             has_vectors = call->vectors != GP_NO_VECTORS;
  switch (call->routine) {
  case GP_GESVD:
    return !is_complex
               ? 0
               : 7 * n + (has_vectors ? 2 * n * n + n * (2 * m > 3 * n ? 2 * m : 3 * n) : 0);
  case GP_SYEVD:
    return has_vectors ? 1 + 5 * m + 2 * m * m : m;
  case GP_GEEV:
    return 2 * m + (has_vectors && !is_complex ? m * m : 0);
  default:
    return 0;
  }
}

static gp_status measure_workspace(const gp_routine_call *call, workspace *space) {
  const gp_routine routine = call->routine;
  *space = (workspace){0};
  if (routine == GP_GEMM || routine == GP_GETRF || routine == GP_GETRS || routine == GP_TRSM ||
      routine == GP_POTRF) {
    return GP_OK;
  }
  union {
    float f32;
    double f64, parts[2];
  } answer = {0};
  double unused_real = 0;
  int unused_integer = 0;
  call_library(call, &(workspace){&answer, &unused_real, &unused_integer, -1, -1, -1});
  // A float may have rounded the size down.
  const double size = gp_dtype_of_part(call->dtype) == GP_F32 ? 1.000001 * answer.f32 : answer.f64;
  if (!(size >= 1 && size <= INT_MAX && reals_needed(call) <= INT_MAX)) {
    return gp_fail(GP_ERROR_ARGUMENT, "a %d x %d matrix is too large for LAPACK's %s", call->m,
                   call->n, gp_routine_names[routine]);
  }
  space->size = (int)size;
  space->real_count =
      routine == GP_SYEVD && gp_dtype_is_float(call->dtype) ? 0 : (int)reals_needed(call);
  space->integer_count = routine == GP_GESVD || routine == GP_SYEVD ? 8 * call->n : 0;
  return GP_OK;
}

typedef struct batch {
  const gp_routine_call *call;
  workspace sizes;
  char *memory;
  int64_t work_bytes, real_bytes, thread_bytes;
} batch;

static void run_share(void *data, int64_t begin, int64_t end, int thread) {
  const batch *work = data;
  workspace space = work->sizes;
  if (work->memory != NULL) {
    char *own = work->memory + thread * work->thread_bytes;
    space.work = own;
    space.reals = own + work->work_bytes;
    space.integers = (int *)(own + work->work_bytes + work->real_bytes);
  }
  for (int64_t i = begin; i < end && (i == begin || !gp_is_interrupted()); i++) {
    const gp_routine_call one = gp_part_of_batch(work->call, i, 1);
    call_library(&one, &space);
  }
}

static void solve_columns(void *data, int64_t begin, int64_t end, int thread) {
  (void)thread;
  gp_routine_call part = *(const gp_routine_call *)data;
  int info; // Only bad arguments would set it.
  part.info = &info;
  part.n = (int)(end - begin);
  part.b.data = (char *)part.b.data + begin * part.b.leading * (int64_t)gp_dtype_size(part.dtype);
  call_library(&part, &(workspace){0});
}

int gp_set_blas_threads(const gp_lazy_library *library, int threads) {
  const bool has_threads = library->get_threads != NULL && library->set_threads != NULL;
  const int before = has_threads ? library->get_threads() : threads;
  if (before != threads) {
    library->set_threads(threads);
  }
  return before;
}

static int64_t padded_bytes(int64_t count, size_t size) {
  return gp_round_up(count * (int64_t)size, GP_CACHE_LINE);
}

// Threads take a matrix each if those are many or small, and otherwise the library shares out each.
gp_status gp_run_routine_on_host(const void *data, int threads) {
  const gp_routine_call *call = data;
  batch work = {.call = call};
  GP_TRY(measure_workspace(call, &work.sizes));
  const int64_t depth = call->k > 0 ? call->k : gp_min(call->m, call->n);
  const int64_t cost = gp_min((int64_t)call->m * call->n, THREAD_GRAIN) * depth + CALL_COST;
  const double products = (gp_dtype_is_complex(call->dtype) ? 4.0 : 1.0) * call->m * call->n;
  const bool has_panels = call->routine == GP_GETRF && call->count == 1 && threads > 1 &&
                          call->m >= LEAST_PANELLED && call->m <= MOST_PANELLED;
  // A product with a vector is as quick on one thread, for as long as the cache holds the matrix.
  const bool is_thin = call->routine == GP_GEMM && gp_min(call->m, call->n) == 1 &&
                       products * (double)depth < SHARED_THIN_PRODUCT;
  const bool is_shared_out =
      call->count >= threads || has_panels || is_thin ||
      products * (double)depth < (call->routine == GP_GEMM ? SHARED_PRODUCT : SHARED_FACTORS);
  const int workers =
      is_shared_out ? gp_threads_for(threads, call->count, gp_groups(THREAD_GRAIN, cost)) : 1;
  const int64_t spare_column = work.sizes.size > 0 ? call->m : 0; // For OpenBLAS, as in factors.c.
  work.work_bytes = padded_bytes(work.sizes.size + spare_column, gp_dtype_size(call->dtype));
  work.real_bytes =
      padded_bytes(work.sizes.real_count, gp_dtype_size(gp_dtype_of_part(call->dtype)));
  work.thread_bytes =
      work.work_bytes + work.real_bytes + padded_bytes(work.sizes.integer_count, sizeof(int));
  if (work.thread_bytes > 0) {
    GP_TRY(GP_ALLOC(work.memory, workers * work.thread_bytes));
  }
  const gp_lazy_library *library = call->routine == GP_GEMM ? &gp_host_blas : &gp_host_lapack;
  const int before = gp_set_blas_threads(library, is_shared_out ? 1 : threads);
  if (has_panels) {
    gp_factor_lu_in_panels(call, threads);
  } else if (call->routine == GP_GETRS && call->count == 1 && is_shared_out &&
             call->n >= SHARED_COLUMNS) {
    gp_parallel_for(gp_threads_for(threads, call->n, SHARED_COLUMNS / 2), call->n, solve_columns,
                    (void *)call);
  } else {
    gp_parallel_for(workers, call->count, run_share, &work);
  }
  gp_set_blas_threads(library, before);
  free(work.memory);
  return call->count > 1 ? gp_check_interrupt() : GP_OK;
}
