// AMD's routines for one type, NUMBER, whose parts are REAL.

rocblas_status BLAS(gemm_strided_batched)(rocblas_handle handle, rocblas_operation op_a,
                                          rocblas_operation op_b, int m, int n, int k,
                                          const NUMBER *alpha, const NUMBER *a, int lda,
                                          rocblas_stride a_step, const NUMBER *b, int ldb,
                                          rocblas_stride b_step, const NUMBER *beta, NUMBER *c,
                                          int ldc, rocblas_stride c_step, int count) {
  standin_require_scalar(alpha, gp_one(DTYPE), DTYPE);
  standin_require_scalar(beta, gp_zero(DTYPE), DTYPE);
  gp_routine_call call = {GP_GEMM,
                          DTYPE,
                          m,
                          n,
                          k,
                          standin_matrix(a, lda, (int)op_a - rocblas_operation_none, 1),
                          standin_matrix(b, ldb, (int)op_b - rocblas_operation_none, 1),
                          PLAIN(c, ldc),
                          .count = count};
  call.a.step = a_step * (int64_t)sizeof *a;
  call.b.step = b_step * (int64_t)sizeof *b;
  call.c.step = c_step * (int64_t)sizeof *c;
  return standin_run(blas, handle, call);
}

rocblas_status BLAS(gemm)(rocblas_handle handle, rocblas_operation op_a, rocblas_operation op_b,
                          int m, int n, int k, const NUMBER *alpha, const NUMBER *a, int lda,
                          const NUMBER *b, int ldb, const NUMBER *beta, NUMBER *c, int ldc) {
  return BLAS(gemm_strided_batched)(handle, op_a, op_b, m, n, k, alpha, a, lda, 0, b, ldb, 0, beta,
                                    c, ldc, 0, 1);
}

rocblas_status BLAS(trsm)(rocblas_handle handle, rocblas_side side, rocblas_fill fill,
                          rocblas_operation op, rocblas_diagonal diagonal, int m, int n,
                          const NUMBER *alpha, const NUMBER *a, int lda, NUMBER *b, int ldb) {
  standin_require_scalar(alpha, gp_one(DTYPE), DTYPE);
  standin_require(side == rocblas_side_left && fill == rocblas_fill_upper &&
                      diagonal == rocblas_diagonal_non_unit,
                  "only an upper triangle on the left is stood in for");
  return standin_run(
      blas, handle,
      (gp_routine_call){GP_TRSM, DTYPE, m, n, .a = ADJOINT(a, lda, op), .b = PLAIN(b, ldb)});
}

rocblas_status SOLVER(getrf)(rocblas_handle handle, int m, int n, NUMBER *a, int lda, int *pivots,
                             int *info) {
  standin_require(m == n && info != NULL, "getrf needs a square matrix here, and info");
  return standin_run(
      blas, handle,
      (gp_routine_call){GP_GETRF, DTYPE, m, n, .a = PLAIN(a, lda), .vector = pivots, .info = info});
}

rocblas_status SOLVER(getrs)(rocblas_handle handle, rocblas_operation op, int n, int columns,
                             NUMBER *a, int lda, const int *pivots, NUMBER *b, int ldb) {
  return standin_run(blas, handle,
                     (gp_routine_call){GP_GETRS, DTYPE, n, columns, .a = ADJOINT(a, lda, op),
                                       .b = PLAIN(b, ldb), .vector = (void *)pivots});
}

rocblas_status SOLVER(geqrf)(rocblas_handle handle, int m, int n, NUMBER *a, int lda, NUMBER *tau) {
  return standin_run(blas, handle,
                     (gp_routine_call){GP_GEQRF, DTYPE, m, n, .a = PLAIN(a, lda), .vector = tau});
}

rocblas_status EITHER(ormqr, unmqr)(rocblas_handle handle, rocblas_side side, rocblas_operation op,
                                    int m, int n, int k, NUMBER *a, int lda, NUMBER *tau, NUMBER *c,
                                    int ldc) {
  standin_require(side == rocblas_side_left, "only Q on the left is stood in for");
  return standin_run(blas, handle,
                     (gp_routine_call){GP_ORMQR, DTYPE, m, n, k, ADJOINT(a, lda, op), PLAIN(c, ldc),
                                       .vector = tau});
}

rocblas_status SOLVER(gesvd)(rocblas_handle handle, rocblas_svect left, rocblas_svect right, int m,
                             int n, NUMBER *a, int lda, REAL *values, NUMBER *u, int ldu,
                             NUMBER *vt, int ldvt, REAL *off_diagonal, rocblas_workmode mode,
                             int *info) {
  standin_require(left == right &&
                      (left == rocblas_svect_none || left == rocblas_svect_singular ||
                       left == rocblas_svect_all) &&
                      mode == rocblas_outofplace && off_diagonal != NULL && info != NULL,
                  "only one job for both sides is stood in for");
  const gp_vectors vectors = left == rocblas_svect_none  ? GP_NO_VECTORS
                             : left == rocblas_svect_all ? GP_ALL_VECTORS
                                                         : GP_THIN_VECTORS;
  const gp_routine_call call = {GP_GESVD,
                                DTYPE,
                                m,
                                n,
                                0,
                                PLAIN(a, lda),
                                PLAIN(u, ldu),
                                PLAIN(vt, ldvt),
                                values,
                                info,
                                off_diagonal,
                                n - 1,
                                .vectors = vectors};
  return standin_run(blas, handle, call);
}

rocblas_status EITHER(orgqr, ungqr)(rocblas_handle handle, int m, int n, int k, NUMBER *a, int lda,
                                    NUMBER *tau) {
  return standin_run(blas, handle,
                     (gp_routine_call){GP_ORGQR, DTYPE, m, n, k, PLAIN(a, lda), .vector = tau});
}

rocblas_status SOLVER(potrf)(rocblas_handle handle, rocblas_fill fill, int n, NUMBER *a, int lda,
                             int *info) {
  standin_require(fill == rocblas_fill_upper && info != NULL,
                  "potrf needs the upper triangle here, and info");
  return standin_run(blas, handle,
                     (gp_routine_call){GP_POTRF, DTYPE, n, n, .a = PLAIN(a, lda), .info = info});
}

rocblas_status EITHER(syevd, heevd)(rocblas_handle handle, rocblas_evect job, rocblas_fill fill,
                                    int n, NUMBER *a, int lda, REAL *values, REAL *off_diagonal,
                                    int *info) {
  standin_require((job == rocblas_evect_original || job == rocblas_evect_none) &&
                      fill == rocblas_fill_upper && off_diagonal != NULL && info != NULL,
                  "syevd's arguments are malformed");
  const gp_routine_call call = {GP_SYEVD,
                                DTYPE,
                                n,
                                n,
                                .a = PLAIN(a, lda),
                                .vector = values,
                                .info = info,
                                .work = off_diagonal,
                                .work_size = n,
                                .vectors =
                                    job == rocblas_evect_none ? GP_NO_VECTORS : GP_ALL_VECTORS};
  return standin_run(blas, handle, call);
}

#undef NUMBER
#undef REAL
#undef DTYPE
#undef BLAS
#undef SOLVER
#undef EITHER
