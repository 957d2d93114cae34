// NVIDIA's routines for one type, REAL.

cublasStatus_t BLAS(gemm)(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b,
                          int m, int n, int k, const REAL *alpha, const REAL *a, int lda,
                          const REAL *b, int ldb, const REAL *beta, REAL *c, int ldc) {
  standin_require(*alpha == 1 && *beta == 0, "only plain products are stood in for");
  return standin_run(blas, handle,
                     (gp_routine_call){GP_GEMM, DTYPE, m, n, k, matrix(a, lda, op_a),
                                       matrix(b, ldb, op_b), .c = {c, ldc, false}});
}

cublasStatus_t BLAS(trsm)(cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t fill,
                          cublasOperation_t op, cublasDiagType_t diagonal, int m, int n,
                          const REAL *alpha, const REAL *a, int lda, REAL *b, int ldb) {
  standin_require(side == CUBLAS_SIDE_LEFT && fill == CUBLAS_FILL_MODE_UPPER &&
                      diagonal == CUBLAS_DIAG_NON_UNIT && *alpha == 1,
                  "only an upper triangle on the left is stood in for");
  return standin_run(
      blas, handle,
      (gp_routine_call){GP_TRSM, DTYPE, m, n, .a = matrix(a, lda, op), .b = {b, ldb, false}});
}

cusolverStatus_t SOLVER(getrf_bufferSize)(cusolverDnHandle_t handle, int m, int n, REAL *a, int lda,
                                          int *size) {
  standin_require(handle != NULL && a != NULL && lda >= m, "getrf's query is malformed");
  *size = work_size(GP_GETRF, m, n);
  return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t SOLVER(geqrf_bufferSize)(cusolverDnHandle_t handle, int m, int n, REAL *a, int lda,
                                          int *size) {
  standin_require(handle != NULL && a != NULL && lda >= m, "geqrf's query is malformed");
  *size = work_size(GP_GEQRF, m, n);
  return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t SOLVER(ormqr_bufferSize)(cusolverDnHandle_t handle, cublasSideMode_t side,
                                          cublasOperation_t op, int m, int n, int k, const REAL *a,
                                          int lda, const REAL *tau, const REAL *c, int ldc,
                                          int *size) {
  standin_require(handle != NULL && side == CUBLAS_SIDE_LEFT && k <= m && tau != NULL &&
                      c != NULL && matrix(a, lda, op).leading >= m && ldc >= m,
                  "ormqr's query is malformed");
  *size = work_size(GP_ORMQR, m, n);
  return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t SOLVER(gesvd_bufferSize)(cusolverDnHandle_t handle, int m, int n, int *size) {
  standin_require(handle != NULL && m >= n, "gesvd's query is malformed");
  *size = work_size(GP_GESVD, m, n);
  return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t SOLVER(getrf)(cusolverDnHandle_t handle, int m, int n, REAL *a, int lda,
                               REAL *work, int *pivots, int *info) {
  standin_require(m == n && pivots != NULL, "only square LU with pivoting is stood in for");
  const gp_routine_call call = {GP_GETRF, DTYPE, m, n, .a = {a, lda, false}, .vector = pivots};
  return run_with_work(handle, call, work, work_size(GP_GETRF, m, n), info);
}

cusolverStatus_t SOLVER(getrs)(cusolverDnHandle_t handle, cublasOperation_t op, int n, int columns,
                               const REAL *a, int lda, const int *pivots, REAL *b, int ldb,
                               int *info) {
  standin_require(info != NULL, "devInfo is NULL");
  return standin_run(solver, handle,
                     (gp_routine_call){GP_GETRS, DTYPE, n, columns, .a = matrix(a, lda, op),
                                       .b = {b, ldb, false}, .vector = (void *)pivots,
                                       .info = info});
}

cusolverStatus_t SOLVER(geqrf)(cusolverDnHandle_t handle, int m, int n, REAL *a, int lda, REAL *tau,
                               REAL *work, int size, int *info) {
  const gp_routine_call call = {GP_GEQRF, DTYPE, m, n, .a = {a, lda, false}, .vector = tau};
  return run_with_work(handle, call, work, size, info);
}

cusolverStatus_t SOLVER(ormqr)(cusolverDnHandle_t handle, cublasSideMode_t side,
                               cublasOperation_t op, int m, int n, int k, const REAL *a, int lda,
                               const REAL *tau, REAL *c, int ldc, REAL *work, int size, int *info) {
  standin_require(side == CUBLAS_SIDE_LEFT, "only Q on the left is stood in for");
  const gp_routine_call call = {
      GP_ORMQR, DTYPE, m, n, k, matrix(a, lda, op), {c, ldc, false}, .vector = (void *)tau};
  return run_with_work(handle, call, work, size, info);
}

cusolverStatus_t SOLVER(gesvd)(cusolverDnHandle_t handle, signed char job_u, signed char job_vt,
                               int m, int n, REAL *a, int lda, REAL *values, REAL *u, int ldu,
                               REAL *vt, int ldvt, REAL *work, int size, REAL *unconverged,
                               int *info) {
  standin_require(job_u == 'S' && job_vt == 'S' && unconverged == NULL,
                  "only the thin decomposition is stood in for");
  const gp_routine_call call = {
      GP_GESVD,          DTYPE,           m, n, 0, {a, lda, false}, {u, ldu, false},
      {vt, ldvt, false}, .vector = values};
  return run_with_work(handle, call, work, size, info);
}
