// NVIDIA's routines for one type, NUMBER, whose parts are REAL.

cublasStatus_t BLAS(gemmStridedBatched)(cublasHandle_t handle, cublasOperation_t op_a,
                                        cublasOperation_t op_b, int m, int n, int k,
                                        const NUMBER *alpha, const NUMBER *a, int lda,
                                        long long a_step, const NUMBER *b, int ldb,
                                        long long b_step, const NUMBER *beta, NUMBER *c, int ldc,
                                        long long c_step, int count) {
  standin_require_scalar(alpha, gp_one(DTYPE), DTYPE);
  standin_require_scalar(beta, gp_zero(DTYPE), DTYPE);
  gp_routine_call call = {GP_GEMM,
                          DTYPE,
                          m,
                          n,
                          k,
                          standin_matrix(a, lda, op_a, 1),
                          standin_matrix(b, ldb, op_b, 1),
                          PLAIN(c, ldc),
                          .count = count};
  call.a.step = a_step * (int64_t)sizeof *a;
  call.b.step = b_step * (int64_t)sizeof *b;
  call.c.step = c_step * (int64_t)sizeof *c;
  return standin_run(blas, handle, call);
}

cublasStatus_t BLAS(gemm_v2)(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b,
                             int m, int n, int k, const NUMBER *alpha, const NUMBER *a, int lda,
                             const NUMBER *b, int ldb, const NUMBER *beta, NUMBER *c, int ldc) {
  return BLAS(gemmStridedBatched)(handle, op_a, op_b, m, n, k, alpha, a, lda, 0, b, ldb, 0, beta, c,
                                  ldc, 0, 1);
}

cublasStatus_t BLAS(trsm_v2)(cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t fill,
                             cublasOperation_t op, cublasDiagType_t diagonal, int m, int n,
                             const NUMBER *alpha, const NUMBER *a, int lda, NUMBER *b, int ldb) {
  standin_require_scalar(alpha, gp_one(DTYPE), DTYPE);
  standin_require(side == CUBLAS_SIDE_LEFT && fill == CUBLAS_FILL_MODE_UPPER &&
                      diagonal == CUBLAS_DIAG_NON_UNIT,
                  "only an upper triangle on the left is stood in for");
  return standin_run(
      blas, handle,
      (gp_routine_call){GP_TRSM, DTYPE, m, n, .a = ADJOINT(a, lda, op), .b = PLAIN(b, ldb)});
}

