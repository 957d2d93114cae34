// AMD's routines for one type, REAL.

rocblas_status BLAS(gemm)(rocblas_handle handle, rocblas_operation op_a, rocblas_operation op_b,
                          int m, int n, int k, const REAL *alpha, const REAL *a, int lda,
                          const REAL *b, int ldb, const REAL *beta, REAL *c, int ldc) {
  standin_require(*alpha == 1 && *beta == 0, "only plain products are stood in for");
  return standin_run(blas, handle,
                     (gp_routine_call){GP_GEMM, DTYPE, m, n, k, matrix(a, lda, op_a),
                                       matrix(b, ldb, op_b), .c = {c, ldc, false}});
}

rocblas_status BLAS(trsm)(rocblas_handle handle, rocblas_side side, rocblas_fill fill,
                          rocblas_operation op, rocblas_diagonal diagonal, int m, int n,
                          const REAL *alpha, const REAL *a, int lda, REAL *b, int ldb) {
  standin_require(side == rocblas_side_left && fill == rocblas_fill_upper &&
                      diagonal == rocblas_diagonal_non_unit && *alpha == 1,
                  "only an upper triangle on the left is stood in for");
  return standin_run(
      blas, handle,
      (gp_routine_call){GP_TRSM, DTYPE, m, n, .a = matrix(a, lda, op), .b = {b, ldb, false}});
}

rocblas_status SOLVER(getrf)(rocblas_handle handle, int m, int n, REAL *a, int lda, int *pivots,
                             int *info) {
  standin_require(m == n && info != NULL, "getrf needs a square matrix here, and info");
  return standin_run(blas, handle,
                     (gp_routine_call){GP_GETRF, DTYPE, m, n, .a = {a, lda, false},
                                       .vector = pivots, .info = info});
}

rocblas_status SOLVER(getrs)(rocblas_handle handle, rocblas_operation op, int n, int columns,
                             REAL *a, int lda, const int *pivots, REAL *b, int ldb) {
  return standin_run(blas, handle,
                     (gp_routine_call){GP_GETRS, DTYPE, n, columns, .a = matrix(a, lda, op),
                                       .b = {b, ldb, false}, .vector = (void *)pivots});
}

rocblas_status SOLVER(geqrf)(rocblas_handle handle, int m, int n, REAL *a, int lda, REAL *tau) {
  return standin_run(blas, handle,
                     (gp_routine_call){GP_GEQRF, DTYPE, m, n, .a = {a, lda, false}, .vector = tau});
}

rocblas_status SOLVER(ormqr)(rocblas_handle handle, rocblas_side side, rocblas_operation op, int m,
                             int n, int k, REAL *a, int lda, REAL *tau, REAL *c, int ldc) {
  standin_require(side == rocblas_side_left, "only Q on the left is stood in for");
  return standin_run(
      blas, handle,
      (gp_routine_call){
          GP_ORMQR, DTYPE, m, n, k, matrix(a, lda, op), {c, ldc, false}, .vector = tau});
}

rocblas_status SOLVER(gesvd)(rocblas_handle handle, rocblas_svect left, rocblas_svect right, int m,
                             int n, REAL *a, int lda, REAL *values, REAL *u, int ldu, REAL *vt,
                             int ldvt, REAL *off_diagonal, rocblas_workmode mode, int *info) {
  standin_require(left == rocblas_svect_singular && right == rocblas_svect_singular &&
                      mode == rocblas_outofplace && off_diagonal != NULL && info != NULL,
                  "only the thin decomposition is stood in for");
  return standin_run(blas, handle,
                     (gp_routine_call){GP_GESVD,
                                       DTYPE,
                                       m,
                                       n,
                                       0,
                                       {a, lda, false},
                                       {u, ldu, false},
                                       {vt, ldvt, false},
                                       values,
                                       info,
                                       off_diagonal,
                                       n - 1});
}
