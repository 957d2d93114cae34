// The functions of the host's LAPACK, by dtype, for the files that call them.
#ifndef GP_LINALG_LAPACK_CALLS_H
#define GP_LINALG_LAPACK_CALLS_H

#include "array/dtype.h"

#include <stddef.h>

// Fortran takes everything by address, and the lengths of its strings last.
typedef const int *integer;
typedef const char *letter;

// The last three have other parameters for complex numbers.
typedef struct gp_lapack_calls {
  void (*getrf[GP_DTYPE_COUNT])(integer m, integer n, void *a, integer lda, int *pivots, int *info);
  void (*getrs[GP_DTYPE_COUNT])(letter op, integer n, integer columns, const void *a, integer lda,
                                const int *pivots, void *b, integer ldb, int *info, size_t);
  void (*geqrf[GP_DTYPE_COUNT])(integer m, integer n, void *a, integer lda, void *scales,
                                void *work, integer work_size, int *info);
  void (*ormqr[GP_DTYPE_COUNT])(letter side, letter op, integer m, integer n, integer k, void *a,
                                integer lda, const void *scales, void *c, integer ldc, void *work,
                                integer work_size, int *info, size_t, size_t);
  void (*orgqr[GP_DTYPE_COUNT])(integer m, integer n, integer k, void *a, integer lda,
                                const void *scales, void *work, integer work_size, int *info);
  void (*trsm[GP_DTYPE_COUNT])(letter side, letter triangle, letter op, letter diagonal, integer m,
                               integer n, const void *alpha, const void *a, integer lda, void *b,
                               integer ldb, size_t, size_t, size_t, size_t);
  void (*laswp[GP_DTYPE_COUNT])(integer columns, void *a, integer lda, integer first, integer last,
                                const int *pivots, integer step);
  void (*gemm[GP_DTYPE_COUNT])(letter op_a, letter op_b, integer m, integer n, integer k,
                               const void *alpha, const void *a, integer lda, const void *b,
                               integer ldb, const void *beta, void *c, integer ldc, size_t, size_t);
  void (*potrf[GP_DTYPE_COUNT])(letter triangle, integer n, void *a, integer lda, int *info,
                                size_t);
  void (*gesdd[GP_DTYPE_COUNT])(letter job, integer m, integer n, void *a, integer lda,
                                void *values, void *u, integer ldu, void *vt, integer ldvt,
                                void *work, integer work_size, int *integers, int *info, size_t);
  void (*complex_gesdd[GP_DTYPE_COUNT])(letter job, integer m, integer n, void *a, integer lda,
                                        void *values, void *u, integer ldu, void *vt, integer ldvt,
                                        void *work, integer work_size, void *reals, int *integers,
                                        int *info, size_t);
  void (*syevd[GP_DTYPE_COUNT])(letter job, letter triangle, integer n, void *a, integer lda,
                                void *values, void *work, integer work_size, int *integers,
                                integer integer_count, int *info, size_t, size_t);
  void (*heevd[GP_DTYPE_COUNT])(letter job, letter triangle, integer n, void *a, integer lda,
                                void *values, void *work, integer work_size, void *reals,
                                integer real_count, int *integers, integer integer_count, int *info,
                                size_t, size_t);
  void (*geev[GP_DTYPE_COUNT])(letter left_job, letter right_job, integer n, void *a, integer lda,
                               void *real_parts, void *imaginary_parts, void *left, integer ldl,
                               void *right, integer ldr, void *work, integer work_size, int *info,
                               size_t, size_t);
  void (*complex_geev[GP_DTYPE_COUNT])(letter left_job, letter right_job, integer n, void *a,
                                       integer lda, void *values, void *left, integer ldl,
                                       void *right, integer ldr, void *work, integer work_size,
                                       void *reals, int *info, size_t, size_t);
} gp_lapack_calls;

extern gp_lapack_calls gp_lapack; // Opening gp_host_lapack fills it.

#endif