cusolverStatus_t SOLVER(getrf_bufferSize)(cusolverDnHandle_t handle, int m, int n, NUMBER *a,
                                          int lda, int *size) {
  standin_require(handle != NULL && a != NULL && lda >= m, "getrf's query is malformed");
  *size = work_size(GP_GETRF, m, n);
  return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t SOLVER(geqrf_bufferSize)(cusolverDnHandle_t handle, int m, int n, NUMBER *a,
                                          int lda, int *size) {
  standin_require(handle != NULL && a != NULL && lda >= m, "geqrf's query is malformed");
  *size = work_size(GP_GEQRF, m, n);
  return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t EITHER(ormqr_bufferSize,
                        unmqr_bufferSize)(cusolverDnHandle_t handle, cublasSideMode_t side,
                                          cublasOperation_t op, int m, int n, int k,
                                          const NUMBER *a, int lda, const NUMBER *tau,
                                          const NUMBER *c, int ldc, int *size) {
  standin_require(handle != NULL && side == CUBLAS_SIDE_LEFT && k <= m && tau != NULL &&
                      c != NULL && ADJOINT(a, lda, op).leading >= m && ldc >= m,
                  "ormqr's query is malformed");
  *size = work_size(GP_ORMQR, m, n);
  return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t SOLVER(gesvd_bufferSize)(cusolverDnHandle_t handle, int m, int n, int *size) {
  standin_require(handle != NULL && m >= n, "gesvd's query is malformed");
  *size = work_size(GP_GESVD, m, n);
  return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t SOLVER(getrf)(cusolverDnHandle_t handle, int m, int n, NUMBER *a, int lda,
                               NUMBER *work, int *pivots, int *info) {
  standin_require(m == n && pivots != NULL, "only square LU with pivoting is stood in for");
  const gp_routine_call call = {GP_GETRF, DTYPE, m, n, .a = PLAIN(a, lda), .vector = pivots};
  return run_with_work(handle, call, work, work_size(GP_GETRF, m, n), info);
}

cusolverStatus_t SOLVER(getrs)(cusolverDnHandle_t handle, cublasOperation_t op, int n, int columns,
                               const NUMBER *a, int lda, const int *pivots, NUMBER *b, int ldb,
                               int *info) {
  standin_require(info != NULL, "devInfo is NULL");
  return standin_run(solver, handle,
                     (gp_routine_call){GP_GETRS, DTYPE, n, columns, .a = ADJOINT(a, lda, op),
                                       .b = PLAIN(b, ldb), .vector = (void *)pivots, .info = info});
}

cusolverStatus_t SOLVER(geqrf)(cusolverDnHandle_t handle, int m, int n, NUMBER *a, int lda,
                               NUMBER *tau, NUMBER *work, int size, int *info) {
  const gp_routine_call call = {GP_GEQRF, DTYPE, m, n, .a = PLAIN(a, lda), .vector = tau};
  return run_with_work(handle, call, work, size, info);
}

cusolverStatus_t EITHER(ormqr, unmqr)(cusolverDnHandle_t handle, cublasSideMode_t side,
                                      cublasOperation_t op, int m, int n, int k, const NUMBER *a,
                                      int lda, const NUMBER *tau, NUMBER *c, int ldc, NUMBER *work,
                                      int size, int *info) {
  standin_require(side == CUBLAS_SIDE_LEFT, "only Q on the left is stood in for");
  const gp_routine_call call = {
      GP_ORMQR, DTYPE, m, n, k, ADJOINT(a, lda, op), PLAIN(c, ldc), .vector = (void *)tau};
  return run_with_work(handle, call, work, size, info);
}

cusolverStatus_t SOLVER(gesvd)(cusolverDnHandle_t handle, signed char job_u, signed char job_vt,
                               int m, int n, NUMBER *a, int lda, REAL *values, NUMBER *u, int ldu,
                               NUMBER *vt, int ldvt, NUMBER *work, int size, REAL *unconverged,
                               int *info) {
  standin_require(job_u == job_vt && (job_u == 'N' || job_u == 'S' || job_u == 'A') &&
                      unconverged == NULL,
                  "only one job for both sides is stood in for");
  const gp_routine_call call = {GP_GESVD,
                                DTYPE,
                                m,
                                n,
                                0,
                                PLAIN(a, lda),
                                PLAIN(u, ldu),
                                PLAIN(vt, ldvt),
                                .vector = values,
                                .vectors = job_u == 'N'   ? GP_NO_VECTORS
                                           : job_u == 'S' ? GP_THIN_VECTORS
                                                          : GP_ALL_VECTORS};
  return run_with_work(handle, call, work, size, info);
}

cusolverStatus_t EITHER(orgqr_bufferSize, ungqr_bufferSize)(cusolverDnHandle_t handle, int m, int n,
                                                            int k, const NUMBER *a, int lda,
                                                            const NUMBER *tau, int *size) {
  standin_require(handle != NULL && a != NULL && tau != NULL && lda >= m && m >= n && n >= k,
                  "orgqr's query is malformed");
  *size = work_size(GP_ORGQR, m, n);
  return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t EITHER(orgqr, ungqr)(cusolverDnHandle_t handle, int m, int n, int k, NUMBER *a,
                                      int lda, const NUMBER *tau, NUMBER *work, int size,
                                      int *info) {
  const gp_routine_call call = {GP_ORGQR, DTYPE, m, n, k, PLAIN(a, lda), .vector = (void *)tau};
  return run_with_work(handle, call, work, size, info);
}

cusolverStatus_t SOLVER(potrf_bufferSize)(cusolverDnHandle_t handle, cublasFillMode_t fill, int n,
                                          NUMBER *a, int lda, int *size) {
  standin_require(handle != NULL && fill == CUBLAS_FILL_MODE_UPPER && a != NULL && lda >= n,
                  "potrf's query is malformed");
  *size = work_size(GP_POTRF, n, n);
  return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t SOLVER(potrf)(cusolverDnHandle_t handle, cublasFillMode_t fill, int n, NUMBER *a,
                               int lda, NUMBER *work, int size, int *info) {
  standin_require(fill == CUBLAS_FILL_MODE_UPPER, "only the upper triangle is stood in for");
  return run_with_work(handle, (gp_routine_call){GP_POTRF, DTYPE, n, n, .a = PLAIN(a, lda)}, work,
                       size, info);
}

cusolverStatus_t EITHER(syevd_bufferSize,
                        heevd_bufferSize)(cusolverDnHandle_t handle, cusolverEigMode_t job,
                                          cublasFillMode_t fill, int n, const NUMBER *a, int lda,
                                          const REAL *values, int *size) {
  standin_require(handle != NULL && job <= CUSOLVER_EIG_MODE_VECTOR &&
                      fill == CUBLAS_FILL_MODE_UPPER && a != NULL && values != NULL && lda >= n,
                  "syevd's query is malformed");
  *size = work_size(GP_SYEVD, n, n);
  return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t EITHER(syevd, heevd)(cusolverDnHandle_t handle, cusolverEigMode_t job,
                                      cublasFillMode_t fill, int n, NUMBER *a, int lda,
                                      REAL *values, NUMBER *work, int size, int *info) {
  standin_require(fill == CUBLAS_FILL_MODE_UPPER, "only the upper triangle is stood in for");
  const gp_routine_call call = {GP_SYEVD,
                                DTYPE,
                                n,
                                n,
                                .a = PLAIN(a, lda),
                                .vector = values,
                                .vectors = job == CUSOLVER_EIG_MODE_VECTOR ? GP_ALL_VECTORS
                                                                           : GP_NO_VECTORS};
  return run_with_work(handle, call, work, size, info);
}

#undef NUMBER
#undef REAL
#undef DTYPE
#undef BLAS
#undef SOLVER
#undef EITHER
